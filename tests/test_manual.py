"""The manual's links lead somewhere, and its recipes are the files that the examples run on."""

import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parent.parent
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    spans = [span for token in tokens(page) for span in token.children or []]
    targets = [span.attrGet("href") or span.attrGet("src") for span in spans]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    headings = [parsed[i + 1].content for i, t in enumerate(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert links(page)
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| \[.*?\]\(docs/(\w+\.md)\) \|", readme, re.MULTILINE)
    assert sorted(listed) == [page.name for page in DOCS]


def test_the_recipes_are_shown_as_their_files_have_them():
    shown = {token.content for token in tokens(ROOT / "docs/recipes.md") if token.info == "yaml"}
    files = (ROOT / "examples/recipes").glob("*.yaml")
    assert shown == {f.read_text(encoding="utf-8") for f in files if f.name != "cluster.yaml"}
