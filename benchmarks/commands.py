"""Each command as users call it: start-up, speed against a match's, exports and the report."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness import empty_folder, show

from explore import api


def seconds_for(*words):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "explore", *words], capture_output=True, check=True)
    return time.perf_counter() - start


def start_up(_):
    for words in ("--help", "match raw raw --dry-run", "match greedy alphazero games=2"):
        with empty_folder():
            show(f"explore {words}", f"{seconds_for(*words.split()):.2f} s")


def listing(_):
    with empty_folder():
        words = "all.search.simulations=4", "trials=8", "games=2", "confirm_games=2", "max_plies=8"
        run = Path(api.sweep("puct", *words)["report"]).parent
        for number in range(499):
            shutil.copytree(run, run.with_name(f"sweep-{number:012x}"), copy_function=os.link)
        runs, version = (min(seconds_for(x) for _ in range(3)) for x in ("runs", "--version"))
        show("explore runs, with 500 sweeps", f"{runs:.2f} s", f"{runs / version:.1f} × --version")


def commands(_):
    def speed(result):
        return result["plies"] / result["play_seconds"]

    # Nobody resigns at 0, but it makes a match spend every simulation, as self-play does.
    words = "all.network=reference", "resign.threshold=0", "max_plies=40"
    with empty_folder():
        match = speed(api.match("alphazero", "alphazero", *words, games=384))
        for name, result in {
            "tournament": api.tournament(["alphazero"] * 3, *words, games=128),
            "selfplay": api.selfplay("alphazero", *words, out="games.hcpe3", games=384),
        }.items():
            show(name, f"{speed(result):,.0f} moves/s", f"a match: {match:,.0f}")


def report(_):
    from playwright.sync_api import sync_playwright

    with empty_folder():
        started = time.perf_counter()
        words = "all.search.algorithm=raw", "all.network=reference"
        result = api.match("greedy", "alphazero", *words, games=10_000)
        outside = time.perf_counter() - started - result["play_seconds"]
        figure = f"{result['play_seconds']:.0f} s of play, {outside:.0f} s for all else"
        show("10,000 games without search", figure)
        for form, out in (("csa", "games.csa"), ("kif", "kif")):
            seconds = seconds_for("export", form, result["records"], "--out", out)
            show(f"export {form}", f"{10_000 / seconds:,.0f} games/s")
        show("export onnx", f"{seconds_for('export', 'onnx', 'default', '--out', 'a.onnx'):.1f} s")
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
                seconds = time.perf_counter() - started
                show(f"its {megabytes:.1f} MB report, in MLflow's UI", f"{seconds:.2f} s to open")
            finally:
                ui.terminate()
