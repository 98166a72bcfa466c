"""MLflow's UI in Chromium, from the address that `explore ui` prints, by clicks alone."""

import contextlib
import os
import subprocess
from pathlib import Path

from browsing import HOSTILE, chromium_page
from helpers import EXPLORE, QUICK, SMALL_HEX, WINDOWS, invoke, records, write
from playwright.sync_api import expect
from servers import free_port, mlflow_server

from explore import api
from explore.records import kifu
from explore.reporting.server import server_environment
from explore.reporting.store import open_store

MARKDOWN = "*x* [y](#y) ![z](#z) <b>水匠</b>"


@contextlib.contextmanager
def mlflow_ui(folder):
    command = [*EXPLORE, "ui", folder, "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            yield ui.stdout.readline().split()[-1]
        finally:
            ui.terminate()


@contextlib.contextmanager
def visit(address):
    """Any request for another place is refused, and fails the test."""
    with chromium_page() as page:
        outside, own = [], (address.partition("/#")[0], "blob:", "data:")
        page.context.route(
            lambda url: not url.startswith(own),
            lambda route: outside.append(route.request.url) or route.abort(),
        )
        page.goto(address)
        yield page
        assert outside == []


def follow(page, text):
    """A description's links open in a new tab."""
    with page.expect_popup() as opened:
        page.get_by_role("link", name=text).click()
    return opened.value


def report_in(page):
    frame = page.frame_locator("iframe")
    frame.locator("#list .current").wait_for()
    assert frame.locator("html").evaluate("document.title") != "hacked"
    assert frame.locator("img").evaluate_all("all => all.every(image => image.naturalWidth > 0)")
    return frame


def test_a_sweeps_trials_and_games_open_after_its_folder_is_renamed(monkeypatch):
    monkeypatch.chdir(Path(write("old/notes.txt", "")).parent)
    small = "trials=2", "games=2", "confirm_games=2", "probes=16", "max_plies=12"
    result = api.sweep("temperature", f"baseline.name={HOSTILE}", *small, *QUICK, run_name="夜")
    api.match("greedy", "alphazero", *SMALL_HEX, games=2)
    game = records(result)[3] | {"values": [None] * 12}
    monkeypatch.chdir("..")
    Path("old").rename("新")

    with mlflow_ui("新") as address, visit(address) as page:
        page.get_by_role("gridcell", name=f"keep {HOSTILE}").wait_for()
        expect(page.get_by_text("2 matching runs")).to_be_visible()
        page.get_by_role("link", name="夜").click()
        trials = follow(page, "Compare its trials")
        trials.get_by_text("swept.temperature.start").wait_for()
        expect(trials.get_by_text("3 matching runs")).to_be_visible()
        trials.get_by_role("link", name="trial-1").click()
        trials.get_by_text("Open the report").wait_for()
        trials.get_by_role("tab", name="Artifacts").click()
        trials.get_by_text("report.html").click()

        frame = report_in(trials)
        frame.locator("#next-game").click()
        assert frame.locator("#game").input_value() == "4"
        frame.locator("#copy").click()
        expect(frame.locator("#copy-note")).to_contain_text("Game 4 is copied")
        assert frame.locator("#kif").input_value() == kifu.kif(game)


def test_a_teammate_finds_a_run_on_the_teams_server(monkeypatch):
    (team := Path("team")).mkdir()
    with mlflow_server(team, free_port()) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
        result = api.tournament(["raw", "puct"], {"a.name": MARKDOWN}, *SMALL_HEX, games=2)
        with visit(invoke("ui").stdout.split()[-1]) as page:
            page.get_by_role("link", name=f"tournament of {MARKDOWN}").click()
            page.get_by_text(f"{MARKDOWN} leads puct").or_(
                page.get_by_text(f"puct leads {MARKDOWN}")
            ).first.wait_for()
            frame = report_in(follow(page, "Open the report"))
            expect(frame.locator("#black-hand")).to_contain_text(MARKDOWN)

        api.delete(Path(result["report"]).parent)
        client, experiment = open_store()
        assert (experiment.name, client.search_runs([result["experiment_id"]])) == ("mine", [])
    assert not [path for path in team.glob("mlartifacts/**/*") if path.is_file()]


def test_the_server_sees_no_docker_and_sends_no_telemetry(monkeypatch):
    Path(write("tools/docker.exe" if WINDOWS else "tools/docker", "")).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path("tools").absolute()), str(Path.cwd())]))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    environment = server_environment("sqlite:///mlflow.db")
    assert (environment["PATH"], environment["MLFLOW_DISABLE_TELEMETRY"]) == (
        str(Path.cwd()),
        "true",
    )
