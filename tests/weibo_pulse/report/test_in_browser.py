"""The page in real Chromium, offline, and in a time zone that is not Beijing's."""

import csv
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from weibo_pulse.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, town):
    """Open a report. The test fails if the page logs an error or asks for anything."""
    faults, contexts = [], []

    def opened(topics, width=1200, **options):
        path = write_report("report.html", topics, town, **options)
        size = {"width": width, "height": 900}
        contexts.append(browser.new_context(offline=True, viewport=size, timezone_id="America/New_York"))
        contexts[-1].set_default_timeout(60_000)
        page = contexts[-1].new_page()
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda sent: sent.url.startswith(("http", "file:///x")) and faults.append(sent.url)
        )
        page.goto(path.as_uri())
        expect(page.locator("#chart")).to_contain_text("−0.5")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def saved(page, section, ending):
    with page.expect_download() as download:
        page.click(f"#{section} [data-save={ending}]")
    text = Path(download.value.path()).read_text(encoding="utf-8-sig")
    return list(csv.DictReader(text.splitlines())) if ending == "csv" else ElementTree.fromstring(text)


def test_the_timeline_zooms_and_saves(visit, markup):
    page = visit(markup)
    chart = page.locator("#chart")
    expect(chart).to_contain_text("Comments in 1 h")
    for name in ("Missing", "Partial", "Forecast", "Rule score", "M1"):
        expect(chart).to_contain_text(name)
    assert "Comments in 1 h" in "".join(saved(page, "timeline", "svg").itertext())

    box = page.locator("#chart .nsewdrag").last.bounding_box()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.45 * box["width"], box["y"] + 100, steps=4)
    page.mouse.up()
    expect(chart).to_contain_text("Comments in 12 min")
    rows = saved(page, "timeline", "csv")
    gap = [row for row in rows if row["status"] == "missing"]
    assert len(rows) == pytest.approx(100, abs=3)
    assert (len(gap), gap[0]["bin_start"], gap[0]["n"]) == (20, "2024-03-05 14:00:00+08:00", "")
    assert rows[0]["topic"] == f"'{markup}"
    lines = page.evaluate("chart.data.find(trace => trace.name === 'Mood').y.filter(y => y === null).length")
    assert lines >= 2  # the line breaks at the gap

    page.get_by_role("button", name="All", exact=True).click()
    expect(chart).to_contain_text("Comments in 1 h")
    page.get_by_role("button", name="M1").click()
    expect(chart).to_contain_text("Comments in 12 min")
    assert saved(page, "turning", "csv")[0]["start"] == "2024-03-06 20:00:00+08:00"


def test_the_map_has_34_regions_a_slider_and_a_sortable_table(visit, markup):
    page = visit(markup, width=390, language="zh")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    shapes = page.locator("#land [data-region]")
    assert sum(shapes.evaluate_all("all => all.map(shape => shape.getBBox().width > 0)")) == 34
    taiwan, inset = (page.locator(name).bounding_box() for name in ("[data-region=台湾] path", "#map > rect"))
    assert taiwan["x"] + taiwan["width"] < inset["x"]
    expect(page.locator("[data-region=澳门]")).to_have_attribute("fill", "#e3e3e3")

    page.click("[data-unit=all]")
    expect(page.locator("#period")).to_have_text("整个时期")
    page.click("[data-unit=day]")
    colours = []
    for place, day in (("0", "2024-03-04"), ("3", "2024-03-07")):
        page.fill("#slider", place)
        expect(page.locator("#period")).to_have_text(day)
        colours.append(
            [int(part) for part in re.findall(r"\d+", page.get_attribute("[data-region=湖北]", "fill"))]
        )
    (red, _, blue), (later_red, _, later_blue) = colours
    assert red < blue and later_red > later_blue

    page.click("[data-sort=mean]")
    cells = page.locator(".rows tr:not(.few) td:nth-child(3)").all_inner_texts()
    moods = [float(cell.replace("−", "-")) for cell in cells]
    assert len(moods) == 33 and moods == sorted(moods, reverse=True)
    assert len(saved(page, "regions", "csv")) == 5 * 35
    assert len(saved(page, "regions", "svg").findall(".//*[@data-region]")) == 34


def test_markup_is_inert_where_topics_are_compared(visit, markup):
    page = visit([markup, "other"], quotes=True)
    page.locator("#chart .nsewdrag").last.hover(position={"x": 100, "y": 100})
    expect(page.locator("#chart .hoverlayer")).to_contain_text(markup[:30])
    expect(page.locator("#chart .legend")).to_contain_text(markup[:30])
    expect(page.locator("h1")).to_have_text(f"{markup} · other")
    expect(page.locator("q").first).to_have_text(f"{markup}太贵了")
    assert page.locator("img, a").count() == 0
    assert page.evaluate("window.ran") is None
    assert {row["topic"] for row in saved(page, "timeline", "csv")} == {f"'{markup}", "other"}
