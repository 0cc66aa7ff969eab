"""A Scheduler with a clock that the test moves, and the API server's part played by hand.

Extra keywords are settings, as the settings file spells them.
"""

from datetime import UTC, datetime

from spread_scheduler.model.settings import parse_settings
from spread_scheduler.scheduling.actions import Bind
from spread_scheduler.scheduling.scheduler import Scheduler
from tests.objects import flatten, uid_of
from tests.situations import wire

START = datetime(2030, 1, 1, tzinfo=UTC)


class Driver:
    def __init__(self, *objects, **settings):
        self.now = 0.0
        self.tick = 0.0  # by which the clock moves on whenever it is read
        self.scheduler = Scheduler(parse_settings(settings), self._clock, date=self.date)
        self.cluster = self.scheduler.cluster
        self.apply(*objects)

    def _clock(self):
        self.now += self.tick
        return self.now

    def date(self):
        return START.timestamp() + self.now

    def timestamp(self):
        return datetime.fromtimestamp(self.date(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def apply(self, *objects):
        for obj in flatten(objects):
            self.scheduler.apply(wire(obj))

    def delete(self, *objects):
        for obj in flatten(objects):
            self.scheduler.delete(uid_of(obj))

    def show_bound(self, bind):
        """The watch shows the pod on the node that the bind named."""
        placement = bind.placement
        self.scheduler.set_pod(bind.attempt.pod.on(placement.node, placement.rank))

    def actions(self, seconds=0.0):
        """Each action of the coming seconds, with the clock at its time. As in `run`, the
        Scheduler is left alone until the time that `next_due` gives."""
        end = self.now + seconds
        while (due := self.scheduler.next_due()) <= end:
            self.now = due
            if action := self.scheduler.step():
                yield action
        self.now = end

    def run(self, seconds=0.0):
        """The actions of the coming seconds. None of them is answered."""
        return list(self.actions(seconds))

    def next(self, within=0.0):
        return next(self.actions(within), None)

    def binds(self, seconds=0.0):
        """Lets each bind of the coming seconds succeed. Gives the nodes by pod, in their order."""
        nodes = {}
        for action in self.actions(seconds):
            if isinstance(action, Bind):
                self.show_bound(action)
                nodes[action.attempt.pod.name] = action.placement.node
        return nodes


def outline(actions):
    """Each action as its kind and its pod's name: "Bind web-0"."""
    return [f"{type(action).__name__} {action.attempt.pod.name}" for action in actions]
