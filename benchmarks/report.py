"""How long a topic's report takes to write and to open, and what it weighs.

python -m benchmarks.report --data DIR    (needs Chromium on PATH)
python -m benchmarks.report --page demo-data/synthetic-demo.html --picture docs/report.png
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import command


def write(path: Path, data: str, topic: str | None) -> None:
    cost = command("report", "--data", data, "--output", path, *(["--topic", topic] if topic else []))
    print(f"written in {cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s of CPU)")


def draw(page: Page, path: Path) -> None:
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    began = time.perf_counter()
    page.goto(path.absolute().as_uri())
    page.wait_for_selector("#chart [data-panel=dates]")
    metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    print(f"drawn in {time.perf_counter() - began:.1f} s ({metrics['ProcessTime']:.1f} s of CPU)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", help="a store to write the report of")
    source.add_argument("--page", type=Path, help="a report that is already written")
    parser.add_argument("--topic")
    parser.add_argument("--picture", type=Path, help="save the page's first screen and its map here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = options.page or Path(folder, "report.html")
        if options.data:
            write(path, options.data, options.topic)
        print(f"{path.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        draw(page, path)
        if options.picture:
            page.click("#regions [data-unit=day]")
            others = "#whole, #turning, #terms, #campaigns, #basis, main > .note, footer"
            page.add_style_tag(content=f"{others} {{ display: none !important }}")
            page.screenshot(path=options.picture, full_page=True)


if __name__ == "__main__":
    main()
