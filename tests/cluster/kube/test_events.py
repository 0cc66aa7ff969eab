import asyncio

import pytest

from spread_scheduler.kube import events
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.events import Recorder
from tests.cluster.kube.rights import grant
from tests.cluster.observe import events_of, eventually

WRITES = "(POST|PATCH) .*/events"
IN_FLIGHT = Write.EVENT.in_a_lane


class Reporter:
    def __init__(self, loop, client):
        self.loop = loop
        self.dropped = []
        dispatcher = Dispatcher(asyncio.create_task)
        self.recorder = Recorder(client, dispatcher, "spread-scheduler", "x" * 200, self._drop)

    def fail(self, *notes, name="web", namespace="default"):
        def record():
            about = namespace, name, f"uid-{name[:9]}"
            for note in notes:
                self.recorder.record(*about, "Warning", "FailedScheduling", "Scheduling", note)

        self.loop.call(record)

    def flush(self):
        self.loop.run(self.recorder.flush(timeout=60))

    def _drop(self):
        self.dropped.append(1)


@pytest.fixture
def reporter(loop, client):
    return Reporter(loop, client)


def notes(api):
    """Each Event's note and count, oldest first."""
    found = sorted(events_of(api, reason="FailedScheduling"), key=lambda e: e["eventTime"])
    return [(event["note"], event.get("series", {}).get("count", 1)) for event in found]


def pause(monkeypatch, seconds):
    monkeypatch.setattr(events, "NEW_NOTE_PAUSES", (seconds,))
    monkeypatch.setattr(events, "REPEAT_PAUSES", (seconds,))


def test_an_event_names_its_pod_and_its_reporter(api, loop, reporter):
    words = "Normal", "Scheduled", "Binding", "Successfully assigned default/web to n1"
    loop.call(reporter.recorder.record, "default", "web", "uid-1", *words)
    reporter.flush()
    [event] = events_of(api, "web")
    assert (event["type"], event["reason"], event["action"], event["note"]) == words
    assert event["regarding"]["uid"] == "uid-1"
    assert event["reportingController"] == "spread-scheduler"


def test_repeats_fold_into_a_series_with_only_create_and_patch(
    api, loop, tester, proxy, monkeypatch
):
    pause(monkeypatch, 0.1)
    grant(api, ["create", "patch"], "events", "events.k8s.io")
    reporter = Reporter(loop, tester)
    reporter.fail("no room")
    eventually(lambda: notes(api) == [("no room", 1)])
    reporter.fail(*["no room"] * 99)
    eventually(lambda: notes(api) == [("no room", 100)])
    assert len(proxy.seen("PATCH")) == 1


def test_of_ever_changing_notes_the_first_and_the_last_get_out(api, reporter, proxy, monkeypatch):
    pause(monkeypatch, 0.1)
    reporter.fail(*(f"note {number}" for number in range(1000)))
    eventually(lambda: notes(api) == [("note 0", 1), ("note 999", 1)])
    assert len(proxy.seen(WRITES)) == 2


def test_a_new_note_does_not_wait_as_long_as_a_repeat(api, reporter, monkeypatch):
    monkeypatch.setattr(events, "NEW_NOTE_PAUSES", (0.1,))
    monkeypatch.setattr(events, "REPEAT_PAUSES", (3600,))
    reporter.fail("old", "old", "new")
    eventually(lambda: notes(api) == [("old", 2), ("new", 1)])


def test_a_forgotten_pod_is_still_told_its_last_note(api, loop, reporter, monkeypatch):
    pause(monkeypatch, 3600)
    reporter.fail("first", "last")
    loop.call(reporter.recorder.forget, "uid-web")
    eventually(lambda: notes(api) == [("first", 1), ("last", 1)])


def test_a_series_whose_event_has_expired_is_created_again(api, reporter, monkeypatch):
    pause(monkeypatch, 0.1)
    reporter.fail("no room")
    [event] = eventually(lambda: events_of(api, "web"))
    api.delete("Event", event["metadata"]["name"])
    reporter.fail("no room")
    eventually(lambda: notes(api) == [("no room", 2)])


def test_a_long_name_and_a_long_note_are_cut_to_fit(api, reporter):
    name = "a" * 235 + "-" + "b" * 17
    reporter.fail("x" + "é" * 1000, name=name)
    reporter.flush()
    [event] = events_of(api, name)
    assert event["note"] == "x" + "é" * 509 + " ..."


def test_a_lost_reply_and_a_long_outage_give_one_event(api, reporter, proxy):
    proxy.lose_reply(WRITES)
    proxy.drop(WRITES, times=5)
    reporter.fail("no room")
    reporter.flush()
    assert (notes(api), reporter.dropped) == ([("no room", 1)], [])


def test_a_refused_event_is_counted_and_stops_no_other(api, reporter, proxy):
    proxy.answer(403, WRITES, times=IN_FLIGHT)
    for number in range(IN_FLIGHT + 1):
        reporter.fail("no room", name=f"web-{number}")
    reporter.flush()
    assert (len(notes(api)), len(reporter.dropped)) == (1, IN_FLIGHT)


def test_of_too_many_events_those_of_the_namespace_that_hangs_are_dropped(
    api, loop, client, proxy, monkeypatch
):
    monkeypatch.setattr(events, "MAX_WAITING", 5)
    hanging = proxy.hold("/default/events", times=None)
    reporter = Reporter(loop, client)
    for number in range(IN_FLIGHT + 5 + 7):
        reporter.fail("no room", name=f"web-{number}")
        eventually(lambda number=number: hanging.hits == min(number + 1, IN_FLIGHT))
    reporter.fail("no room", name="bystander", namespace="kube-public")
    eventually(lambda: events_of(api, "bystander", namespace="kube-public"))
    hanging.end()
    reporter.flush()
    assert (len(notes(api)), len(reporter.dropped)) == (IN_FLIGHT + 5, 7)


def test_only_so_many_pods_are_remembered(api, reporter, monkeypatch):
    monkeypatch.setattr(events, "MAX_PODS", 2)
    for name in ("a", "b", "c", "a"):
        reporter.fail("no room", name=name)
    reporter.flush()
    assert len(events_of(api, "a")) == 2
