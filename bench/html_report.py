"""The size of the page for 5,000 layers and 1,000 runs, and how soon it can be used.

Usage: html_report.py OPLINE DIRECTORY
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from deep_models import write_unfusable
from playwright.sync_api import Browser, sync_playwright

LAYERS, RUNS, ROUNDS = 5000, 1000, 7


def write_page(opline: str, directory: Path, layers: int, runs: int) -> Path:
    model, page = directory / f"{layers}.onnx", directory / f"{layers}.html"
    write_unfusable(model, layers)
    with page.open("w") as out:
        flags = ["--runs", str(runs), "--threads", "1", "--format", "html"]
        subprocess.run([opline, "run", model, *flags], stdout=out, check=True)
    return page


def seconds_to_use(browser: Browser, file: Path) -> float:
    """Until every view is drawn, and a row has opened."""
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(file.as_uri())
    page.evaluate(
        """async () => {
            const views = ["canvas[aria-label]", "circle", "#graph .box"];
            while (!views.every((it) => document.querySelector(it)))
                await new Promise(requestAnimationFrame);
            document.querySelector("#rows tbody button").click();
            await new Promise(requestAnimationFrame);
        }"""
    )
    elapsed = time.perf_counter() - began
    page.wait_for_selector(".detail")
    page.close()
    return elapsed


def main() -> None:
    opline, directory = sys.argv[1], Path(sys.argv[2]).resolve()
    large, small = (
        write_page(opline, directory, LAYERS, RUNS),
        write_page(opline, directory, 10, 10),
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pairs = [[seconds_to_use(browser, file) for file in (large, small)] for _ in range(ROUNDS)]
    print(f"  size: {large.stat().st_size / 1e6:.2f} MB (target 5)")
    print(
        f"  usable after {statistics.median(pair[0] for pair in pairs):.2f} s (target 1.5), "
        f"{statistics.median(a / b for a, b in pairs):.1f} times as long as a page of 10 layers"
    )


if __name__ == "__main__":
    main()
