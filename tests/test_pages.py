"""The reports, inside the real MLflow UI, in Chromium."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
from pathlib import Path

import cshogi
import pytest
from helpers import EXPLORE, QUICK, SHOGI, records, write
from playwright.sync_api import expect, sync_playwright

from explore import api
from explore.games.protocol import Line
from explore.reporting.server import server_environment

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = "</script><script>document.title='hacked'</script>"


@contextlib.contextmanager
def mlflow_ui():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*EXPLORE, "ui", "--port", str(port)], stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            yield ui.stdout.readline().split()[-1].partition("/#")[0]
        finally:
            ui.terminate()


def sfen_squares(board):
    squares = cshogi.PIECE_SYMBOLS
    pieces = (board.piece((8 - column) * 9 + rank) for rank in range(9) for column in range(9))
    return [squares[piece & 15].upper() if piece < 16 else squares[piece & 15] for piece in pieces]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_reports_work_inside_mlflow():
    write(
        "white-first.sfen",
        "lnsgkgsnl/9/ppppppppp/9/9/9/1PPPPPPP1/1B5R1/LNSGKGSNL w 2Prb 1 moves 3c3d",
    )
    match = api.match(
        "greedy", "alphazero", f"a.name={HOSTILE}", "games=4", "openings=white-first.sfen", *QUICK
    )
    small = ("trials=4", "games=4", "confirm_games=8", "probes=16", "max_plies=70")
    sweep = api.sweep("temperature", f"baseline.name={HOSTILE}", *small, *QUICK)

    on_hex = api.tournament(
        ["raw", "puct", "mcs"], f"c.name={HOSTILE}", "game=hex", "board_size=6", *QUICK, games=4
    )

    with mlflow_ui() as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 1700, "height": 1300}
        )
        from_reports = []
        page.on(
            "request",
            lambda request: request.frame.parent_frame and from_reports.append(request.url),
        )
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())

        def report(result):
            run = f"experiments/{result['experiment_id']}/runs/{result['run_id']}"
            page.goto("about:blank")
            page.goto(f"{address}/#/{run}/artifacts/report.html")
            frame = page.frame_locator("iframe")
            expect(frame.locator("body")).to_contain_text(HOSTILE, timeout=60_000)
            assert "hacked" not in frame.locator("html").evaluate("document.title").replace(
                HOSTILE, ""
            )
            assert frame.locator("img").evaluate_all(
                "all => all.every(image => image.naturalWidth > 0)"
            )
            return frame

        assert report(sweep).locator("img").count() == 6
        frame, game = report(match), records(match)[2]
        frame.locator("#game").fill("3")
        board = SHOGI.position(Line(game["start"], tuple(game["opening"]))).board

        def assert_shows_board():
            shown = frame.locator(".square").evaluate_all(
                "all => all.map(cell => cell.dataset.piece)"
            )
            assert shown == sfen_squares(board)

        for ply, move in enumerate(game["moves"]):
            board.push_usi(move)
            if ply < 5:
                frame.locator("#forward").dispatch_event("click")
                assert_shows_board()
                expect(frame.locator("#status")).to_contain_text(move)
        frame.locator("#last").dispatch_event("click")
        assert_shows_board()
        assert frame.locator("#moves .exploratory").count() == game["top"].count(False)
        expect(frame.locator("#black-hand")).to_contain_text(HOSTILE)

        frame, game = report(on_hex), records(on_hex)[5]
        frame.locator("#game").fill("6")
        frame.locator("#last").dispatch_event("click")
        stones = frame.locator("[data-cell]").evaluate_all(
            "all => Object.fromEntries(all.map(({dataset}) => [dataset.cell, dataset.stone]))"
        )
        played = dict(zip(game["opening"] + game["moves"], itertools.cycle(["black", "white"])))
        assert len(stones) == 36 and {cell: x for cell, x in stones.items() if x} == played
        expect(frame.locator("#black-hand")).to_contain_text(HOSTILE)
        assert not [url for url in from_reports if not url.startswith(("blob:", "data:"))]


def test_the_server_sees_no_docker_and_sends_no_telemetry(monkeypatch):
    Path(write("tools/docker", "")).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path("tools").absolute()), str(Path.cwd())]))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    environment = server_environment("sqlite:///mlflow.db")
    assert (environment["PATH"], environment["MLFLOW_DISABLE_TELEMETRY"]) == (
        str(Path.cwd()),
        "true",
    )
