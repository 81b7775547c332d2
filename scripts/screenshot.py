"""Makes the README's picture of a report.

Usage: screenshot.py OPLINE MODEL PICTURE
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1100


def main() -> None:
    opline, model, picture = sys.argv[1:]
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        report = Path(directory) / "report.html"
        command = [opline, "run", model, "--runs", "300", "--format", "html"]
        report.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000})
        page.goto(report.as_uri())
        page.wait_for_selector("canvas[aria-label]")
        page.locator("#top button").first.click()
        height = page.locator("#timeline").evaluate("card => card.getBoundingClientRect().bottom")
        page.screenshot(path=picture, clip={"x": 0, "y": 0, "width": WIDTH, "height": height + 8})


if __name__ == "__main__":
    main()
