"""The array types. Unless a name says otherwise, an array has one element for each node's row."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Amounts = NDArray[np.int64]
Rows = NDArray[np.intp]  # a list of rows, of any length

_MOST = 2**63 - 1


def totals_by(domains: Rows, counts: Numbers, size: int) -> Numbers:
    """For each of `size` domains, the sum over its rows. Most rows of a workload's counts are 0."""
    rows = (counts != 0).nonzero()[0]
    return np.bincount(domains.take(rows), counts.take(rows), size).astype(np.float64, copy=False)


class Columns(dict[str, Amounts]):
    """Named columns that appear when first used and grow with the node table."""

    def __init__(self, size: int, fill: int) -> None:
        self._size = size
        self._fill = fill

    def __missing__(self, name: str) -> Amounts:
        column = self[name] = np.full(self._size, self._fill, np.int64)
        return column

    def read(self, name: str) -> Amounts:
        """Unlike indexing, this keeps no column for a name that only a pending pod has used."""
        return self[name] if name in self else np.full(self._size, self._fill, np.int64)

    def grow(self, size: int) -> None:
        extra = np.full(size - self._size, self._fill, np.int64)
        self.update({name: np.concatenate([column, extra]) for name, column in self.items()})
        self._size = size

    def clear_row(self, row: int) -> None:
        for column in self.values():
            column[row] = self._fill


class Sums:
    """For each resource, an amount on each node. Amounts are never negative.

    Anybody can invent a resource. So one gets an array only once it is on many nodes, and is
    forgotten with its last amount. Those that are `common` always have an array.
    """

    def __init__(self, size: int, common: Iterable[str] = ()) -> None:
        self._size = size
        self._arrays = {name: np.zeros(size, np.int64) for name in common}
        self._totals: dict[str, int] = {}  # of the other arrays
        self._rare: dict[str, dict[int, int]] = {}  # by row

    def add(self, amounts: Mapping[str, int], row: int, by: int) -> None:
        for name, amount in amounts.items():
            array = self._arrays.get(name)
            if array is None:
                self._add_rare(name, row, by * amount)
                continue
            array[row] += by * amount
            if name in self._totals:
                self._totals[name] += by * amount
                if not self._totals[name]:
                    del self._totals[name], self._arrays[name]

    def _add_rare(self, name: str, row: int, amount: int) -> None:
        by_row = self._rare.setdefault(name, {})
        if total := by_row.pop(row, 0) + amount:
            by_row[row] = total
        if not by_row:
            del self._rare[name]
        elif len(by_row) > self._size // 16 + 1:
            self._arrays[name] = self.read(name)
            self._totals[name] = sum(self._rare.pop(name).values())

    def read(self, name: str) -> Amounts:
        """Do not modify the result."""
        array = self._arrays.get(name)
        if array is None:
            array = np.zeros(self._size, np.int64)
            if by_row := self._rare.get(name):
                array[list(by_row)] = [min(amount, _MOST) for amount in by_row.values()]
        return array

    def on(self, name: str, row: int) -> int:
        array = self._arrays.get(name)
        return self._rare.get(name, {}).get(row, 0) if array is None else array.item(row)

    def grow(self, size: int) -> None:
        extra = np.zeros(size - self._size, np.int64)
        self._arrays = {name: np.concatenate([old, extra]) for name, old in self._arrays.items()}
        self._size = size
