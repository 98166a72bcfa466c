import json
import struct
from pathlib import Path

import cshogi
import numpy as np
import pytest
from helpers import QUICK, SHOGI, mlflow_client, player, random_line, records, search

from explore import api
from explore.arena import selfplay
from explore.errors import InputError
from explore.games.shogi.hcp import sfen_of_hcp
from explore.records.targets import candidates_of

SMALL = (*QUICK, "max_plies=30", "seed=0")


def read_hcpe3(path):
    """Each game as its result byte and its (board, move, score, candidates)."""
    data, at = Path(path).read_bytes(), 0
    while at < len(data):
        board, turns = cshogi.Board(), []
        board.set_hcp(np.frombuffer(data[at : at + 32], np.uint8).copy())
        count, result, _ = struct.unpack_from("<HBB", data, at + 32)
        at += 36
        for _ in range(count):
            move, score, listed = struct.unpack_from("<HhH", data, at)
            pairs = struct.iter_unpack("<HH", data[at + 6 : (at := at + 6 + 4 * listed)])
            candidates = {cshogi.move_to_usi(code): visits for code, visits in pairs}
            assert set(candidates) <= set(map(cshogi.move_to_usi, board.legal_moves))
            turns.append(
                (board.sfen().rsplit(" ", 1)[0], cshogi.move_to_usi(move), score, candidates)
            )
            board.push_move16(move)
        yield result, turns


def test_both_formats_hold_the_games_that_were_played():
    result = api.selfplay("alphazero", *SMALL, out="data/games.hcpe3", games=5, max_plies=320)
    games, trained = list(read_hcpe3("data/games.hcpe3")), []
    assert len(games) == result["games"] == len({tuple(r["opening"]) for r in records(result)}) == 5
    for record, (code, turns) in zip(records(result), games, strict=True):
        assert [move for _, move, _, _ in turns] == record["opening"] + record["moves"]
        assert ("draw", "black", "white")[code & 3] == record["result"]
        assert [bool(turn[3]) for turn in turns] == [False] * 12 + [True] * len(record["moves"])
        for (_, move, score, seen), value, visits in zip(
            turns[12:], record["values"], record["visits"], strict=True
        ):
            assert 1 / (1 + np.exp(-score / 756.0865)) == pytest.approx(value, abs=1e-3)
            assert visits in (0, 1) or (seen[move], sum(seen.values())) == (visits, 4)
        trained += [(*turn, code & 3) for turn in turns[12:]]
    assert result["positions"] == len(trained)
    assert result["distinct_positions"] == len({turn[0] for turn in trained})
    assert mlflow_client().get_run(result["run_id"]).data.metrics["positions"] == len(trained)

    again = api.selfplay("alphazero", *SMALL, out="games.hcpe", games=5, max_plies=320)
    assert again["run_id"] == result["run_id"]
    rows, board = np.fromfile("games.hcpe", cshogi.HuffmanCodedPosAndEval), cshogi.Board()
    for row, (sfen, _, score, seen, winner) in zip(rows, trained, strict=True):
        board.set_hcp(row["hcp"])
        assert (board.sfen().rsplit(" ", 1)[0], row["eval"], row["gameResult"]) == (
            sfen,
            score,
            winner,
        )
        assert seen[cshogi.move_to_usi(int(row["bestMove16"]))] == max(seen.values())


def test_a_run_grows_and_never_replaces_a_strangers_file():
    api.selfplay("alphazero", *SMALL, out="a.hcpe3", games=2)
    two = Path("a.hcpe3").read_bytes()
    api.selfplay("alphazero", *SMALL, out="a.hcpe3", games=4)
    four = Path("a.hcpe3").read_bytes()
    assert four.startswith(two) and len(four) > len(two)
    with pytest.raises(InputError, match="exists, and is not from this run"):
        api.selfplay("alphazero", *SMALL, out="a.hcpe3", games=4, seed=1)
    assert Path("a.hcpe3").read_bytes() == four


def test_copies_of_one_game_show_in_the_unique_share():
    result = api.selfplay("greedy", *SMALL, out="a.hcpe3", games=10, openings="none", max_plies=8)
    assert (result["positions"], result["unique_positions"]) == (80, 0.1)


def test_a_random_move_is_played_but_not_taught():
    api.selfplay("greedy", *SMALL, out="a.hcpe3", games=8, random_moves=0.5, target_temperature=0)
    turns = [turn for _, turns in read_hcpe3("a.hcpe3") for turn in turns if turn[3]]
    assert {len(seen) for *_, seen in turns} == {1}
    assert 0.35 < np.mean([move not in seen for _, move, _, seen in turns]) < 0.6


def targets(result, temperature=1.0):
    table = np.frombuffer(candidates_of(result, temperature), "<u2").reshape(-1, 2)
    counts = dict(table.tolist())
    return np.array([counts.get(int(move) & 0x7FFF, 0) for move in result.moves])


def test_the_target_has_its_own_temperature_and_leaves_out_dlshogis_noise():
    noisy = player(noise={"kind": "dlshogi", "probability": 0.02}, simulations=64)
    result = search(random_line(1, 10), noisy)
    clean = result.visits - result.noise_visits
    assert result.noise_visits.sum() > 0
    assert targets(result).tolist() == clean.tolist()
    np.testing.assert_allclose(
        targets(result, 0.5) / 10_000, clean**2 / (clean**2).sum(), atol=1e-4
    )


def test_gumbel_teaches_its_improved_policy():
    line = random_line(2, 10)
    raw = search(line, player(algorithm="raw"))
    result = search(line, player(algorithm="gumbel", simulations=16, c_scale=0.1), seed=3)
    visited, total = result.visits > 0, result.visits.sum()
    mean = np.average(result.values[visited], weights=raw.priors[visited])
    completed = np.where(visited, result.values, (raw.value + total * mean) / (1 + total))
    wanted = raw.priors * np.exp((50 + result.visits.max()) * 0.1 * completed)
    np.testing.assert_allclose(targets(result) / 10_000, wanted / wanted.sum(), atol=1e-4)


def test_distinct_positions_are_estimated_in_bounded_memory(monkeypatch):
    result = api.selfplay("alphazero", *SMALL, out="games.hcpe3", games=128)
    lines = Path(result["records"]).with_name("journal.jsonl").read_bytes().splitlines()
    twice = [game for line in lines for game in json.loads(line).get("games", ())] * 2
    exact = selfplay.count(SHOGI, twice).distinct_positions
    assert 3000 < exact == result["distinct_positions"]
    monkeypatch.setattr(selfplay, "EXACT_POSITIONS", 1024)
    estimate = selfplay.count(SHOGI, twice).distinct_positions
    assert exact != estimate == pytest.approx(exact, rel=0.1)


def test_a_handicap_start_survives_packing():
    start = "4k4/9/1pppppppp/9/9/9/PPPPPPPPP/1B5R1/LNSGKGSNL w - 1"
    packed = SHOGI.pack(start)
    assert SHOGI.parse_line(sfen_of_hcp(packed)).start == start
    assert not SHOGI.unpackable(np.frombuffer(packed, np.uint8)[None]).any()


@pytest.mark.parametrize(
    ("words", "out", "message"),
    [
        ([], "games.bin", "its name must end in .hcpe3 or .hcpe"),
        (["game=hex"], "games.hcpe", "for hex, its name must end in .hcpe3"),
        (["games=0"], "games.hcpe", "games: it must be 1 or more"),
        (["noise.epsilom=1"], "games.hcpe", "Did you mean noise.epsilon"),
    ],
)
def test_bad_settings_are_refused(words, out, message):
    with pytest.raises(InputError, match=message):
        api.selfplay("alphazero", *words, out=out)
    assert not list(Path().iterdir())
