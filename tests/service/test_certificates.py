"""When a certificate is replaced. tests/cluster/admission shows that the API server trusts it."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from structlog.testing import capture_logs

from spread_scheduler.service.certificates import REREAD_SECONDS, CertificateFiles
from spread_scheduler.service.key_pair import issue
from spread_scheduler.service.webhook.self_signed import CLOCK_SKEW, LIFETIME, _is_due
from tests.fake_clock import on_fake_clock

ISSUED = datetime(2030, 1, 1, tzinfo=UTC)
PAIR = issue(frozenset(["localhost"]), ISSUED - CLOCK_SKEW, ISSUED + LIFETIME)


@pytest.mark.parametrize(
    ("hours", "is_due"), [(-3, True), (-0.5, False), (0, False), (23.9, False), (24, True)]
)
def test_our_own_is_due_half_way_or_once_the_clock_is_set_back(hours, is_due):
    assert _is_due(PAIR.certificate, ISSUED + timedelta(hours=hours)) == is_due


@on_fake_clock
async def test_files_that_come_late_are_missed_once_and_then_loaded(tmp_path):
    certificate = CertificateFiles(tmp_path, "webhook")
    with capture_logs() as lines:
        rereading = asyncio.create_task(certificate.keep_current())
        await asyncio.sleep(61)
        assert not certificate.ready
        with PAIR.as_file() as both:
            for name in ("tls.crt", "tls.key"):
                (tmp_path / name).write_bytes(both.read_bytes())
        await asyncio.sleep(REREAD_SECONDS)
        assert certificate.ready
        rereading.cancel()
    events = [line["event"].removeprefix("webhook certificate ") for line in lines]
    assert events == ["not renewed", "loaded"]
