"""A map that forgets a key with its last member, so that memory follows the cluster."""

from collections.abc import Hashable, Mapping
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
M = TypeVar("M", bound=Hashable)
V = TypeVar("V")

_NONE: Mapping[Any, Any] = {}


class MultiMap(Generic[K, M, V]):
    """For each key its members, each with a value."""

    def __init__(self) -> None:
        self.by_key: dict[K, dict[M, V]] = {}

    def __bool__(self) -> bool:
        return bool(self.by_key)

    def __getitem__(self, key: K) -> Mapping[M, V]:
        return self.by_key.get(key, _NONE)

    def add(self, key: K, member: M, value: V) -> bool:
        """True if the key is new."""
        members = self.by_key.get(key)
        if members is None:
            self.by_key[key] = {member: value}
            return True
        members[member] = value
        return False

    def discard(self, key: K, member: M) -> bool:
        """True if that was the key's last member."""
        members = self.by_key.get(key)
        if members is None:
            return False
        members.pop(member, None)
        if members:
            return False
        del self.by_key[key]
        return True
