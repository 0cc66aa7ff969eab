"""`report -o html`, in a real browser."""

import re

import pytest

from tests import objects as o
from tests.cli.commands import EXAMPLE, answer, invoke, refusal, replicas, text
from tests.page.browser import DESKTOP, PHONE, chromium

AT_RISK = ("-f", EXAMPLE, "-f", f"{EXAMPLE}/../at-risk")
NODES = o.zones({"a": 1, "b": 1, "c": 1})

# For each element that has text: its colour and the nearest background, as WCAG's ratio.
CONTRASTS = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((n) => n / 255)
      .map((n) => n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (each) => {
    const colour = getComputedStyle(each).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(each.parentElement) : colour;
  };
  return [...document.body.querySelectorAll("*")]
    .filter((each) => each.checkVisibility() && each.firstChild?.nodeValue?.trim())
    .map((each) => light(getComputedStyle(each).color) / light(behind(each)))
    .map((ratio) => Math.max(ratio, 1 / ratio));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def example():
    return text("report", "-o", "html", *AT_RISK)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. The test fails if it logs an error, or asks for anything but itself."""
    pages, trouble, file = [], [], tmp_path / "report.html"

    def opened(document, fragment="", viewport=DESKTOP, **options):
        file.write_text(document, encoding="utf-8")
        page = browser.new_page(viewport=viewport, offline=True, **options)
        pages.append(page)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.startswith(file.as_uri()) or trouble.append(r.url))
        page.goto(f"{file.as_uri()}#{fragment}")
        return page

    yield opened
    for page in pages:
        page.close()
    assert trouble == []


def names(page):
    return [name.replace(" / ", "/") for name in page.locator("tbody th a").all_text_contents()]


def of(*cluster):
    return text("report", "-o", "html", on=cluster)


def test_it_opens_on_the_verdict_and_has_the_figures_of_the_json(show, example):
    page, found = show(example), answer("survive", *AT_RISK)
    at_risk, total = sum(item["atRisk"] for item in found["items"]), len(found["items"])
    headline = f"{at_risk} of {total} workloads are at risk if one zone fails"
    assert page.title() == page.locator("h1").inner_text() == headline
    worst_first = [item["verdict"] for item in found["items"]]
    assert page.locator(".verdict .badge").all_inner_texts() == worst_first

    for number, domain in enumerate(found["domains"]):
        page.get_by_role("radio", name=domain["domain"]).check()
        assert page.locator("#heading").inner_text().endswith(f"{domain['domain']} would cost")
        in_order = [words for words, n in domain["verdicts"].items() for _ in range(n)]
        assert page.locator(".verdict .badge").all_inner_texts() == in_order
        rows = dict(zip(names(page), page.locator("tbody").all_inner_texts(), strict=True))
        for item in found["items"]:
            outage = item["outages"][number]
            own = "/" + item["name"].rpartition("/")[2]
            [row] = [words for name, words in rows.items() if name.endswith(own)]
            assert f"{outage['left']} of {item['wanted']} left" in row
            assert outage["cost"] in row or not outage["lost"]
            assert outage["remedy"] in row
    assert (
        "kubectl rollout restart -n shop deployment/cart"
        in page.locator(".command").all_inner_texts()
    )


def test_every_view_has_an_address(show, example):
    page = show(example)
    page.get_by_role("radio", name="zone-b").check()
    page.get_by_label("Namespace").select_option("shop")
    assert len(names(page)) == 4
    page.get_by_label("Search workloads").fill("DEPLOY ar")
    assert names(page) == ["shop/deploy/cart", "shop/deploy/search"]

    again = show(example, page.url.partition("#")[2])
    assert names(again) == names(page)
    assert again.get_by_role("radio", name="zone-b").is_checked()
    assert again.get_by_label("Search workloads").input_value() == "DEPLOY ar"

    again.get_by_role("link", name="deploy/cart").click()
    again.get_by_text("1 workload: shop/deploy/cart").wait_for()
    again.go_back()
    again.get_by_text("2 workloads").wait_for()

    stale = show(example, "lose=gone&namespace=gone&%zz")
    assert stale.get_by_role("status").inner_text() == "0 workloads: namespace gone."
    stale.get_by_role("button", name="Show all").click()
    assert len(names(stale)) > 4


def test_the_keyboard_is_enough(show, example):
    page = show(example)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    assert set(page.locator(".verdict .badge").all_inner_texts()) == {"down"}
    press("Space", "Tab", "Tab", "Tab", "Tab", "ArrowRight", "ArrowRight")
    assert names(page)[0] == "data/sts/etcd"
    press("/", "w", "e", "b")
    assert names(page) == ["shop/deploy/web"]
    press("Tab", "Tab", "Tab", "Enter")
    page.get_by_text("1 workload: shop/deploy/web").wait_for()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_in_light_and_dark_and_fits_a_phone(show, example, scheme):
    page = show(example, "lose=zone-a", color_scheme=scheme)
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")
    for viewport in (DESKTOP, PHONE):
        page.set_viewport_size(viewport)
        assert min(page.evaluate(CONTRASTS)) >= 4.5
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    badges = page.locator(".badge")
    assert all(re.search("[a-z]", words) for words in badges.all_text_contents())
    assert page.locator(".badge svg").count() == badges.count()


def test_a_long_list_is_drawn_in_parts_and_printed_whole(show):
    page = show(
        of(o.zones({"a": 1, "b": 1}, pods=400), [replicas(f"w{n:03}", "a1 b1") for n in range(90)])
    )
    assert page.title() == "All 90 workloads survive the loss of any one zone"
    assert page.get_by_role("status").inner_text() == "The first 40 of 90 workloads."
    page.get_by_role("button", name="Show more").click()
    assert page.evaluate("document.activeElement.textContent").endswith("w040")
    page.evaluate(
        "addEventListener('beforeprint', () => printed = document.querySelectorAll('tbody').length)"
    )
    assert page.pdf().startswith(b"%PDF")
    assert (page.evaluate("printed"), len(names(page))) == (90, 80)


def test_names_stay_text(show):
    name = "</script><!--<img src=x onerror=alert(1)>$style&amp;" + "x" * 200
    nodes = [o.node("a1", f"{name}<b>"), o.node("b1", "<u>"), o.node("stray")]
    document = of(nodes, replicas(name, "a1 a1 a1 stray", namespace="<i>"))
    page = show(document, viewport=PHONE)
    assert names(page) == [f"<i>/deploy/{name}"]
    assert name in page.locator("#warnings").inner_text()
    page.get_by_role("radio", name="<b>").check()
    assert "<img src=x" in page.locator("#heading").inner_text()
    assert page.locator("img, b, i, u").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_with_many_domains_any_one_can_be_chosen(show):
    page = show(of(o.zones({"a": 30}), replicas("web", "a7 a7"), replicas("api", "a9 a20")))
    assert "every node is in one zone" in page.locator("#warnings").inner_text()
    assert page.locator(".card .title").all_inner_texts()[:2] == ["Any one node", "a7"]
    page.get_by_label("Another node").select_option(label="a9")
    assert page.locator(".verdict .facts").all_inner_texts() == ["1 of 2 left", "2 of 2 left"]


def test_it_holds_no_secret_of_a_pod():
    container = o.container(
        env=[{"name": "HUSH_NAME", "value": "hush-value"}], args=["--hush-arg"], image="hush:1"
    )
    volumes = [{"name": "key", "secret": {"secretName": "hush-secret"}}]
    spec = {"containers": [container], "volumes": volumes, "annotations": {"token": "hush"}}
    document = of(NODES, o.deployment("web", 2, **spec), replicas("web", "a1 a1", **spec))
    assert "deploy/web" in document
    assert "hush" not in document.lower()


def test_no_page_says_that_all_of_nothing_survives():
    assert refusal("report", "-o", "html", "-n", "shpo", "-f", EXAMPLE) == "no workload is selected"


def test_the_gate_works_beside_the_page():
    result = invoke("report", "-o", "html", "--max-skew", 1, "-f", EXAMPLE)
    assert (result.exit_code, result.stdout.rstrip()[-7:]) == (1, "</html>")
