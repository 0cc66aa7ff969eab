"""The one rule for waiting ever longer."""


def backoff(first: float, doublings: int, longest: float) -> float:
    return min(first * 2.0 ** min(max(doublings, 0), 64), longest)
