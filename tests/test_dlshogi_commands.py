"""From the command of dlshogi's self-play to a player, and back."""

import json
import random
import shlex
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import NETWORK, QUICK, SHOGI, random_line
from released import unpack
from typer.testing import CliRunner

from explore import api
from explore.cli.main import app
from explore.commands.export import export_dlshogi, export_onnx
from explore.commands.imports import import_dlshogi
from explore.config.dlshogi import shell
from explore.config.dlshogi.sweeps import advised_command
from explore.config.players import differences
from explore.config.runs import one_player
from explore.errors import InputError
from explore.tuning.planning import plan_sweep

FILES = "model.onnx roots.hcp out.hcpe3"
USUAL = f"selfplay --random 6 --threads 3 {FILES} 5000000 800 0 128"
# Each flag that has a setting: dlshogi's default, and other values.
TUNABLE = {
    "temperature": (1.66, 0.5, 2),
    "c_init": (1.49, 0, 2.25),
    "c_base": (39470, 19652),
    "c_init_root": (1.49, 1.16),
    "c_base_root": (39470, 25617),
    "c_fpu_reduction": (20, 0, 0.27),
    "root_noise": (3, 0, 29),
    "random": (4, 0, 36),
    "random_temperature": (10, 0, 1.5),
    "random_temperature_drop": (1, 0, 0.25),
    "random_cutoff": (0.015, 0, 1),
    "random_cutoff_drop": (0.001, 0, 1e-05),
    "random2": (0, 1, 1.3),
    "threshold": (0.99, 0.85, 1),
    "train_random": (False, True),
}
OTHERS = {"threads": 4, "mate_depth": 25, "max_move": 512, "out_max_move": True, "usi_turn": -1}


@pytest.fixture(autouse=True)
def files(empty_folder, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    shutil.copy(NETWORK.path, "model.onnx")
    starts = (SHOGI.position(random_line(seed, 6)).board.sfen() for seed in range(40))
    Path("roots.hcp").write_bytes(b"".join(map(SHOGI.pack, starts)))


def imported(command=USUAL, name="mine.yaml"):
    import_dlshogi(command, Path(name))
    return name


def run(*words, status=0, **options):
    done = CliRunner().invoke(app, words, catch_exceptions=False, **options)
    assert done.exit_code == status, done.output
    return done.output


def as_dlshogi_reads(words):
    """Its flags, and its arguments."""
    flags, arguments, rest = {name: x[0] for name, x in TUNABLE.items()}, [], iter(words[1:])
    for word in rest:
        name, equals, value = word[2:].partition("=")
        if word in ("--train_random", "--out_max_move"):
            flags[name] = True
        elif word.startswith("--"):
            flags[name] = float(value if equals else next(rest))
        else:
            arguments.append(word)
    return flags, arguments


def random_command(rng):
    flags = {name: rng.choice(values) for name, values in TUNABLE.items()} | OTHERS
    parts = [[word] for word in f"{FILES} 5000000 {rng.choice([1, 32, 1600])} 0 128".split()]
    parts += [["1"], ["256"]] * rng.randrange(2)
    for name, value in rng.sample(list(flags.items()), rng.randrange(len(flags) + 1)):
        forms = [f"--{name}", str(value)], [f"--{name}={value}"]
        part = [f"--{name}"] * value if isinstance(value, bool) else rng.choice(forms)
        parts.insert(rng.randrange(len(parts) + 1), part)
    return ["./selfplay", *(word for part in parts for word in part)]


def test_import_then_export_gives_an_equivalent_command():
    rng = random.Random(0)
    for number in range(25):
        words = random_command(rng)
        found = export_dlshogi(imported(" ".join(words), f"{number}.yaml"), [])
        assert as_dlshogi_reads(found["selfplay_command"]) == as_dlshogi_reads(words)
        assert (found["changes"], found["left_over"]) == ([], {})


def test_the_flags_come_from_the_settings_and_not_from_the_kept_text():
    rng = random.Random(1)
    for number in range(15):
        words = random_command(rng)
        name = imported(" ".join(words), f"{number}.yaml")
        other = export_dlshogi(name, [{"selfplay_command": USUAL}])["selfplay_command"]
        (wanted, arguments), (flags, own) = as_dlshogi_reads(words), as_dlshogi_reads(other)
        used = [x for x in TUNABLE if wanted["random"] or not ("random_" in x or "_random" in x)]
        assert [flags[x] for x in used] == [wanted[x] for x in used]
        assert own == f"{FILES} 5000000 {arguments[4]} 0 128".split()


def test_a_command_without_flags_is_the_dlshogi_preset():
    mine = one_player(imported(f"selfplay {FILES} 1000 32 0 128"), [])[0]
    keys = "network=reference", "search.c_init_root=1.49", "search.c_base_root=39470"
    assert differences(mine, one_player("dlshogi", keys)[0]) == {}
    assert mine.network.path == Path("model.onnx").absolute()


def test_playouts_change_in_their_place_and_all_else_stays():
    printed = run("export", "dlshogi", imported(), "search.simulations=16", "noise.probability=0")
    expected = f"selfplay --random 6 --threads 3 --root_noise 0 {FILES} 5000000 16 0 128"
    assert printed.splitlines()[-1].strip() == expected
    assert "playout_num 16 (was 800)" in printed


def test_random_plies_that_are_trained_on_here_are_trained_on_there():
    for name, keys, trained in (
        ("alphazero", [], True),
        ("dlshogi", [], False),
        ("dlshogi", ["training.random_plies=keep"], True),
    ):
        words = export_dlshogi(name, keys)["selfplay_command"]
        assert ("--train_random" in words) == trained
        assert "--playout_num" not in words
        assert as_dlshogi_reads(words)[1][4] == "32"


def test_the_preset_exports_as_dlshogis_own_defaults():
    found = json.loads(run("export", "dlshogi", "dlshogi", "--json", "--opening-plies", "12"))
    defaults = {name: values[0] for name, values in TUNABLE.items()}
    assert found["selfplay_flags"] == defaults | {"playout_num": 32}
    expected = {"Softmax_Temperature": 166, "Random_Ply": 16, "Random_Temperature": 16_000}
    expected |= {"Random_Cutoff": 21, "Const_Playout": 32, "DNN_Batch_Size": 1, "UCT_Threads": 1}
    assert found["usi_options"].items() >= expected.items()
    assert "3 plies in self-play by its Makefile, 7 by Visual Studio" in found["notes"][-1]


def test_an_export_names_what_dlshogi_lacks():
    found = export_dlshogi("alphazero", ["search.td_lambda=0.5"])
    assert [*found["left_over"]] == [
        *("search.td_lambda", "noise.kind", "noise.epsilon", "noise.alpha")
    ]
    assert "the same fpu_reduction lowers an unvisited move more" in found["notes"][0]
    assert (found["usi_options"]["Random_Ply"], found["usi_options"]["Random_Cutoff"]) == (30, 1000)
    assert "temperature.schedule" in export_dlshogi("katago", [])["left_over"]


def test_an_import_names_what_it_cannot_follow_and_how_to_go_on():
    command = f"{USUAL} --mate_depth 25 --max_move 256 --my_flag=2 > log.txt 2>&1"
    printed = run("import", "dlshogi", command, "--out", "mine.yaml")
    for part in (
        *("--mate_depth 25: ", "--my_flag: ", "--min_move 10: ", "`> log.txt 2>&1`"),
        "explore sweep dlshogi baseline=mine.yaml max_plies=256 openings=roots.hcp",
        "dlshogi-learning baseline=mine.yaml max_plies=256 selfplay.openings=roots.hcp",
    ):
        assert part in printed
    assert "--my_flag=2" in export_dlshogi("mine.yaml", [])["selfplay_command"]


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{USUAL}\r\n",
        f"#!/bin/sh\n# round 3\n{USUAL}  # long\n\n",
        f"$ {USUAL} &",
        f"{USUAL} | tee log",
        USUAL.replace(" --", " \\\n  --"),
        USUAL.replace(" --", " ^\r\n  --"),
        USUAL.replace(" --", " `\r\n  --"),
        USUAL.replace(" ", "\u3000"),
        USUAL.replace("model.onnx", "“model.onnx”"),
        USUAL.removeprefix("selfplay "),
    ],
)
def test_a_command_as_it_is_pasted_or_saved(text):
    run("import", "dlshogi", "-", "--out", "mine.yaml", input=text.encode())
    assert export_dlshogi("mine.yaml", [])["selfplay_command"] == USUAL.split()


def test_a_windows_command_keeps_its_paths():
    command = r'"C:\My Shogi\selfplay.exe" D:\将棋\m.onnx roots.hcp "D:\new data\1.hcpe3" 9 8 0 64'
    run("import", "dlshogi", command, "--out", "players/mine.yaml", "--network", "model.onnx")
    assert run("export", "dlshogi", "players/mine.yaml").endswith(f"  {command}\n")


def test_names_stay_text_in_the_printed_command():
    for name in ("a b", "$(id)", "`id`", "it's", 'a"b', "${seed}", "a;b", "#1", "100%", "*"):
        words = ["selfplay", "model.onnx", "roots.hcp", name, "9", "8", "0", "1"]
        found = export_dlshogi(imported(shlex.join(words)), [])
        line = shell.joined(found["selfplay_command"])
        assert shlex.split(line) == shell.split(line)[0] == words
        assert set("$`").isdisjoint(name) or f"'{name}'" in line
        Path("mine.yaml").unlink()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{USUAL} --reuse", "--reuse is not supported. Every search here starts from an empty"),
        (f"{USUAL} --randon 4", "--randon is not a flag .* Did you mean random"),
        (f"{USUAL} --temperature 1,5", "--temperature must be a number, not '1,5'"),
        (f"{USUAL} --temperature 174", "--temperature 174 gives search.policy_temperature"),
        (f"{USUAL} --random", "--random needs a value"),
        (f"{USUAL} –random 4", "two plain hyphens"),
        (f"{USUAL} --train_random false", "a switch takes no word"),
        (f"{USUAL} 1", "GPU 1 has no batch size"),
        (f"selfplay {FILES} 800", "it has 4 of the 7 arguments"),
        (USUAL.replace("800", "$N"), r"a shell would replace \$N"),
        (USUAL.replace("model", "other"), "there is no network file other.onnx. .* --network"),
        (f"cd work && {USUAL}", "several commands"),
        (f'{USUAL} --book_file "a', "never closed"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(command, message):
    with pytest.raises(InputError, match=message):
        imported(command)
    assert not Path("mine.yaml").exists()


def test_an_import_overwrites_nothing():
    before = Path(imported()).read_bytes()
    assert "exists" in run("import", "dlshogi", f"{USUAL} --random 2", "--out=mine.yaml", status=2)
    assert Path("mine.yaml").read_bytes() == before


def test_a_sweep_from_an_imported_player_varies_only_flags():
    baseline = f"baseline={imported()}"
    for name in ("dlshogi", "dlshogi-learning"):
        plan = plan_sweep(name, [baseline])
        for number, sample in enumerate(plan.samples()[:5]):
            words, lines = advised_command(sample, plan.parameters)
            assert lines[0].startswith("Your dlshogi command, with --")
            again = one_player(imported(" ".join(words), f"{name}{number}.yaml"), [])[0]
            assert differences(again, sample) == {}
    with pytest.raises(InputError, match=r"params.search.td_lambda: .* has no flag for it"):
        plan_sweep("dlshogi", [baseline, "params.search.td_lambda=[0,1]"])
    with pytest.raises(InputError, match="no effect, because goal is tradeoff"):
        plan_sweep("dlshogi", [baseline, "params.training.random_plies=[keep,skip]"])
    keys = [baseline, "params.search.td_lambda=[0,1]", "baseline.selfplay_command=null"]
    assert "search.td_lambda" in plan_sweep("dlshogi", keys).parameters


@pytest.mark.parametrize(
    "keys",
    [
        "dlshogi openings=roots.hcp probes=16",
        "dlshogi-learning selfplay.openings=roots.hcp selfplay.games=2 iterations=1 "
        "confirm_seeds=2 params.temperature.plies=[2,4]",
    ],
    ids=["tradeoff", "learning"],
)
def test_a_sweep_ends_with_the_command_that_its_run_exports(keys):
    sizes = "trials=1 games=2 confirm_games=4 max_plies=10"
    lines = run("sweep", *f"{keys} baseline={imported()} {sizes}".split(), *QUICK).splitlines()
    assert lines[-3] == "The command keeps its 800 playouts, but this sweep measured it at 4."
    assert lines[-2:] == ["Keep your dlshogi command:", USUAL]
    assert not any(line.endswith("explore sweep learning") for line in lines)
    (folder,) = Path("explore-runs").glob("sweep-*")
    assert json.loads((folder / "result.json").read_bytes())["selfplay_command"] == USUAL.split()
    assert export_dlshogi(folder.name, [])["selfplay_command"] == USUAL.split()


def test_a_match_exports_the_player_that_is_named():
    result = api.match(imported(), "greedy", *QUICK, games=2, max_plies=2)
    folder = str(Path(result["report"]).parent)
    assert export_dlshogi(folder, [], role="a")["changes"] == ["playout_num 4 (was 800)"]
    assert export_dlshogi(folder, [], role="b")["selfplay_flags"]["random"] == 0
    with pytest.raises(InputError, match="--player a or b"):
        export_dlshogi(folder, [])


def test_runs_of_the_first_release_export():
    unpack()
    folders = json.loads(Path("folders.json").read_text("utf-8"))
    for name, role in (("sweep", None), ("selfplay", None), ("tournament", "c"), ("bf16", "b")):
        found = export_dlshogi(folders[f"finished {name}"], [], role=role)
        assert as_dlshogi_reads(found["selfplay_command"])[1][4] == "4"
    # That release's `dlshogi` player trained on its random plies.
    assert found["selfplay_flags"].items() >= {"root_noise": 3, "train_random": True}.items()
    with pytest.raises(InputError, match="played hex"):
        export_dlshogi(folders["finished network"], [])


def test_a_network_is_exported_for_either_width_of_input():
    wide = onnxruntime.InferenceSession(export_onnx("reference", Path("wide.onnx"), [], 119))
    rng = np.random.default_rng(0)
    first, second = ((rng.random((3, n, 9, 9)) < 0.2).astype(np.float32) for n in (62, 119))
    narrow = onnxruntime.InferenceSession(NETWORK.path)
    expected = narrow.run(None, {"input1": first, "input2": second[:, :57]})
    for found, wanted in zip(
        wide.run(None, {"input1": first, "input2": second}), expected, strict=True
    ):
        assert found == pytest.approx(wanted, abs=1e-4)
    with pytest.raises(InputError, match="reads all of its 119 planes"):
        export_onnx("wide.onnx", Path("narrow.onnx"), [], 57)
