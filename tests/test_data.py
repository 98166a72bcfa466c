import random
import struct
from collections import Counter
from pathlib import Path

import cshogi
import numpy as np
import pytest
from cshogi import dlshogi
from helpers import SHARED, SHOGI, START, needs_shared, random_line

from explore import api
from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.games.protocol import BLACK, WHITE, Line, Outcome
from explore.learning.data import files as data_files
from explore.learning.data.dataset import Dataset
from explore.learning.data.files import DataFile
from explore.learning.data.samples import Samples, checked_files
from explore.learning.settings import TrainSettings
from explore.learning.trainer import Trainer
from explore.networks.graph.resnet import new_resnet
from explore.records import hcpe


def game_bytes(line, values=None, winner=BLACK, game=SHOGI, opening=0):
    position, turns = game.position(Line(line.start, line.moves[:opening])), []
    for number, text in enumerate(line.moves[opening:]):
        position.play(move := position.parse_move(text))
        turns.append((move, values[number] if values else 0.6, hcpe.only_candidate(move)))
    first = Line(line.start, line.moves[:opening])
    return hcpe.hcpe3_game(game, first, turns, Outcome(winner, "checkmate"))


def file_of(data, name="data.hcpe3", game=SHOGI):
    Path(name).write_bytes(data)
    return DataFile(Path(name).absolute(), game)


def samples(file, game=SHOGI, **settings):
    chunks = [(file, chunk) for chunk in range(len(file.positions))]
    inputs = game.shape.planes, game.shape.scalars
    return Samples(game, inputs, chunks, TrainSettings(batch_size=10_000, **settings))


def whole(file, game=SHOGI, **settings):
    (batch,) = samples(file, game, **settings).batches(None)
    return batch


def taught(batch):
    return batch.labels[np.arange(len(batch.labels)), batch.policy.argmax(1)]


def test_inputs_and_labels_are_cshogis():
    line = random_line(3, 90)
    batch, board = whole(file_of(game_bytes(line))), cshogi.Board()
    first, second = np.zeros((62, 9, 9), np.float32), np.zeros((57, 9, 9), np.float32)
    for row, text in enumerate(line.moves):
        dlshogi.make_input_features(board, first, second)
        assert (batch.planes[row] == first.transpose(1, 2, 0)).all()
        assert (batch.scalars[row] == second[:, 0, 0]).all()
        legal = [dlshogi.make_move_label(move, board.turn) for move in board.legal_moves]
        assert batch.labels[row, batch.policy[row] >= 0].tolist() == legal
        assert taught(batch)[row] == dlshogi.make_move_label(board.move_from_usi(text), board.turn)
        board.push_usi(text)


@pytest.mark.parametrize("td_lambda", [0, 0.7, 1])
@pytest.mark.parametrize("winner", [BLACK, WHITE, None])
def test_value_targets_are_weighted_means_of_the_n_step_returns(td_lambda, winner):
    values = np.random.default_rng(0).uniform(0.1, 0.9, 9).tolist()
    data = game_bytes(random_line(0, 12), values, winner, opening=3)
    found = whole(file_of(data), td_lambda=td_lambda).values
    # The opening has three plies, so White moves at the even steps.
    for_white = [v if step % 2 == 0 else 1 - v for step, v in enumerate(values)]
    result = 0.5 if winner is None else float(winner == WHITE)
    for step in range(9):
        later = sum((1 - td_lambda) * td_lambda**n * v for n, v in enumerate(for_white[step:]))
        wanted = later + td_lambda ** (9 - step) * result
        assert found[step] == pytest.approx(wanted if step % 2 == 0 else 1 - wanted, abs=1e-3)


def mirrored_shogi(move):
    return "".join(str(10 - int(c)) if c.isdigit() else c for c in move)


def turned_hex(move):
    return f"{'gfedcba'['abcdefg'.index(move[0])]}{8 - int(move[1])}"


@pytest.mark.parametrize("game", [SHOGI, Hex(7)])
def test_a_mirrored_sample_is_the_sample_of_the_mirrored_game(game):
    if game is SHOGI:
        line = random_line(5, 120)
        start = "lnsgkgsnl/1b5r1/ppppppppp/9/9/9/PPPPPPPPP/1R5B1/LNSGKGSNL b - 1"
        other = Line(start, tuple(map(mirrored_shogi, line.moves)))
    else:
        line = game.parse_line("d1 a4 d2 b4 c7 g3 d3 f3 a1 b2")
        other = Line(game.start, tuple(map(turned_hex, line.moves)))

    def rows(batch):
        return [
            (planes.tobytes(), label, frozenset(labels[policy >= 0].tolist()))
            for planes, label, labels, policy in zip(
                batch.planes, taught(batch), batch.labels, batch.policy, strict=True
            )
        ]

    plain, mirror = (
        rows(whole(file_of(game_bytes(x, game=game), game=game), game)) for x in (line, other)
    )
    many = samples(file_of(game_bytes(line, game=game) * 20, game=game), game)
    (mixed,) = map(rows, many.batches(np.random.default_rng(0)))
    half = len(mixed) // 2
    assert (set(mixed[:half]), set(mixed[half:])) == (set(mirror), set(plain))


@pytest.mark.parametrize("read_ahead", [False, True])
def test_an_epoch_deals_each_position_once_however_it_is_split(monkeypatch, read_ahead):
    monkeypatch.setattr(data_files, "BLOCK_BYTES", 38 * 100)
    monkeypatch.setattr(data_files, "CHUNK_POSITIONS", 16)
    games = [
        game_bytes(random_line(n, 10), [(10 * n + k + 1) / 999 for k in range(10)])
        for n in range(90)
    ]
    positions = b"".join(row for game in games[45:] for row in hcpe.hcpe_positions(game))
    data = Dataset([file_of(b"".join(games[:45])), file_of(positions, "more.hcpe")])
    settings, seen = TrainSettings(batch_size=1, td_lambda=0), Counter()

    def read(chunks):
        assert sum(file.positions[chunk] for file, chunk in chunks) < 200
        return Samples(SHOGI, (62, 57), chunks, settings)

    for start, end in ((0, 0.3), (0.3, 1.5), (1.5, 2)):
        for batch in data.batches(data.stretch(start, end, 0), 128, read, 0, read_ahead):
            seen[round(float(batch.values[0]) * 999)] += 1
    assert seen == dict.fromkeys(range(1, 901), 2)


def test_data_are_kept_in_memory_only_if_they_fit_and_train_the_same_network():
    game = Hex(5)
    data = game_bytes(game.parse_line("a1 b2 c3 d4 e5 a2 b3 c4"), game=game) * 130

    def trained(file, shuffle):
        settings = TrainSettings(shuffle=shuffle)
        trainer = Trainer(game, new_resnet(game.shape, 1, 4, 0), settings, "cpu", "int8")
        trainer.fit(Dataset([file]), 0, 1, seed=0)
        return [x.tolist() for x in trainer.model.parameters()]

    file = file_of(data, game=game)
    trained(file, shuffle=1024)
    assert not file.kept
    first = trained(file, shuffle=1040)
    file.path.unlink()
    assert trained(file, shuffle=1040) == first


def test_held_out_chunks_are_never_trained_on(monkeypatch):
    monkeypatch.setattr(data_files, "CHUNK_POSITIONS", 4)
    data = Dataset([], tested=[file_of(game_bytes(random_line(0, 4)) * 120)])
    assert [chunk for _, chunk in data.held_out] == [49, 99]
    assert sorted(data.stretch(0, 1, 0)[:, 1]) == sorted(set(range(120)) - {49, 99})


@needs_shared
def test_other_programs_records_are_read():
    folder = SHARED / "data/records"
    one, three = (
        whole(DataFile(folder / f"psv_to_hcpe3_yaneuraou_sample.{form}", SHOGI))
        for form in ("hcpe", "hcpe3")
    )
    assert len(one.values) == 30
    assert all(np.array_equal(a, b) for a, b in zip(one, three, strict=True))

    path = folder / "maetomo_test.hcpe"
    rows = np.fromfile(path, cshogi.HuffmanCodedPosAndEval)
    turns, batch = rows["hcp"][:, 0] & 1, whole(DataFile(path, SHOGI), td_lambda=0.3)
    # It has no scores, so λ must not pull its values toward an even chance.
    wanted = np.where(rows["gameResult"] == 0, 0.5, rows["gameResult"] - 1 == turns)
    assert batch.values.tolist() == wanted.tolist()
    labels = map(dlshogi.make_move_label, rows["bestMove16"].tolist(), turns.tolist())
    assert taught(batch).tolist() == list(labels)


def test_bad_records_are_named():
    good = game_bytes(random_line(0, 5))
    pawn_takes_king = struct.pack("<HhHHH", 60 << 7 | 36, 0, 1, 60 << 7 | 36, 1)
    for data, message in (
        (good + good[:-3], "data.hcpe3: game 2: it is incomplete, or the file is not hcpe3"),
        (good + b"\xff" * 32 + good[32:], "game 2: it holds no position of shogi"),
        (good * 2 + good[:36] + pawn_takes_king + good[46:], "game 3: its move 1 is illegal"),
        (good[:42] + pawn_takes_king[6:] + good[46:], "game 1: a candidate is illegal"),
        (game_bytes(Line("hex 5", ("a1",)), game=Hex(5)), "game 1: it holds no position of shogi"),
    ):
        with pytest.raises(InputError, match=message):
            samples(file_of(data))


@pytest.mark.parametrize("no_move", [0, 0x183])
def test_positions_without_a_move_are_skipped_and_counted(no_move, monkeypatch):
    monkeypatch.setattr(data_files, "CHUNK_POSITIONS", 4)
    game = game_bytes(random_line(0, 11))
    rows = np.frombuffer(b"".join(hcpe.hcpe_positions(game)), cshogi.HuffmanCodedPosAndEval).copy()
    rows["bestMove16"][[0, 5, 10]] = no_move
    declared = game[:-10] + struct.pack("<HhHHH", no_move, 30_000, 1, no_move, 1)
    for name, data, kept in (
        ("data.hcpe", rows.tobytes(), [1, 2, 3, 4, 6, 7, 8, 9]),
        ("data.hcpe3", declared * 2, [*range(10)] * 2),
    ):
        said, wanted = [], whole(file_of(game), td_lambda=1)
        (file,) = checked_files([file_of(data, name).path], SHOGI, said.append)
        found = whole(file, td_lambda=1)
        assert taught(found).tolist() == taught(wanted)[kept].tolist()
        assert found.values.tolist() == wanted.values[kept].tolist()
        assert said == [
            f"{name}: positions without a move, skipped: {3 if name == 'data.hcpe' else 2}."
        ]


def test_psv_data_gets_the_command_that_converts_it():
    for seed in range(20):
        rows = np.zeros(19, cshogi.PackedSfenValue)  # as long as 20 records of hcpe
        for number, row in enumerate(rows):
            SHOGI.position(random_line(seed, number + seed)).board.to_psfen(row["sfen"])
        with pytest.raises(InputError, match="psv_to_hcpe"):
            file_of(rows.tobytes(), "renamed.hcpe")
    Path("teacher").mkdir()
    rows.tofile("teacher/a.psv")
    for name in ("teacher", "teacher/a.psv"):
        with pytest.raises(InputError, match="psv_to_hcpe"):
            api.train("supervised", f"data={name}")


def test_damaged_files_give_samples_or_an_error():
    rng, outcomes = random.Random(0), Counter()
    games = b"".join(
        game_bytes(Line(SHOGI.position(random_line(n, 70)).board.sfen())) for n in range(3)
    )
    sound = {
        "data.hcpe3": games + game_bytes(START.then(*random_line(0, 20).moves)),
        "data.hcpe": b"".join(hcpe.hcpe_positions(game_bytes(random_line(1, 99))))[-380:],
    }
    for _ in range(1500):
        name = rng.choice(list(sound))
        data = bytearray(sound[name])
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            outcomes[bool(np.isfinite(whole(file_of(data, name)).values).all())] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}
