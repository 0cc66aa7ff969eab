"""Takes out the containers' logs that `kubectl cluster-info dump` writes between its lists."""

import re
from collections.abc import Iterator

from spread_scheduler.manifests.documents import BadInput

# At the start of a line, where neither JSON nor a YAML mapping can have it.
_START = re.compile(r"==== START (?<=\n==== START )(logs for .{1,500}) ====")
_LONGEST_MARK = 600


def without_logs(pieces: Iterator[str]) -> Iterator[str]:
    """The line breaks stay, so that an error names the right line."""
    text = end = ""  # `end` is the mark that closes the log that is open
    for piece in pieces:
        text, at = text + piece, 0
        while True:
            if end and (found := text.find(end, at)) >= 0:
                yield "\n" * text.count("\n", at, found)
                at, end = found + len(end), ""
            elif not end and (start := _START.search(text, at)):
                yield text[at : start.start()]
                at, end = start.end(), f"==== END {start[1]} ===="
            else:
                break
        sure = max(at, len(text) - _LONGEST_MARK)  # what follows may be half a mark
        yield "\n" * text.count("\n", at, sure) if end else text[at:sure]
        text = text[sure:]
    if end:
        raise BadInput("it ends in the middle of a container's logs; was the dump cut short?")
    yield text
