"""Feeds damaged input to every parser. Each must give a result or the error that users are shown.

python tests/fuzzing.py INPUTS
"""

import contextlib
import faulthandler
import functools
import json
import random
import sys
import tempfile
from pathlib import Path

import onnx
import torch
from helpers import QUICK, SHOGI, game_jobs, invoke, player, random_line, run_jobs, searcher

from explore import api
from explore.arena.openings import read_opening_list
from explore.arena.selfplay import write_data
from explore.commands.export import export_dlshogi
from explore.commands.imports import import_dlshogi
from explore.commands.match import Match
from explore.commands.race import Race
from explore.config.overrides import multirun
from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.games.protocol import Line
from explore.learning.data.files import DataFile
from explore.learning.data.samples import Samples
from explore.learning.recipe import plan_recipe
from explore.learning.settings import TrainSettings
from explore.linear.weights import Weights
from explore.networks.files import NetworkFile
from explore.networks.formats.onnx_writer import write_onnx
from explore.networks.graph.operators import OPERATORS
from explore.networks.graph.resnet import new_resnet
from explore.networks.loading import load_network
from explore.records import kifu
from explore.records.journal import Journal
from explore.tuning.planning import plan_sweep
from explore.usi import client, options
from explore.usi.server import Server
from explore.workers.jobs import make_record
from explore.workers.settings import SelfPlaySettings

TOKENS = [
    *(b"0", b"-1", b"99", b"1e999", b"9" * 5000, b"nan", b"null", b"[", b"{", b'"', b"*a", b"&a"),
    *(b"+", b"/", b" ", b"\n", b"\0", b"\xff", b"K", b"+G", b"moves", "²٣水".encode(), b"${x}"),
    *(b"${", b"\\", b"~", b",", b"(", b"${.name}", b"${oc.env:HOME}"),
]
HANG_SECONDS = 60


def damaged(rng, data, keep_size=False):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, span = rng.randrange(len(data) + 1), rng.choice((1, 1, 2, 8, 64))
        way = rng.randrange(2 if keep_size else 6)
        if way == 0:
            data[at : at + 1] = bytes([byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1]])
        elif way == 1:
            data[at : at + span] = rng.randbytes(len(data[at : at + span]))
        elif way == 2:
            del data[at : at + span]
        elif way == 3:
            data[at:at] = data[(source := rng.randrange(len(data) + 1)) : source + span]
        else:
            data[at : at + way - 4] = rng.choice(TOKENS)
    return bytes(data)


def saved(name, data):
    (path := Path(name)).write_bytes(data)
    return path


@functools.cache
def positions():
    return [SHOGI.position(random_line(seed, 3 * seed)).board.sfen() for seed in range(60)]


@functools.cache
def games():
    who = player(simulations=4, temperature={"start": 1.0})
    jobs = game_jobs(who, who, 4, max_plies=12, self_play=SelfPlaySettings())
    return [make_record(0, "a", *pair) for pair in zip(jobs, run_jobs(jobs), strict=True)]


def exercise(line):
    """What is accepted must be safe to play from."""
    position = SHOGI.position(line)
    position.plies_to_win(3)
    for move in list(position.legal_moves()):
        position.push(move)
        position.outcome(1)
        position.pop()


def sfen(rng):
    text = damaged(rng, rng.choice(positions()).encode()).decode(errors="replace")
    with contextlib.suppress(ValueError):
        exercise(SHOGI.parse_line(text))


def openings(rng):
    game, text = Hex(7), "a1 b2\nc3 # a comment\n"
    if rng.random() < 0.8:
        moves = " ".join(random_line(rng.randrange(9), 6).moves)
        game, text = SHOGI, f"startpos moves {moves}\nsfen {rng.choice(positions())} // note\n"
    read_opening_list(saved("list.txt", damaged(rng, text.encode())), game)


def books(rng):
    start, moves = random_line(rng.randrange(9), 60)
    middle = SHOGI.position(Line(start, moves[:50])).board.sfen()
    game = {"start": middle, "opening": list(moves[50:]), "moves": [], "values": [], "times_ms": []}
    game |= {"black": "a", "result": "draw", "reason": "max_plies"}
    name, text = rng.choice(
        [
            ("game.kifu", kifu.kif(game)),
            ("game.csa", kifu.csa(game)),
            ("book.db", f"sfen {middle}\n{moves[50]} none 0 1 1\n"),
        ]
    )
    exercise(read_opening_list(saved(name, damaged(rng, text.encode())), SHOGI).lines[0])


def hcp(rng):
    data = damaged(rng, SHOGI.pack(rng.choice(positions())), rng.random() < 0.9)
    exercise(read_opening_list(saved("list.hcp", data), SHOGI).lines[0])


def training_records(rng):
    path = write_data(Path(rng.choice(("games.hcpe3", "games.hcpe3", "games.hcpe"))), games())
    file = DataFile(saved(path, damaged(rng, path.read_bytes(), rng.random() < 0.8)), SHOGI)
    if chunks := [(file, number) for number in range(len(file.positions))]:
        for _ in Samples(SHOGI, (62, 57), chunks, TrainSettings()).batches(None):
            pass


@functools.cache
def small_onnx():
    return write_onnx(new_resnet(SHOGI.shape, 1, 4, 0), 2187, Path("small.onnx")).read_bytes()


def onnx_file(rng):
    model = onnx.load_from_string(small_onnx())
    graph = model.graph
    node, number = rng.choice(graph.node), rng.choice((-9, -1, 0, 1, 2, 3, 100))
    way = rng.randrange(6)
    if way == 0:
        node.op_type = rng.choice([*OPERATORS, "Conv"])
    elif way == 1:
        node.input[rng.randrange(len(node.input))] = rng.choice(rng.choice(graph.node).input)
    elif way == 2:
        name = rng.choice(("pads", "strides", "dilations", "group", "axis", "axes"))
        value = number if name in ("group", "axis") else [number] * rng.choice((1, 2, 4))
        node.attribute.append(onnx.helper.make_attribute(name, value))
    elif way == 3:
        rng.choice(rng.choice(graph.input).type.tensor_type.shape.dim).dim_value = number
    data = model.SerializeToString()
    data = damaged(rng, data[:1500], way == 4) + data[1500:] if way > 3 else data
    network = load_network(NetworkFile.find(str(saved("net.onnx", data))), SHOGI, "cpu", "fp32")
    with (
        contextlib.suppress(RuntimeError),
        torch.inference_mode(),
    ):  # it may fit one batch size only
        network(*(torch.zeros(x, dtype=torch.uint8) for x in ((16, 9, 9, 62), (16, 57))))


def weights_file(rng):
    data = Weights.find("textbook").write(Path("weights")).read_bytes()
    Weights.find(str(saved("weights", damaged(rng, data[:500], rng.random() < 0.7) + data[500:])))


def usi_lines(rng):
    def text(line):
        return damaged(rng, line).decode(errors="replace")

    value, _ = client._read_score(text(b"info depth 3 nodes 120 score cp -31 mate 3 pv 7g7f"))
    assert value is None or 0 <= value <= 1
    SHOGI.position(Line(SHOGI.start)).parse_move(text(b"7g7f"))
    if option := options.parse_option(text(b"option name Threads type spin default 1 min 1 max 8")):
        options.largest_of(options.THREAD_OPTIONS, {}, dict([option]))
        with contextlib.suppress(ValueError):
            options.check_option(option[0], 2, dict([option]))


usi_searcher = functools.cache(lambda: searcher(1 << 20, width=1))


def usi_commands(rng):
    script = f"setoption name MaxMovesToDraw value 9\nposition sfen {rng.choice(positions())}\n"
    script += "go btime 0 wtime 0 byoyomi 1\nposition startpos moves 7g7f\ngo movetime 1\n"
    lines = damaged(rng, script.encode()).decode(errors="replace").splitlines()
    Server(SHOGI, player(simulations=1), usi_searcher, 0, lambda _: None).serve([*lines, "stop"])


def journal(rng):
    pair = {"match": "match", "pair": 1, "games": [x | {"hcpe3": ""} for x in games()[:2]]}
    entries = [{"format": 1, "id": "a"}, pair, {"note": "finished", "value": 2}]
    lines = [json.dumps(entry | {"seconds": 1.5}).encode() + b"\n" for entry in entries]
    at = rng.randrange(len(lines))
    lines[at] = damaged(rng, lines[at])
    saved("journal.jsonl", b"".join(lines))
    with contextlib.closing(Journal(Path(), {})) as opened:
        opened.result("match", 1)
        json.dumps(opened.seconds, allow_nan=False)


def settings_files(rng):
    way = rng.randrange(4)
    if way == 0:
        text = b"defaults: [alphazero, {override noise: katago}, _self_]\nname: x${seed}\n"
        text += b"search: &a {simulations: 8, c_init_root: '${.c_init}'}\n"
        text += b"temperature:\n  start: 1.0\n  plies: ${search.simulations}\n"
        Match(str(saved("player.yaml", damaged(rng, text))), "raw", [])
    elif way == 1:
        text = b"defaults: [temperature, {baseline: katago}]\nconfirm_games: ${games}\nparams:\n"
        text += b"  noise: choice(katago, alphazero)\n  noise.alpha: tag(log, interval(0.1, 3))\n"
        text += b"  temperature.plies: range(2, ${variety_plies}, 2)\n"
        plan_sweep(str(saved("sweep.yaml", damaged(rng, text))), [])
    elif way == 2:
        text = b"defaults: [hex]\nwindow: ${iterations}\nstudent.name: ${expert.name}\ndata: []\n"
        plan_recipe(str(saved("recipe.yaml", damaged(rng, text))), [])
    else:
        text = b"~b.noise +seed=range(1,3) a.noise=choice(katago,none) b.name=${a.name},'x,y'"
        words = damaged(rng, text).decode(errors="replace").split(" ")
        Match("greedy", "alphazero", multirun(words)[-1])


def race_words(rng):
    text = b"seeds=4 halvings=1 a.expert=katago b.train.epochs=2 all.iterations=3 time_limit=20m"
    words = damaged(rng, text).decode(errors="replace").split(" ")
    Race("hex", "hex", rng.sample(words, min(2, len(words))))


def dlshogi_command(rng):
    text = b'"./self play" --random 6 --c_init=1.5 --root_noise 3 --max_move 256 --train_random '
    text += b"--threads 3 \\\n model.onnx roots.hcp out.hcpe3 5000000 800 0 128 > log.txt"
    (out := Path("imported.yaml")).unlink(missing_ok=True)
    import_dlshogi(damaged(rng, text).decode(errors="surrogateescape"), out, "reference")
    export_dlshogi(str(out), [])


@functools.cache
def run_files():
    """Of a match and of a sweep, by name."""
    small = *QUICK, "games=2", "max_plies=4"
    results = [
        api.match("greedy", "alphazero", *small),
        api.sweep("temperature", *small, "trials=2", "confirm_games=2", "probes=16"),
    ]
    folders = [Path(result["report"]).parent for result in results]
    kept = ("run.json", "result.json", "settings.json", "journal.jsonl", "recommended.yaml")
    return {
        x.name: {y.name: y.read_bytes() for y in x.iterdir() if y.name in kept} for x in folders
    }


def with_odd_value(rng, data):
    """JSON data in which one value, at any depth, is replaced."""
    if not (data and isinstance(data, dict | list)) or rng.random() < 0.1:
        return rng.choice([None, "x", "", -1, 1e300, float("nan"), True, [], [1], {}, {"a": 1}])
    key = rng.choice([*data] if isinstance(data, dict) else range(len(data)))
    data[key] = with_odd_value(rng, data[key])
    return data


def stored_run(rng):
    name, files = rng.choice([*run_files().items()])
    hit = rng.choice(("run.json", "run.json", "result.json", "settings.json"))
    odd = json.dumps(with_odd_value(rng, json.loads(files[hit]))).encode()
    files = files | {hit: odd if rng.random() < 0.7 else damaged(rng, files[hit])}
    if hit != "run.json" and rng.random() < 0.5:
        files["run.json"] = b""  # the summary is then made from the other files
    (folder := Path("explore-runs", name)).mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        saved(folder / file, data)
    for words in (["runs"], ["runs", "show", name]):
        assert invoke(*words, *["--json"] * (rng.random() < 0.3)).exit_code == 0
    saved(folder / "run.json", run_files()[name]["run.json"])
    export_dlshogi(name, [], role=rng.choice(("a", None)))


# Each one's share of the inputs, in hundredths. The slow ones get fewer.
SHARES = {
    sfen: 15,
    openings: 10,
    books: 10,
    hcp: 12,
    training_records: 12,
    usi_lines: 11,
    journal: 10,
    usi_commands: 4,
    onnx_file: 4,
    weights_file: 2,
    settings_files: 3,
    dlshogi_command: 3,
    stored_run: 3,
    race_words: 1,
}


def fuzz(parser, count):
    """Returns how many inputs were refused."""
    refused = 0
    for seed in range(count):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
        try:
            parser(random.Random(seed))
        except InputError:
            refused += 1
        except Exception as error:
            raise AssertionError(f"{parser.__name__}, seed {seed}") from error
        finally:
            faulthandler.cancel_dump_traceback_later()
    return refused


if __name__ == "__main__":
    faulthandler.enable()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for parser, share in SHARES.items():
            count = int(sys.argv[1]) * share // 100
            fuzz(parser, count)
            print(f"{parser.__name__}: {count:,} inputs", flush=True)
