"""Runs an autoscaler, a stand-in or a real one, and its machines in the background."""

import threading
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers.machines import Machines
from spread_scheduler.sandbox.autoscalers.state import State
from spread_scheduler.sandbox.autoscalers.supply import Supply

_STEP_SECONDS = 0.1


class Autoscaler(ABC):
    @abstractmethod
    def apply(self, supply: Supply) -> None:
        """Holds for whatever is created after this returns."""

    @abstractmethod
    def step(self, state: State) -> None:
        """Called several times a second, never beside `apply`."""

    @abstractmethod
    def is_done_with(self, state: State) -> bool:
        """Whether it has seen this state, and will neither buy nor remove a node."""

    @abstractmethod
    def close(self) -> None:
        """Removes what it has installed. Its nodes stay."""


class Autoscaling:
    """A context manager. The autoscaler and the machines take turns in one thread."""

    def __init__(self, api: Api, autoscaler: Autoscaler, machines: Machines, supply: Supply):
        self.machines = machines
        self.supply = supply
        self._api = api
        self._autoscaler = autoscaler
        self._turn = threading.Lock()
        self._ending = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.callback(self._autoscaler.close)
            self._autoscaler.apply(self.supply)
            self._steps = cleanup.enter_context(ThreadPoolExecutor(1)).submit(self._run)
            cleanup.callback(self._steps.result)
            cleanup.callback(self._ending.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def apply(self, supply: Supply) -> None:
        with self._turn:
            self.supply = supply
            self._autoscaler.apply(supply)

    def is_done_with(self, state: State) -> bool:
        with self._turn:
            return self._autoscaler.is_done_with(state)

    def require_running(self) -> None:
        """Raises whatever has failed in the background."""
        if self._steps.done():
            self._steps.result()

    def _run(self) -> None:
        while not self._ending.wait(_STEP_SECONDS):
            with self._turn:
                state = State.read(self._api)
                self._autoscaler.step(state)
                self.machines.step(state)
