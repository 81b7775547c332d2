"""Makes the README's picture of a report.

Usage: screenshot.py OPLINE MODEL PICTURE [OPTION...]

The options go to `opline run`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1280


def main() -> None:
    opline, model, picture, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        report = Path(directory) / "report.html"
        command = [opline, "run", model, "--runs", "300", "--format", "html", *options]
        report.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000})
        page.goto(report.as_uri())
        page.wait_for_selector("#graph .box")
        height = page.locator("#graph").evaluate("card => card.getBoundingClientRect().bottom")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": height + 8})


if __name__ == "__main__":
    main()
