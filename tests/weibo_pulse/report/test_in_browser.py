"""The page in real Chromium, offline, and in a time zone that is not Beijing's."""

import csv
import re
import shutil
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from weibo_pulse import load_series
from weibo_pulse.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
expect.set_options(timeout=20_000)

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def written(town, tmp_path_factory):
    @cache
    def write(topics, **options):
        return write_report(tmp_path_factory.mktemp("page") / "report.html", topics, town, **options)

    return write


@pytest.fixture
def visit(browser, written):
    """Open a report. The test fails if the page logs an error or asks for anything."""
    faults, contexts = [], []

    def opened(topics, device=LAPTOP, **options):
        contexts.append(browser.new_context(offline=True, timezone_id="America/New_York", **device))
        page = contexts[-1].new_page()
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda sent: sent.url.startswith(("http", "file:///x")) and faults.append(sent.url)
        )
        page.goto(written(topics, **options).as_uri())
        expect(page.locator("#chart")).to_contain_text("−0.5")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def download(page, section, ending):
    with page.expect_download() as started:
        page.click(f"#{section} [data-save={ending}]")
    return started.value.suggested_filename, Path(started.value.path()).read_text(encoding="utf-8-sig")


def table(page, section):
    return list(csv.DictReader(download(page, section, "csv")[1].splitlines()))


def picture(page, section):
    name, text = download(page, section, "svg")
    return name, " ".join(ElementTree.fromstring(text).itertext())


def expect_in_view(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector).first).to_be_in_viewport(ratio=0.99)


def two_places(number):
    return f"{float(number):+.2f}".replace("-", "−")


def test_the_first_screen_says_the_mood_now_and_when_and_why_it_moved_most(visit, markup):
    page = visit(markup)
    expect(page.locator(".answer")).to_contain_text(
        re.compile(
            r"The mood now \w+ negative: −0\.\d\d.*led by anger.*"
            r"It moved most on 2024-03-06 20:00, falling from \+0\.\d\d to −0\.\d\d\.\s+"
            r"A new post drew a different crowd: #涨价风波# .*Anger rose from 5% to 46%",
            re.S,
        )
    )
    expect_in_view(page, ".answer", "[data-panel=dates]", "#explanation .point", "aside .note")
    expect(page.locator("aside .note")).to_contain_text(re.compile("M1.*moves of mood.*H1.*surges of heat"))


def test_each_card_names_its_own_cause(visit):
    subjects = visit("long").locator("#turning .subject").all_inner_texts()
    assert subjects == ["暴雨", "道歉", "团圆"]


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["mouse", "touch"])
@pytest.mark.parametrize("target", ["#chart [data-point='0-mood-3']", "#turning .point:nth-child(3) .change"])
def test_choosing_a_point_or_its_card_shows_point_stretches_and_explanation_together(visit, device, target):
    page = visit("long", device)
    (page.tap if device is PHONE else page.click)(target)
    expect(page.locator("#explanation h4")).to_have_text("M3 Mood rose 2024-03-15 08:00")
    together = ("#chart [data-point='0-mood-3']", "[data-stretch=before]", "[data-stretch=after]")
    expect_in_view(page, *together, "#explanation .why")
    before, after = (page.locator(selector).bounding_box() for selector in together[1:])
    assert before["width"] == pytest.approx(after["width"]) and before["width"] > 40


def test_a_cards_figures_support_its_direction_and_state_their_stretches(visit, markup):
    card = visit(markup).locator("#turning .point").first
    expect(card.locator(".also")).to_contain_text("150 → 600 comments an hour")
    expect(card.locator(".also")).to_contain_text("The 3 h before (450 comments) and the 3 h after (1,800)")
    expect(card.locator(".post").first).to_contain_text("0% → 75% of the comments")


def test_a_tap_reads_a_bin_and_keeps_the_zoom(visit, markup):
    page = visit(markup, PHONE)
    page.tap("#zoom_in")
    page.tap("#zoom_in")
    view = page.text_content("#in_view")
    for x in (120, 122, 300):  # two quick taps in one place, and one elsewhere
        page.locator("#chart").tap(position={"x": x, "y": 120})
        expect(page.locator("#readout")).to_contain_text(
            re.compile(r"2024-03-0\d.*Mood [+−]0\.\d\d ± .*Comments")
        )
    expect_in_view(page, "#readout")
    assert page.text_content("#in_view") == view
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_tap_reads_a_province_and_the_key_is_legible(visit, markup):
    page = visit(markup, PHONE)
    page.tap("#map [data-region=四川] path")
    cells = page.locator(".rows [data-region=四川] td").all_inner_texts()
    expect(page.locator("#region_values")).to_contain_text(
        f"Sichuan: Mood {cells[2]} ± {cells[3]} · Scored {cells[1]}"
    )
    expect_in_view(page, "#region_values")
    assert all(text.bounding_box()["height"] >= 12 for text in page.locator("#map .key text").all())


def test_the_keyboard_alone_reaches_any_bin_the_points_and_the_key(visit, markup):
    page = visit(markup)

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"{selector} cannot be reached")

    tab_to("#chart")
    for key in ("Home", "+", "+", "Home", "ArrowRight", "ArrowRight", "PageDown", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#readout")).to_contain_text(
        re.compile("2024-03-04 10:12 to 10:24.*Comments 30.*Joy 60%")
    )
    page.keyboard.press("End")
    expect(page.locator("#readout")).to_contain_text("2024-03-08 07:48 to 08:00")

    page.keyboard.press("-")
    page.keyboard.press("-")
    tab_to("#chart [data-point]")
    page.keyboard.press("Enter")
    expect(page.locator("#in_view")).to_contain_text("2024-03-06 11:00")
    tab_to("#legend [value=rule]")
    expect(page.locator("[data-line=rule]")).to_have_count(0)
    page.keyboard.press("Space")
    expect(page.locator("[data-line=rule]")).to_have_count(1)


def test_compared_topics_have_their_own_dates_and_a_hidden_one_stays_hidden(visit):
    page = visit(("long", "other"))
    long, other = page.locator("#whole .topic").all_inner_texts()
    assert "2024-03-04 08:00 to 2024-03-18 08:00" in long and "2024-03-04 08:00 to 2024-03-05 08:00" in other
    expect(page.locator("#whole .summary").last).to_contain_text("of its own 24 h")

    page.click("#legend [value='topic 0']")
    page.click("#zoom_in")
    page.click("#earlier")
    page.set_viewport_size({"width": 1000, "height": 800})
    expect(page.locator("[data-line='topic 1']")).to_have_count(1)
    expect(page.locator("[data-line='topic 0'], #chart [data-point]")).to_have_count(0)
    assert {row["topic"] for row in table(page, "timeline")} == {"other"}


def test_a_week_that_the_period_cuts_has_the_dates_really_covered(visit):
    page = visit("long", since="2024-03-09")
    page.click("#regions [data-unit=week]")
    page.fill("#regions [type=range]", "0")
    expect(page.locator("#map")).to_contain_text("2024-03-09 to 2024-03-10, Beijing time")
    first = table(page, "regions")[0]
    assert (first["start"], first["end"]) == ("2024-03-09 00:00:00+08:00", "2024-03-11 00:00:00+08:00")


def test_the_csv_holds_the_pages_figures_under_their_names(visit, town, markup):
    page = visit(markup)
    rows = [row for row in table(page, "timeline") if row["score_mean"]]
    series = load_series(markup, town, "1h").dropna(subset="score_mean")
    assert [two_places(row["score_mean"]) for row in rows] == list(map(two_places, series["score_mean"]))
    assert [float(row["score_stderr"]) for row in rows] == pytest.approx(
        list(series["score_stderr"]), abs=6e-5
    )
    assert rows[0]["topic"] == f"'{markup}"

    page.focus("#chart")
    for row in rows[:8]:
        page.keyboard.press("ArrowRight")
        shown = f"Mood {two_places(row['score_mean'])} ± {float(row['margin_95']):.2f}"
        expect(page.locator("#readout")).to_contain_text(shown)

    hubei = next(row for row in table(page, "regions") if row["region"] == "湖北")
    cells = page.locator(".rows [data-region=湖北] td").all_inner_texts()
    assert cells[2:] == [two_places(hubei["score_mean"]), f"{float(hubei['margin_95']):.2f}"]
    point = table(page, "turning")[0]
    expect(page.locator("#explanation .change")).to_contain_text(
        f"{two_places(point['before'])} → {two_places(point['after'])}"
    )
    assert (point["start"], point["cause"]) == ("2024-03-06 20:00:00+08:00", "new_posts")


def test_a_saved_picture_stands_alone(visit):
    page = visit("long")
    whole, text = picture(page, "timeline")
    for needed in (
        "long",
        "2024-03-04 08:00 to 2024-03-18",
        "Beijing time (UTC+8)",
        "Forecast (90%)",
        "95% interval",
    ):
        assert needed in text
    page.fill("#timeline [type=date]", "2024-03-12")
    name, text = picture(page, "timeline")
    assert name == "long_timeline_2024-03-12_2024-03-13.svg" != whole and "Forecast" not in text

    page.fill("#regions [type=date]", "2024-03-12")
    name, text = picture(page, "regions")
    assert name == "long_map-score_mean_2024-03-12_2024-03-13.svg"
    for needed in ("long: Mood", "2024-03-12, Beijing time (UTC+8)", "fewer than 30 comments", "Tianditu"):
        assert needed in text


def test_print_has_the_figures_captions_and_all_35_rows(visit, markup):
    page = visit(markup)
    page.emulate_media(media="print")
    expect(page.locator(".printed")).to_contain_text(re.compile(r"window\.ran.*2024-03-04 08:00 to .*UTC\+8"))
    for selector in (".printed", "#legend [value='topic 0']", "#map .key"):
        expect(page.locator(selector)).to_be_visible()
    rows, holder = page.locator(".rows tbody tr"), page.locator(".rows").bounding_box()
    expect(rows).to_have_count(35)
    last = rows.last.bounding_box()
    assert last["y"] + last["height"] <= holder["y"] + holder["height"] + 1


def test_a_change_of_unit_keeps_the_place_and_a_date_can_be_typed(visit):
    page = visit("long")
    page.click("#regions [data-unit=week]")
    page.fill("#regions [type=range]", "1")
    page.click("#regions [data-unit=day]")
    expect(page.locator("#map")).to_contain_text("2024-03-11, Beijing time")
    for section, shown in (("regions", "#map"), ("terms", "#terms .dates"), ("timeline", "#in_view")):
        page.locator(f"#{section} [type=date]").press_sequentially("03142024")
        expect(page.locator(shown)).to_contain_text("2024-03-14, Beijing time")
    page.click("#regions [data-unit=month]")
    page.click("#regions [data-unit=day]")
    expect(page.locator("#map")).to_contain_text("2024-03-14, Beijing time")


def test_the_chinese_page_of_a_crawl_is_chinese(visit, markup):
    page = visit(markup, PHONE, language="zh")
    expect(page.locator("#basis")).to_contain_text("30 个时段：微博显示的评论数远多于实际提供的评论")
    expect(page.locator("#basis")).to_contain_text("20 个时段：读取某条微博的评论失败")
    text = page.inner_text("body").replace(markup, "")
    from_the_markup = set(re.findall("[a-z]+", markup))
    assert set(re.findall("[a-z]{3,}", text)) - from_the_markup == {"weibo", "pulse"}


def test_dragging_zooms_and_a_gap_breaks_the_line(visit, markup):
    page = visit(markup)
    expect(page.locator("#chart")).to_contain_text("Comments in 1 h")
    box = page.locator("[data-panel=mood]").evaluate(
        "area => ['x', 'y', 'width'].map(name => area[name].baseVal.value)"
    )
    chart = page.locator("#chart").bounding_box()
    x, y = chart["x"] + box[0], chart["y"] + box[1] + 50
    page.mouse.move(x + 0.25 * box[2], y)
    page.mouse.down()
    page.mouse.move(x + 0.45 * box[2], y, steps=4)
    page.mouse.up()
    expect(page.locator("#chart")).to_contain_text("Comments in 12 min")
    rows = table(page, "timeline")
    gap = [row for row in rows if row["status"] == "missing"]
    assert len(rows) == pytest.approx(100, abs=3)
    assert (len(gap), gap[0]["bin_start"], gap[0]["n"]) == (20, "2024-03-05 14:00:00+08:00", "")
    assert page.get_attribute("[data-line='topic 0']", "d").count("M") == 2


def test_the_map_has_34_regions_emotions_and_a_sortable_table(visit, markup):
    page = visit(markup, PHONE, language="zh")
    shapes = page.locator("#land [data-region]")
    assert sum(shapes.evaluate_all("all => all.map(shape => shape.getBBox().width > 0)")) == 34
    taiwan, inset = (
        page.locator(name).bounding_box() for name in ("#land [data-region=台湾] path", "#map .inset")
    )
    assert taiwan["x"] + taiwan["width"] < inset["x"]
    expect(page.locator("#land [data-region=澳门]")).to_have_attribute("fill", "#e3e3e3")

    def hubei_on(day):
        page.fill("#regions [type=date]", day)
        return [
            int(part) for part in re.findall(r"\d+", page.get_attribute("#land [data-region=湖北]", "fill"))
        ]

    (red, _, blue), (later_red, _, later_blue) = hubei_on("2024-03-04"), hubei_on("2024-03-07")
    assert red < blue and later_red > later_blue
    page.select_option("#measure", "anger_share")
    assert sum(hubei_on("2024-03-04")) > sum(hubei_on("2024-03-07")) + 100

    page.click("[data-sort=value]")
    shares = [int(cell[:-1]) for cell in page.locator(".rows tr:not(.few) td:nth-child(3)").all_inner_texts()]
    assert len(shares) == 33 and shares == sorted(shares, reverse=True)
    assert len(table(page, "regions")) == 5 * 35


def test_it_shows_emotions_coverage_groups_events_campaigns_and_words(visit, markup):
    page = visit(markup, by="curated", events=("2024-03-06 19:00=<b>Prices</b>",))
    for line in ("anger", "joy", "seen", "curated", "group 0 0", "group 0 1"):
        expect(page.locator(f"[data-line='{line}']")).to_have_count(1)
    expect(page.locator("[data-event]")).to_contain_text("<b>Prices</b>")
    expect(page.locator("#groups tbody tr")).to_have_count(2)
    expect(page.locator("#campaigns li")).to_contain_text("40 copies by 40 accounts")
    expect(page.locator("[data-terms=hashtags] tr").first).to_have_text("#票价#16,200")
    page.fill("#terms [type=date]", "2024-03-04")
    expect(page.locator("[data-terms=words] th").first).to_have_text("今天天气")
    assert {row["group"] for row in table(page, "timeline")} == {"", "true", "false"}


def test_markup_is_inert(visit, markup):
    page = visit((markup, "other"), quotes=True)
    page.locator("#chart").hover(position={"x": 100, "y": 120})
    for selector in ("#readout", "#legend", "h1", "#explanation q >> nth=0", "#map"):
        expect(page.locator(selector)).to_contain_text(markup[:30])
    assert page.locator("img, a").count() == 0
    assert page.evaluate("window.ran") is None
