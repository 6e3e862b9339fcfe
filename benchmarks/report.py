"""How long a topic's report takes to write and to open, and what it weighs.

python -m benchmarks.report --data DIR    (needs Chromium on PATH)
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--topic")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        command = [sys.executable, "-m", "flows", "report", "--data", options.data, "--output", str(path)]
        began, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(
            command + ["--topic", options.topic] * bool(options.topic), check=True, capture_output=True
        )
        print(f"written in {time.perf_counter() - began:.1f} s ({sum(os.times()[2:4]) - used:.1f} s of CPU)")
        print(f"{path.stat().st_size / 1e6:.1f} MB")

        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#chart .scatterlayer .trace", state="attached")
        metrics = {
            metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]
        }
        print(f"drawn in {time.perf_counter() - began:.1f} s ({metrics['ProcessTime']:.1f} s of CPU)")


if __name__ == "__main__":
    main()
