"""The API's MicroTime, which must have exactly six fractional digits."""

from datetime import UTC, datetime


def micro_time(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")
    return moment.removesuffix("+00:00") + "Z"
