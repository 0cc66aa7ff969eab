"""Puts the page together. Its script only draws: every figure and sentence is the JSON's."""

import base64
import hashlib
import html
import json
from collections import defaultdict
from datetime import UTC, datetime
from importlib.resources import files
from string import Template
from typing import Any

from spread_scheduler.cli.bars import domain_headings
from spread_scheduler.cli.levels import shares_words
from spread_scheduler.cli.report_rows import Row, forecast_words, row_json
from spread_scheduler.cli.survive_json import domains_json, item_json
from spread_scheduler.cli.text import counted, printable
from spread_scheduler.cli.verdict_words import shown_name
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.verdicts import MAX_DOMAINS_LISTED, Judgement, Verdict


def page(
    judgements: list[Judgement], rows: list[Row], settings: Settings, subject: str, notes: list[str]
) -> str:
    """`judgements` are the worst first, and there is at least one."""
    style, script, skeleton = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("css", "js", "html")
    )
    data = json.dumps(_data(judgements, rows, settings), separators=(",", ":"))
    return Template(skeleton).substitute(
        headline=_text(_headline(judgements)),
        subject=_text(subject),
        time=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        noun=_text(judgements[0].domains.level.noun),
        warnings=_list_items([note for note in notes if note.startswith("Warning")]),
        notes=_list_items([note for note in notes if not note.startswith("Warning")]),
        data=data.replace("<", "\\u003c"),  # so that no name can end the element
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )


def _text(words: str) -> str:
    return html.escape(printable(words))


def _list_items(sentences: list[str]) -> str:
    return "".join(f"<li>{_text(each)}</li>" for each in sentences)


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _headline(judgements: list[Judgement]) -> str:
    noun, total = judgements[0].domains.level.noun, len(judgements)
    if at_risk := sum(each.worst.verdict != Verdict.SURVIVES for each in judgements):
        verb = "is" if at_risk == 1 else "are"
        return f"{at_risk:,} of {counted(total, 'workload')} {verb} at risk if one {noun} fails"
    who = "The workload survives" if total == 1 else f"All {total:,} workloads survive"
    return f"{who} the loss of any one {noun}"


def _data(judgements: list[Judgement], rows: list[Row], settings: Settings) -> dict[str, Any]:
    """Most workloads fare alike, so each distinct outage is held once, and named by its number."""
    domains = domains_json(judgements, judgements[0].domains)
    names = [each["domain"] for each in domains]
    for each, heading in zip(domains, domain_headings(names), strict=True):
        each["heading"] = heading
    number_of = {name: number for number, name in enumerate(names)}
    outages: dict[str, int] = {}

    def numbered(outage: dict[str, Any]) -> int:
        return outages.setdefault(json.dumps(outage | {"domain": None}), len(outages))

    uneven, shares = defaultdict(list), defaultdict[object, list[str]](list)
    for row in rows:
        shares[row.judgement.group] += map(shares_words, row.shares)
        if row.advice:
            found = row_json(row)
            forecast = forecast_words(row.forecast, settings)
            uneven[row.judgement.group].append(
                {"cure": found["cure"], "command": found["command"], "forecast": forecast}
            )
    workloads = []
    for judgement in judgements:
        item = item_json(judgement)
        workloads.append(
            {
                **{key: item[key] for key in ("namespace", "wanted", "ready", "quorum")},
                "name": shown_name(judgement.group.name),
                "owners": item["owners"] if len(item["owners"]) > 1 else [],
                "worst": number_of.get(item["domain"]),
                "now": numbered(item["now"]),
                "outages": {number_of[each["domain"]]: numbered(each) for each in item["outages"]},
                "shares": shares[judgement.group],
                "uneven": uneven[judgement.group],
            }
        )
    return {
        "noun": judgements[0].domains.level.noun,
        "verdicts": [
            {"words": verdict.words, "count": sum(j.worst.verdict == verdict for j in judgements)}
            for verdict in Verdict
        ],
        "domains": domains,
        "hasColumns": len(domains) <= MAX_DOMAINS_LISTED,
        "outages": list(map(json.loads, outages)),
        "workloads": workloads,
    }
