import shutil
from pathlib import Path

import pytest
from helpers import NETWORK, write

from explore.commands.match import Match
from explore.config.locations import descriptions
from explore.config.players import effective_settings, player_yaml
from explore.errors import InputError
from explore.tuning.parameters import Choice, Scale
from explore.tuning.planning import plan_sweep

WARM = """\
name: warm
network: default
search:
  algorithm: puct
  simulations: 64
  td_lambda: 1.0
noise: {kind: dirichlet, epsilon: 0.25, alpha: 15e-2}
temperature:
  schedule: step
  start: 1.0
  end: 0.0
  plies: 30
  value_cutoff: 0.05  # τ
"""


def load(text, *words):
    return Match(write("a.yaml", text), "greedy", words).a


def test_an_empty_file_is_the_greedy_player():
    plan = Match(write("empty.yaml", ""), "greedy", [])
    assert effective_settings(plan.a) == effective_settings(plan.b) | {"name": "empty"}
    assert plan.a.deterministic


def test_the_alphazero_preset():
    found = Match("alphazero", "greedy", []).a
    assert (found.noise.kind, found.noise.epsilon, found.noise.alpha) == ("dirichlet", 0.25, 0.15)
    assert (found.temperature.start, found.temperature.plies, found.temperature.end) == (1, 30, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    Path("b.yml").write_bytes(WARM.replace("\n", "\r\n").encode(encoding))
    assert Match("b.yml", "greedy", []).a == load(WARM)


@pytest.mark.parametrize("name", ["no", "010", "1.10", "水匠 (2)", "a=b,c", r"C:\new\$x", "???"])
def test_names_stay_text(name):
    assert load(f"name: {name}").name == name
    assert load("", f"a.name={name}").name == name


def test_later_and_narrower_settings_win():
    plan = Match(
        write("a.yaml", WARM), "greedy", ["a.search.simulations=5", "all.search.simulations=9"]
    )
    assert (plan.a.search.simulations, plan.b.search.simulations) == (5, 9)
    assert load(WARM, "a.temperature=katago").temperature.value_cutoff is None


def test_a_shared_key_applies_where_it_means_something():
    plan = Match("alphazero", "greedy", ["all.noise.alpha=0.3"])
    assert (plan.a.noise.alpha, plan.b.noise.active) == (0.3, False)


@pytest.mark.parametrize(
    "defaults",
    [
        "[{player: alphazero}, {override noise: katago}, _self_]",
        "[alphazero, {noise: katago}]",
        "[{override /noise: katago}, {temperature: alphazero}]",
    ],
)
def test_defaults_lists(defaults):
    found = load(f"defaults: {defaults}\ntemperature: {{plies: 12}}")
    assert (found.noise.kind, found.temperature.start, found.temperature.plies) == ("shaped", 1, 12)


def test_self_first_lets_a_preset_win():
    assert (
        load(
            "defaults: [_self_, {temperature: alphazero}]\ntemperature: {plies: 12}"
        ).temperature.plies
        == 30
    )


def test_a_local_conf_extends_and_shadows_ours():
    write("conf/noise/alphazero.yaml", "kind: dirichlet\nepsilon: 0.5")
    write(
        "conf/player/mine.yaml",
        "# @package _global_\ndefaults: [alphazero]\nsearch: {simulations: 7}",
    )
    found = Match("mine", "greedy", []).a
    assert (found.name, found.noise.epsilon, found.search.simulations) == ("mine", 0.5, 7)


def test_a_path_is_relative_to_where_it_is_written():
    write("players/base.yaml", "network: model(2).onnx")
    write("players/config.yaml", "defaults: [base]")
    for folder in ("players", "."):
        shutil.copy(NETWORK.path, f"{folder}/model(2).onnx")
    plan = Match("players/config.yaml", "greedy", ["b.network=model(2).onnx"])
    assert plan.a.network.path == Path("players/model(2).onnx").absolute()
    assert plan.b.network.path == Path("model(2).onnx").absolute()


def test_players_get_distinct_names():
    plan = Match(write("x/a.yaml", ""), write("y/a.yaml", ""), [])
    assert (plan.a.name, plan.b.name) == ("x/a.yaml", "y/a.yaml")
    plan = Match("greedy", "greedy", [])
    assert (plan.a.name, plan.b.name) == ("greedy (a)", "greedy (b)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "search:\n  policy_temperature: 174",
            r"a.yaml:2: search.policy_temperature: .*0.01 to 20.*1\.74",
        ),
        ("noise: {epsilon: 25}", r"a.yaml:1: noise.epsilon: 25 is outside 0 to 1.*0\.25"),
        (
            "temprature:\n  start: 1",
            r"a.yaml:2: temprature.start: .*Did you mean temperature.start",
        ),
        ("temprature:", r"a.yaml:1: temprature: .*Did you mean temperature"),
        ("search: {reuse: 1}", "Choose from: search.algorithm, "),
        ("simulations: 8", "Did you mean search.simulations"),
        ("temperature: 1.0", "name its key"),
        ("search: {simulations: 1.5}", "not a whole number"),
        ("search: {simulations: }", "needs a value"),
        ("search: {mate_depth: 2}", "Choose from: 0, 1, 3"),
        ("search: {algorithm: pcut}", "Did you mean puct"),
        ("noise: {epsilon: .nan}", "not a number"),
        ("noise:\n  epsilon: 0,25", "Use a point"),
        ("noise: {epsilon: [1, 2]}", "not a list"),
        ("name: x\nname: y", "a.yaml:2: name: it is already set at a.yaml:1"),
        ("search:\n\tsimulations: 8", "a.yaml:2: this is not valid YAML"),
        ("search:\n\u3000simulations: 8", "a.yaml:2: YAML takes plain spaces"),
        ("name:\xa0x\nsearch: {}", "no-break"),
        ("- 1", "key: value"),
        ("hydra: {run: x}", "no such key"),
        ("network: missing.onnx", "a.yaml:1: network: there is no network file"),
        ("defaults: [{noise: nosie}]", "no noise preset"),
        ("defaults: [{nose: none}]", "Did you mean noise"),
        ("x: &x [*x]", "levels"),
        ("x: " + "[" * 5000, "nests"),
        ("search: {algorithm: raw, simulations: 8}", "no effect, because search.algorithm is raw"),
        ("noise: {alpha: 0.3}", "no effect, because noise.kind is none"),
        ("temperature: {value_cutoff: 0.1}", "no effect, because τ is 0"),
        ("temperature: {schedule: phases, opening: 1, start: 1}", "temperature.schedule is phases"),
        ("defaults: [alphazero]\nsearch: {algorithm: gumbel}\nnoise: {alpha: 1}", "is gumbel"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_players(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_feature_may_be_switched_off_beside_its_settings():
    assert load("noise: {epsilon: 0, alpha: 0.3}\ntemperature: {start: 0, plies: 30}").deterministic
    assert load(WARM, "a.noise.epsilon=0", "a.temperature.plies=0").deterministic


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["games=3"], "must be even"),
        (["gmaes=4"], "Did you mean games"),
        (["games"], "not KEY=VALUE"),
        (["search.simulations=8"], "add a player's prefix"),
        (["all.noise.alpha=0.3"], "all.noise.alpha: it would have no effect"),
        (["a.serch.simulations=8"], "a.serch.simulations: there is no such key"),
        (["device=gpu"], "not auto, cpu"),
        (["sprt.elo0=0"], "needs both"),
        (["sprt.elo0=5", "sprt.elo1=5"], "above sprt.elo0"),
        (["resign.playout=0.5"], "without resign.threshold"),
        (["openings=missing.sfen"], "no opening list"),
    ],
)
def test_bad_words(words, message):
    with pytest.raises(InputError, match=message):
        Match("greedy", "greedy", words)


@pytest.mark.parametrize(
    "name", ["dlshogi", "exploration", "noise", "phases", "puct", "temperature"]
)
def test_every_shipped_sweep_gives_players_that_load_again(name):
    assert descriptions("sweeps")[name]
    for sample in plan_sweep(name, ["baseline.name=found"]).samples()[:6]:
        assert effective_settings(load(player_yaml(sample))) == effective_settings(sample)


def test_sweep_grammar_and_overrides():
    write(
        "sweeps/mine.yaml",
        "baseline: base.yaml\n"
        "params:\n  noise:\n    alpha: [0.3, 0.1]\n    epsilon: interval(0, 1)",
    )
    write("sweeps/base.yaml", WARM)
    words = [
        "params.noise.epsilon=null",
        "params.temperature.plies=range(2, 42, 2)",
        "params.temperature.start=tag(log, interval(0.1, 3))",
        "params.temperature.value_cutoff=choice(null, 0.1)",
        "params.temperature.schedule=step,linear",
        "params.search.simulations=interval(4, 64)",
    ]
    assert plan_sweep("mine", words).parameters == {
        "noise.alpha": Choice((0.1, 0.3)),
        "temperature.plies": Scale(2, 40, step=2, whole=True),
        "temperature.start": Scale(0.1, 3, log=True),
        "temperature.value_cutoff": Choice((None, 0.1)),
        "temperature.schedule": Choice(("step", "linear")),
        "search.simulations": Scale(4, 64, step=1, whole=True),
    }


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("params.noise.epsilon=interval(0, 25)", "25 is outside 0 to 1"),
        ("params.noise.epsilon=interval(0.5, 0.1)", "low end"),
        ("params.noise.epsilon=tag(log, interval(0, 1))", "above 0"),
        ("params.noise.epsilon=intervall(0, 1)", "cannot read"),
        ("params.noise.epsilom=interval(0, 1)", "Did you mean noise.epsilon"),
        ("params.temperature.plies=range(9, 2)", "empty"),
        ("params.temperature.opening=interval(0, 1)", "no effect"),
        ("params.temperature.schedule=interval(0, 1)", "use choice"),
        ("baseline=nobody", "not a file or a preset"),
        ("sprt.elo0=0", "no such key"),
    ],
)
def test_bad_sweeps(word, message):
    with pytest.raises(InputError, match=message):
        plan_sweep("temperature", [word])


@pytest.mark.parametrize(
    "scale",
    [
        Scale(0.2499, 0.2501),
        Scale(1e-4, 3.0, log=True),
        Scale(0, 0.03, step=0.001),
        Scale(3, 800, True, 1, True),
    ],
)
def test_values_stay_in_range_and_map_back(scale):
    values = [scale.value_at(step / 200) for step in range(201)]
    assert (values[0], values[-1]) == pytest.approx((scale.low, scale.high))
    assert values == sorted(values)
    assert [scale.value_at(scale.unit_of(value)) for value in values] == values
    assert len(set(values)) > 30
