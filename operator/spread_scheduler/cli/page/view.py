"""Answers `report -o html`, with what `report` and `survive` find."""

import sys
from pathlib import Path

from spread_scheduler.cli import files
from spread_scheduler.cli.judging import Judging, read_wishes
from spread_scheduler.cli.options import Options
from spread_scheduler.cli.page.document import page
from spread_scheduler.cli.report_rows import advise, read_the_rest, rows_of
from spread_scheduler.cli.report_view import gate_skew
from spread_scheduler.cli.selection import select
from spread_scheduler.cli.source import Source, opened
from spread_scheduler.cli.text import show_document, some
from spread_scheduler.manifests import workload_api
from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.targets import parse_selector
from spread_scheduler.model.kinds import NODES, PODS


def answer(options: Options, names: tuple[str, ...], max_skew: int | None, key: str | None) -> None:
    if sys.stdout.isatty():
        raise BadInput("-o html writes a page; send it to a file, as in: -o html > report.html")
    selector = parse_selector(options.selector)
    with opened(options) as source:
        source.need([NODES, PODS], source.scope)
        if not source.need(workload_api.FOR_PLACING, optional=True):
            read_the_rest(source)
        read_wishes(source)
        settings = source.settings(source.snapshot.pods())
        selection = select(source, names, selector, settings)
        judging = Judging(source, selection, settings, key)
        rows = rows_of(selection, judging.judgements, judging.key)
        advise(rows, source, settings)
        judgements = judging.with_outages()
        notes = [*files.remarks(source.passed_over), *source.remarks]
        notes.append(f"Settings: {source.settings_used['from']}.")
        subject = _subject(options, names, source)
        document = page(judgements, rows, settings, subject, notes)
    show_document(document)
    if max_skew is not None:
        gate_skew(rows, selection, max_skew, key)


def _subject(options: Options, names: tuple[str, ...], source: Source) -> str:
    """What was read, and what was selected of it."""
    read = some([Path(name).name for name in files.split(options.filename) if name != "-"])
    scope = f"namespace {source.scope}" if source.scope else "all namespaces"
    return " · ".join(filter(None, [read or options.context, scope, options.selector, some(names)]))
