from contextlib import ExitStack

import pytest
import trustme

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def issue(tmp_path):
    """Writes a new tls.crt and tls.key into the test's folder."""

    def write(authority):
        leaf = authority.issue_cert(LOOPBACK)
        leaf.cert_chain_pems[0].write_to_path(tmp_path / "tls.crt")
        leaf.private_key_pem.write_to_path(tmp_path / "tls.key")

    return write


@pytest.fixture
def replica(scheduler, authority, issue, tmp_path):
    """Starts the scheduler with a webhook at its `port`."""
    issue(authority)
    with ExitStack() as ports:

        def start(*flags, **options):
            port = ports.enter_context(reserved_port())
            webhook = f"--webhook-address={LOOPBACK}:{port}", f"--webhook-certs={tmp_path}"
            process = scheduler(*webhook, *flags, **options)
            process.port = port
            return process

        yield start
