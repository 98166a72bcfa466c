"""How long a 10,000-game match's report takes to show its first game, inside MLflow's UI."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from explore import api

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        started = time.perf_counter()
        result = api.match("greedy", "alphazero", "all.search.algorithm=raw", games=10_000)
        outside = time.perf_counter() - started - result["play_seconds"]
        print(
            f"{result['plies']} moves: {result['play_seconds']:.0f} s of play, {outside:.0f} s more"
        )
        command = [sys.executable, "-m", "explore", "ui", "--port", "5071"]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui,
            sync_playwright() as playwright,
        ):
            try:
                address = ui.stdout.readline().split()[-1].partition("/#")[0]
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                run = f"experiments/{result['experiment_id']}/runs/{result['run_id']}"
                page.goto(f"{address}/#/{run}/artifacts/settings.json")
                link = page.get_by_text("report.html")
                link.wait_for()
                started = time.perf_counter()
                link.click()
                page.frame_locator("iframe").locator("#moves .current").wait_for()
                megabytes = Path(result["report"]).stat().st_size / 1e6
                print(f"{megabytes:.1f} MB, open in {time.perf_counter() - started:.2f} s")
            finally:
                ui.terminate()
