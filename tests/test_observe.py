"""A wait must not end well because its check forgot to answer."""

import pytest

from tests.cluster.observe import eventually, eventually_passes


def test_a_check_that_returns_none_is_refused():
    def forgets_to_return():
        pass

    with pytest.raises(TypeError, match="returned None"):
        eventually(forgets_to_return)


def test_assertions_that_return_a_verdict_are_refused():
    with pytest.raises(TypeError, match="returned a value"):
        eventually_passes(lambda: False)


def test_a_check_is_repeated_until_it_is_true():
    assert eventually(iter([[], ["bound"]]).__next__) == ["bound"]


def test_the_last_failure_is_the_message():
    def is_bound():
        raise AssertionError("web is Pending")

    with pytest.raises(AssertionError, match="web is Pending"):
        eventually_passes(is_bound, timeout=0)
