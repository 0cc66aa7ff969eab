"""The array types. Unless a name says otherwise, an array has one element for each node's row."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Amounts = NDArray[np.int64]
Rows = NDArray[np.intp]  # a list of rows, of any length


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
