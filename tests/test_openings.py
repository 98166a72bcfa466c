import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from helpers import NETWORK, SHARED, SHOGI, needs_shared, random_line, run_jobs, searcher, write

from explore.arena.openings import SampledOpenings, read_opening_list
from explore.errors import InputError, RunError
from explore.networks.files import NetworkFile


def test_openings_in_every_spelling_are_distinct_by_position():
    after = "lnsgkgsnl/1r5b1/pppppp1pp/6p2/9/2P4P1/PP1PPPP1P/1B5R1/LNSGKGSNL w - 4"
    lines = [
        "# 互角局面",
        "startpos moves 7g7f 3c3d 2g2f",
        "",
        "position startpos moves 2g2f 3c3d 7g7f  # a transposition",
        f"sfen {after}",
        after,
        f"position sfen {after} moves 8c8d",
    ]
    Path("list.sfen").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    found = read_opening_list(Path("list.sfen"), SHOGI)
    assert (len(found.lines), found.duplicates) == (2, 3)
    with pytest.raises(InputError, match=r"bad.sfen:2: move 1 \(7g7e\) is illegal"):
        read_opening_list(Path(write("bad.sfen", "startpos\nstartpos moves 7g7e")), SHOGI)


@needs_shared
def test_published_opening_lists():
    folder = SHARED / "data/openings"
    for pattern, count in (("floodgate2021*", 1132), ("floodgate互*", 593), ("yaneuraou*", 10_831)):
        assert len(read_opening_list(next(folder.glob(pattern)), SHOGI).lines) == count
    assert read_opening_list(folder / "apery_benchmark.sfen", SHOGI).lines
    with pytest.raises(InputError, match="no openings"):
        read_opening_list(folder / "empty_real_list.sfen", SHOGI)


def test_an_opening_that_has_ended_is_refused():
    with pytest.raises(InputError, match="1: the game is already over, by checkmate"):
        read_opening_list(Path(write("mated.sfen", "4k4/4G4/4P4/9/9/9/9/9/4K4 w - 1")), SHOGI)


def sampled(network, play):
    def gather(jobs):
        assert next(rounds, None), "the sampler never ends"
        return play(jobs)

    rounds = iter(range(1, 100))
    return SampledOpenings(SHOGI, gather, network, 0)


def test_a_network_with_huge_logits_still_gives_distinct_openings():
    model = onnx.load(NETWORK.path)
    (last,) = (node for node in model.graph.node if node.output == ["output_policy"])
    last.output[0] = "soft"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1000, np.float32), "gain"))
    model.graph.node.append(onnx.helper.make_node("Mul", ["soft", "gain"], ["output_policy"]))
    onnx.save(model, "sharp.onnx")
    using = searcher(width=128)
    openings = sampled(NetworkFile.find("sharp.onnx"), lambda jobs: run_jobs(jobs, using))
    assert len({SHOGI.position(openings[n]).identity() for n in range(200)}) == 200


def test_a_game_that_runs_out_of_openings_says_so():
    only = SimpleNamespace(moves=random_line(0, 20).moves, values=[0.5] * 20)
    with pytest.raises(RunError, match=r"only \d+ distinct openings"):
        sampled(NETWORK, lambda jobs: [only] * len(jobs))[200]


def packed(position):
    record = np.zeros(32, np.uint8)
    position.board.to_hcp(record)
    return record.tobytes()


def test_hcp_files_hold_what_cshogi_packed():
    positions = [SHOGI.position(random_line(seed, 5 + seed)) for seed in range(200)]
    Path("list.hcp").write_bytes(b"".join(map(packed, positions)))
    lines = read_opening_list(Path("list.hcp"), SHOGI).lines
    assert [SHOGI.position(line).identity() for line in lines] == [
        position.identity() for position in positions
    ]


def test_damaged_hcp_files_are_refused_or_read_as_real_positions():
    rng, good, refused = random.Random(0), packed(SHOGI.position(random_line(0, 60))), 0
    for damaged in [
        good[:20],
        bytes(32),
        *(good[:n] + rng.randbytes(1) + good[n + 1 :] for n in [*range(32)] * 20),
    ]:
        Path("list.hcp").write_bytes(good + damaged)
        try:
            assert SHOGI.position(
                read_opening_list(Path("list.hcp"), SHOGI).lines[-1]
            ).board.is_ok()
        except InputError as error:
            refused += "list.hcp: position 2" in str(error)
    assert refused > 400
