"""`explore runs`: listing, showing, resuming and deleting."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import SMALL_HEX, Listener, interrupt, invoke, mlflow_client, records, write
from released import unpack

from explore import api
from explore.commands.lifecycle import live
from explore.errors import InputError

TINY_RECIPE = ("iterations=1", "selfplay.games=2", "model.blocks=1", "model.channels=8")


def listed():
    return {run["id"]: run for run in json.loads(invoke("runs", "--json").stdout)["runs"]}


def stopped(command, *arguments, after=2, **keys):
    """Returns the run's ID."""
    before, listener = listed(), Listener()
    listener.after_games(after, interrupt)
    with pytest.raises(KeyboardInterrupt):
        command(*arguments, observer=listener, **keys)
    (name,) = listed().keys() - before
    return name


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_stopped_run_resumes_by_its_id_in_a_folder_that_has_moved(monkeypatch):
    monkeypatch.chdir(Path(write("old/p.yaml", "search: {c_init: 2}")).parent)
    labels = {"run_name": "夜 [b]1[/b]", "tags": {"who": "私"}}
    name = stopped(api.match, "p.yaml", "alphazero", *SMALL_HEX, games=8, **labels)
    assert (listed()[name]["state"], listed()[name]["progress"]) == ("stopped", "2/8 games")
    assert f"explore runs resume {name}" in invoke("runs", "show", name).stdout
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("old").rename("new"))

    write("p.yaml", "search: {c_init: 3}")
    refused = invoke("runs", "resume", name)
    assert (refused.exit_code, "these differ: a.search.c_init" in refused.output) == (2, True)
    write("p.yaml", "search: {c_init: 2}")
    printed = invoke("runs", "resume", name[6:10]).stdout
    assert invoke("runs", "show", name).stdout.endswith(printed)

    (run,), result = listed().values(), api.show(name)
    assert (run["state"], run["progress"], run["network"]) == ("finished", "8 games", "default")
    assert (run["verdict"], run["elo"]) == (result["verdict"], result["elo"])
    assert "夜 [b]1[/b] [who=私]" in invoke("runs").stdout
    logged = mlflow_client().get_run(result["run_id"])
    assert (logged.info.run_name, logged.data.tags["who"]) == ("夜 [b]1[/b]", "私")

    monkeypatch.chdir("..")
    assert len(records(api.resume(Path("new/explore-runs", name), games=10))) == 10
    assert [path.name for path in Path().iterdir()] == ["new"]


def test_self_play_resumes_with_the_seed_that_it_drew_even_if_its_file_is_gone():
    name = stopped(api.selfplay, "alphazero", *SMALL_HEX, out="a.hcpe3", games=4)
    data = Path(api.resume(name)["out"]).read_bytes()
    Path("a.hcpe3").unlink()
    assert Path(api.resume(name)["out"]).read_bytes() == data
    assert [*listed()] == [name]


def test_a_race_is_a_run_like_the_others(monkeypatch):
    words = "hex", "hex", *SMALL_HEX, *TINY_RECIPE, "a.train.learning_rate=0.001"
    name = stopped(api.race, *words, seeds=2, games=2, halvings=0, after=1)
    monkeypatch.setattr(live, "PAGE_SECONDS", 0)
    result, run = api.resume(name), listed()[name]
    assert (run["state"], run["progress"], run["elo"]) == ("finished", "2 seeds", result["elo"])
    assert run["name"].startswith("race hex vs hex (5×5 Hex, a.train.learning_rate=0.001")
    assert api.train(name, dry_run=True)["train.learning_rate"] == 0.001
    client = mlflow_client()
    rows = client.search_runs([result["experiment_id"]])
    assert sorted(row.info.run_name[:4] for row in rows) == ["a-1 ", "a-2 ", "b-1 ", "b-2 ", "race"]
    assert client.get_metric_history(result["run_id"], "curve.a-b")
    api.delete(name)
    assert not (listed() or client.search_runs([result["experiment_id"]]))
    assert not [path for path in Path("mlruns").rglob("*") if path.is_file()]


def test_delete_asks_refuses_a_running_run_and_touches_nothing_else():
    def try_to_delete():
        (name,) = (name for name, run in listed().items() if run["state"] == "running")
        refusals.append(invoke("runs", "delete", name, "--yes"))

    refusals, listener = [], Listener()
    other = api.match("greedy", "alphazero", *SMALL_HEX, games=2)
    precious = Path(write("mine/notes.txt", "keep")).absolute()
    others = every_file()
    listener.after_games(2, try_to_delete)
    result = api.tournament(["raw", "puct"], *SMALL_HEX, games=4, observer=listener)
    assert [(x.exit_code, "is running" in x.output) for x in refusals] == [(2, True)]

    folder = Path(result["report"]).parent
    (folder / "link").symlink_to(precious.parent, target_is_directory=True)
    before = every_file()
    assert invoke("runs", "delete", folder.name, input="n\n").exit_code == 1
    for wrong in ("mine", "explore-runs", "..", "", "*"):
        assert invoke("runs", "delete", wrong, "--yes").exit_code == 2
    assert every_file() == before

    assert invoke("runs", "delete", folder, input="y\n").exit_code == 0
    now = every_file()
    assert now.pop(Path("mlflow.db")) != others.pop(Path("mlflow.db"))
    assert now == others
    rows = mlflow_client().search_runs([other["experiment_id"]])
    assert [row.info.run_id for row in rows] == [other["run_id"]]


def test_released_runs_are_listed_shown_used_and_deleted():
    unpack()
    names, runs = json.loads(Path("folders.json").read_text()), listed()
    assert runs.keys() == {*names.values()}
    for kind, name in names.items():
        run, shown = runs[name], invoke("runs", "show", name).stdout
        assert run["state"] == ("stopped" if kind.startswith("killed") else "finished")
        assert ("Browse" in shown) == (run["state"] == "finished")
    sweep, network = names["finished sweep"], names["finished network"]
    stored = json.loads(Path("explore-runs", sweep, "result.json").read_text("utf-8"))
    facts = [runs[sweep][key] for key in ("name", "network", "progress", "elo")]
    assert facts == ["sweep temperature", "default", "9 trials", stored["recommended"]["elo"]]
    assert "\nKeep alphazero: " in invoke("runs", "show", sweep).stdout
    assert re.search(r"\n2\. mcs +0 ", invoke("runs", "show", names["finished tournament"]).stdout)
    with pytest.raises(InputError, match="Give that command once more"):
        api.resume(names["killed match"])

    players = api.match(sweep, names["finished weights"], dry_run=True)
    assert players["a"]["temperature.start"] == stored["recommended"]["params"]["temperature.start"]
    assert players["b"]["search.algorithm"] == "alphabeta"
    on_hex = api.match(network, "raw", f"b.network={network}", *SMALL_HEX, dry_run=True)
    assert {Path(on_hex[side]["network"]).parent.name for side in "ab"} == {network}
    with pytest.raises(InputError, match="has no player"):
        api.match(names["finished match"], "raw")
    assert invoke("export", "kif", sweep).exit_code == 0

    client = mlflow_client()
    count = len(client.search_runs([stored["experiment_id"]]))
    api.delete(sweep)
    assert len(client.search_runs([stored["experiment_id"]])) == count - 11
    assert not Path("mlruns", stored["run_id"]).exists()


@pytest.mark.parametrize("damage", [b"", b"[1]", b'{"format": 1, "folder": 3}', b"\xff\xfe{"])
def test_damaged_files_never_hide_a_run(damage):
    folder = Path("explore-runs/match-0123456789ab")
    folder.mkdir(parents=True)
    for name in ("journal.jsonl", "run.json", "result.json", "settings.json"):
        (folder / name).write_bytes(damage)
    shutil.copytree(folder, folder.with_name("match-0123ffffffff"), copy_function=shutil.copy)
    assert [run["state"] for run in listed().values()] == ["stopped"] * 2
    assert "stopped, 0 games" in invoke("runs", "show", "01234").stdout
    assert "Give more digits" in invoke("runs", "show", "0123").output


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--tag=who", "KEY=VALUE"),
        ("--tag=verdict=1", "Choose another"),
        ("--name=a\nb", "one line"),
    ],
)
def test_a_bad_name_or_tag_is_refused_before_any_game(option, message):
    done = invoke("match", "raw", "raw", option)
    assert (done.exit_code, message in done.output, listed()) == (2, True, {})
