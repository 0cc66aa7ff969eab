import msgspec
import pytest

from spread_scheduler.kube import listing, watch
from spread_scheduler.kube.client import ApiError, path
from spread_scheduler.kube.listing import Resource, list_all
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model.api import Object
from spread_scheduler.sandbox.manifests import pod
from tests.cluster.kube.rights import grant
from tests.cluster.observe import eventually

PODS = path("v1", "pods")
WATCHES = "watch=true"
LISTS = "limit=2"


class Spec(msgspec.Struct):
    hostname: int = 0  # Really a string, so a pod that has one cannot be read.


class Pod(Object):
    spec: Spec | None = None


class View:
    """The pods' names as a watch shows them, and what it showed each time it became fresh."""

    def __init__(self, loop, client, field_selector=""):
        self._names = {}
        self.states = []
        self.when_fresh = []
        pods = Resource(client, PODS, field_selector)
        self.watch = Watch(pods, Pod, self._change, self._delete, self._state)
        loop.start(self.watch.run())

    @property
    def names(self):
        return sorted(self._names.copy().values())

    def _change(self, obj):
        if obj.metadata.name == "poison":
            raise KeyError("poison")
        self._names[obj.metadata.uid] = obj.metadata.name

    def _delete(self, uid):
        self._names.pop(uid, None)

    def _state(self):
        self.states.append(self.watch.fresh)
        if self.watch.fresh:
            self.when_fresh.append(self.names)

    def shows(self, *names):
        eventually(lambda: self.watch.fresh and self.names == list(names))


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)


@pytest.fixture
def view(api, loop, client, proxy):
    """A watch that has listed the pods a and b and follows them."""
    api.create(pod("a"), pod("b"))
    view = View(loop, client)
    view.shows("a", "b")
    eventually(lambda: proxy.open_watches())
    return view


def test_a_list_reads_every_page(api, loop, client, proxy):
    last = api.create([pod(name) for name in "abcde"])[-1]
    found = []
    version = loop.run(list_all(client, PODS, Pod, found.append))
    assert [obj.metadata.name for obj in found] == list("abcde")
    assert int(version) >= int(last["metadata"]["resourceVersion"])
    assert len(proxy.requests) == 3


def test_a_list_whose_token_expires_starts_over(api, loop, client, proxy):
    api.create([pod(name) for name in "abc"])
    proxy.expire_list_token()
    found = []
    loop.run(list_all(client, PODS, Pod, found.append))
    assert [obj.metadata.name for obj in found] == list("ababc")


def test_a_list_outwaits_throttling_on_every_page(api, loop, client, proxy):
    api.create([pod(name) for name in "abc"])
    faults = [proxy.answer(429, "continue=", times=5), proxy.answer(429, "limit=2$", retry_after=1)]
    found = []
    loop.run(list_all(client, PODS, Pod, found.append))
    assert [obj.metadata.name for obj in found] == list("abc")
    assert [fault.hits for fault in faults] == [5, 1]


def test_a_list_that_is_forbidden_raises(loop, tester):
    with pytest.raises(ApiError, match="403"):
        loop.run(list_all(tester, PODS, Pod, print))


def test_changes_and_deletions_follow_the_list(api, view):
    api.delete("Pod", "a")
    created = api.create(pod("c"))[0]
    view.shows("b", "c")
    eventually(lambda: view.watch.last_event_version == int(created["metadata"]["resourceVersion"]))
    assert view.states == [True]


def test_a_pod_that_leaves_the_selection_is_deleted(api, loop, client):
    api.create(pod("waiting"), pod("running", on="n1"))
    view = View(loop, client, field_selector="spec.nodeName=")
    view.shows("waiting")
    binding = {"metadata": {"name": "waiting"}, "target": {"name": "n1"}}
    api.request("POST", path("v1", "pods", "default", "waiting", "binding"), binding)
    view.shows()
    assert view.states == [True]


def test_a_bad_object_is_logged_by_name_and_stops_no_other(api, loop, client, logged):
    api.create(pod("listed", hostname="x"), pod("a"))
    view = View(loop, client)
    view.shows("a")
    api.create(pod("watched", hostname="x"), pod("poison"), pod("z"))
    view.shows("a", "z")
    bad = [entry["object"] for entry in logged("unreadable object")]
    assert bad == ["default/listed", "default/watched", "default/poison"]
    assert view.states == [True]


def test_routine_rewatches_stay_fresh_and_bookmarks_are_no_events(
    api, loop, client, proxy, monkeypatch
):
    monkeypatch.setattr(watch, "STREAM_SECONDS", (4, 4))
    seen = api.create(pod("waiting"))[0]
    view = View(loop, client, field_selector="spec.nodeName=")
    view.shows("waiting")
    unseen = api.create(pod("running", on="n1"))[0]
    eventually(lambda: len(proxy.seen(WATCHES)) >= 2)
    eventually(lambda: view.watch.version >= int(unseen["metadata"]["resourceVersion"]))
    assert view.watch.last_event_version == int(seen["metadata"]["resourceVersion"])
    assert view.states == [True]


def test_a_cut_watch_is_not_fresh_until_it_has_caught_up(api, view, proxy):
    outage = proxy.drop(WATCHES)
    proxy.cut_watches()
    eventually(lambda: not view.watch.fresh)
    api.delete("Pod", "a")
    api.create(pod("c"), pod("d"))
    outage.end()
    view.shows("b", "c", "d")
    assert view.when_fresh == [["a", "b"], ["b", "c", "d"]]
    assert len(proxy.seen(LISTS)) == 1


def test_a_silent_watch_is_noticed(api, loop, client, proxy, monkeypatch, logged):
    monkeypatch.setattr(watch, "STREAM_SECONDS", (1, 1))
    monkeypatch.setattr(watch, "GRACE_SECONDS", 1.0)
    view = View(loop, client)
    view.shows()

    def is_noticed():
        proxy.silence_watches()
        return "the watch went silent" in [entry["error"] for entry in logged("watch broken")]

    eventually(is_noticed)
    api.create(pod("a"))
    view.shows("a")


def test_reconnect_replaces_a_silent_watch_at_once(api, loop, view, proxy):
    proxy.silence_watches()
    api.create(pod("c"))
    loop.call(view.watch.reconnect)
    view.shows("a", "b", "c")
    assert view.when_fresh == [["a", "b"], ["a", "b", "c"]]


def test_what_vanished_while_the_watch_was_too_old_to_resume_is_deleted(api, view, proxy):
    proxy.silence_watches()
    api.delete("Pod", "a")
    api.delete("Pod", "b")
    api.create(pod("b"), pod("c"), pod("d"))
    proxy.expire_watch()
    expired = proxy.expire_list_token()
    proxy.cut_watches()
    view.shows("b", "c", "d")
    assert view.when_fresh == [["a", "b"], ["b", "c", "d"]]
    assert expired.hits == 1


def test_a_cluster_restored_to_an_older_version_is_listed_again(loop, view, proxy):
    view.watch.version += 1_000_000
    loop.call(view.watch.reconnect)
    view.shows("a", "b")
    assert len(proxy.seen(LISTS)) == 2
    assert view.watch.version < 1_000_000


def test_a_slow_list_is_not_fresh_until_the_watch_has_caught_up(
    api, loop, client, proxy, monkeypatch
):
    monkeypatch.setattr(watch, "SLOW_LIST_SECONDS", 0)
    api.create([pod(name) for name in "abc"])
    second_page = proxy.hold("continue=")
    view = View(loop, client)
    eventually(lambda: second_page.hits)
    api.delete("Pod", "a")
    second_page.end()
    view.shows("b", "c")
    assert view.when_fresh == [["b", "c"]]


def test_a_list_that_outlasts_the_servers_history_is_not_repeated(api, loop, client, proxy):
    api.create([pod(name) for name in "abcd"])
    second_page = proxy.hold("continue=")
    view = View(loop, client)
    eventually(lambda: second_page.hits)
    listed_at = view.watch.version
    api.delete("Pod", "a")
    api.delete("Pod", "c")
    api.create(pod("e"))
    eventually(lambda: view.names == ["b", "e"])
    assert not view.watch.fresh

    proxy.answer(410, f"resourceVersion={listed_at}&", times=None)
    second_page.end()

    view.shows("b", "d", "e")
    api.create(pod("f"))
    view.shows("b", "d", "e", "f")
    assert len(proxy.seen(f"{LISTS}$")) == 1


@pytest.mark.parametrize("refused", [False, True], ids=["", "or from storage if that fails"])
def test_many_objects_are_listed_from_the_servers_cache(
    api, loop, client, proxy, monkeypatch, refused
):
    monkeypatch.setattr(watch, "MANY", 2)
    api.create([pod(name) for name in "abcde"])
    proxy.answer(504, "NotOlderThan", times=None if refused else 0)
    view = View(loop, client)
    view.shows(*"abcde")
    assert len(proxy.seen("NotOlderThan")) == 1
    assert len(proxy.seen(f"{LISTS}$")) == refused
    assert view.when_fresh == [list("abcde")]


def test_a_watch_without_its_right_waits_for_it(api, loop, tester, logged):
    api.create(pod("a"))
    view = View(loop, tester)
    eventually(lambda: logged("watch broken"))
    assert not view.watch.synced
    grant(api, ["list", "watch"], "pods")
    view.shows("a")
