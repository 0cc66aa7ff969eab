"""The comparison allows additions and nothing else."""

import pytest

from tests.released.recording import breaks


@pytest.mark.parametrize(
    ("released", "now"),
    [
        ({"a": 1}, {"a": 1, "b": 2}),
        ([{"a": 1}, {"a": 2}], [{"a": 2, "b": 0}, {"a": 1}]),
        (["a", "..."], ["b", "a"]),
        (["<string>", "<number>"], ["", 0.5]),
        (0.3333, 1 / 3),
    ],
)
def test_an_addition_is_no_break(released, now):
    assert breaks(released, now) == []


@pytest.mark.parametrize(
    ("released", "now", "line"),
    [
        ({"a": None}, {}, ".a is gone"),
        ({"a": [{"b": 1}]}, {"a": [{"b": 2}]}, ".a[0].b was 1, and is 2"),
        (["a", "a", "..."], ["a"], "[1] is gone: 'a'"),
        ({"a": []}, {"a": [1]}, ".a had 0 items, and has 1"),
        (["<string>"], [None], "[0] was '<string>', and is None"),
        ([False], [0], "[0] was False, and is 0"),
        ([0.5], [0.501], "[0] was 0.5, and is 0.501"),
    ],
)
def test_a_break_is_named(released, now, line):
    assert breaks(released, now) == [line]
