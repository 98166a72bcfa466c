"""What Hydra's users type from habit."""

import shutil
import time
from pathlib import Path

import hydra
import pytest
from helpers import NETWORK, write
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from explore.commands.match import Match
from explore.config.overrides import multirun
from explore.config.players import player_yaml
from explore.config.runs import one_player
from explore.errors import InputError
from explore.learning.recipe import plan_recipe
from explore.tuning.parameters import Choice, Scale
from explore.tuning.planning import plan_sweep


def load(text, *overrides):
    return Match(write("a.yaml", text), "greedy", overrides).a


def sweep(text, *overrides):
    return plan_sweep(write("mine.yaml", text), overrides)


def recipe(text, *overrides):
    return plan_recipe(write("mine.yaml", text), overrides)


def test_a_sweep_extends_another():
    plan = sweep(
        "defaults: [temperature, _self_]\ntrials: 8\nparams:\n"
        "  noise.epsilon: [0.1, 0.2]\n  temperature: {start: 'interval(1, 2)', plies: null}"
    )
    assert (plan.name, plan.sweep.trials, plan.sweep.games) == ("mine", 8, 64)
    assert list(plan.parameters.items()) == [
        ("temperature.start", Scale(1, 2)),
        ("temperature.value_cutoff", Scale(0.01, 1, log=True)),
        ("noise.epsilon", Choice((0.1, 0.2))),
    ]
    assert sweep("defaults: [_self_, temperature]\ntrials: 8").sweep.trials == 12


def test_a_sweep_extends_the_one_that_it_shadows():
    write("sweeps/noise.yaml", "defaults: [noise]\ntrials: 3")
    plan = plan_sweep("noise", [])
    assert (plan.sweep.trials, len(plan.parameters)) == (3, 2)


@pytest.mark.parametrize(
    "item", ["override baseline: katago", "baseline.noise: katago", "noise@baseline.noise: katago"]
)
def test_a_sweeps_defaults_choose_its_players_presets(item):
    write("base.yaml", "defaults: [temperature, {baseline: dlshogi}]")
    assert plan_sweep("base.yaml", []).baseline.noise.kind == "dlshogi"
    assert sweep(f"defaults: [base, {{{item}}}]").baseline.noise.kind == "shaped"


@pytest.mark.parametrize("item", ["hex", "{train: hex}"])
def test_a_recipe_extends_another(item):
    plan = recipe(f"defaults: [{item}]\nmodel: {{blocks: 1}}\nexpert.noise: katago")
    model = plan.learning.settings().model
    assert (plan.run.board_size, model.blocks, model.channels) == (7, 1, 32)
    assert (plan.expert.noise.kind, plan.expert.temperature.plies) == ("shaped", 10)


def test_a_file_may_turn_off_what_it_inherits_but_not_what_it_sets():
    assert sweep("defaults: [learning]\ngoal: strength").recipe is None
    assert recipe("defaults: [hex]\nexpert: {search: gumbel}").expert.search.algorithm == "gumbel"
    with pytest.raises(InputError, match=r"mine.yaml:3: train.epochs: it would have no effect"):
        sweep("defaults: [learning]\ngoal: strength\ntrain.epochs: 3")


def test_a_path_stays_relative_to_the_file_that_wrote_it():
    write("shared/base.yaml", "defaults: [hex]\ndata: [games.hcpe3]\nopenings: list.txt")
    write("shared/list.txt", "a1\nb2")
    data = Path(write("shared/games.hcpe3", "")).absolute()
    plan = recipe("defaults: [shared/base]\nselfplay.openings: ${openings}")
    assert (plan.data, len(plan.learning.openings.lines)) == ((data,), 2)


def test_interpolations_see_later_overrides():
    text = (
        "name: c${search.c_init} at ${seed}\nsearch:\n  c_init: 2\n"
        "  c_init_root: ${.c_init}\n  fpu_reduction: ${..search.c_init_root}"
    )
    for words, value, name in [([], 2, "c2 at 0"), (["a.search.c_init=3", "seed=7"], 3, "c3 at 7")]:
        found = load(text, *words)
        assert (found.search.c_init_root, found.search.fpu_reduction) == (value, value)
        assert found.name == name


def test_interpolations_on_the_command_line():
    words = ["b.search.c_init=${a.search.c_init}", "all.name=${noise.kind}", "seed=${games}"]
    plan = Match("dlshogi", "greedy", words)
    assert (plan.b.search.c_init, plan.run.seed) == (1.49, 400)
    assert (plan.a.name, plan.b.name) == ("dlshogi", "none")


def test_an_interpolation_of_an_unset_key_gives_its_default():
    assert load("search.c_init_root: ${search.c_init}").search.c_init_root == 1.44
    assert load("search.c_init_root: ${search.c_base_root}").search.c_init_root is None
    assert load("noise.epsilon: 0.1\nname: ${noise.kind}").name == "dirichlet"
    plan = plan_recipe("tdleaf", ["student.name=${train.td_lambda} ${opponent.name}"])
    assert plan.learning.student.name == "0.7 alphabeta"


def test_interpolations_in_a_sweep():
    plan = sweep(
        "games: 8\nconfirm_games: ${games}\nparams:\n"
        "  search.c_init: interval(1, ${baseline.search.c_init})",
        "games=12",
    )
    assert (plan.sweep.confirm_games, plan.parameters) == (12, {"search.c_init": Scale(1, 1.44)})
    assert plan.fingerprint() == {}


def test_a_long_sweep_does_not_use_up_the_limit_on_interpolations():
    plan = plan_sweep("noise", ["confirm_games=${games}", "baseline.name=${confirm_games}"])
    assert {sample.name for _ in range(6) for sample in plan.samples()} == {"64"}


@pytest.mark.parametrize("target", ["search.c_init", "baseline.search.c_init", ".c_init"])
def test_a_trial_follows_a_swept_key(target):
    plan = plan_sweep("puct", [f"baseline.search.c_init_root=${{{target}}}"])
    assert plan.baseline.search.c_init_root == 1.44
    assert plan.candidate("", {"search.c_init": 3.0}).search.c_init_root == 3
    fixed = plan_sweep("puct", ["baseline.search.c_init_root=1.44"])
    assert plan.fingerprint() != fixed.fingerprint()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: ${name}", r"a.yaml:1: name: \${name} refers to itself"),
        ("search:\n  c_init: ${.c_base}\n  c_base: ${.c_init}", "a.yaml:2: .*refers to itself"),
        ("\nname: ${search.c_int}", "a.yaml:2: name: .*Did you mean search.c_init"),
        ("name: ${search}", "is not a key"),
        ("name: ${a", r"a.yaml:1: name: .*malformed.*Write \\\${"),
        ("name: " + "${" * 900 + "x" + "}" * 900, "a.yaml:1: name: .*nests too deep"),
        ("name: " + "${seed}" * 100_000, "a.yaml:1: name: .*10,000 characters"),
        ("noise.epsilon: ${search.c_init}", "a.yaml:1: noise.epsilon: 1.44 is outside 0 to 1"),
        (
            "engine.options:\n  k0: x\n"
            + "".join(f"  k{n + 1}: {f'${{.k{n}}}' * 9}\n" for n in range(30)),
            r"a.yaml:\d+: engine.options.k\d+: .*10,000 characters",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_bad_interpolations_are_refused_quickly(text, message):
    start = time.process_time()
    with pytest.raises(InputError, match=message):
        load(text)
    assert time.process_time() - start < 10


def test_no_resolver_runs_and_a_callers_hydra_is_left_as_it_was():
    calls = []
    write("base.yaml", "name: ${spy:1}")
    with hydra.initialize(config_path=None, version_base="1.2"):
        stored = ConfigStore.instance().list("")
        for name in ("spy", "now"):
            OmegaConf.register_new_resolver(name, calls.append, replace=True)
        for text in ("${oc.env:HOME}", "${spy:1}", "${search.${spy:1}}", "${${game}:1}"):
            with pytest.raises(InputError, match=r"a.yaml:1: name: \S+ is a resolver"):
                load(f"name: {text}")
        with pytest.raises(InputError, match=r"base.yaml:1: name: spy is a resolver"):
            load("defaults: [base]")
        assert load("defaults: [alphazero, base]\nname: x").name == "x"
        assert calls == []
        assert hydra.compose(overrides=["+x=${now:5}"]).x is None
        assert (calls[-1], ConfigStore.instance().list("")) == (5, stored)
        assert str(hydra.version.getbase()) == "1.2"
    OmegaConf.clear_resolver("spy")


@pytest.mark.parametrize("name", ["${oc.env:HOME}", r"a\${b}\\${", "$${x}}\\"])
def test_a_written_player_loads_unchanged(name):
    shutil.copy(NETWORK.path, network := Path("${net}.onnx"))
    found = load("", {"a": {"name": name, "network": network}})
    assert found.name == name
    assert load(player_yaml(found)) == found


def test_an_escaped_interpolation_is_text():
    assert load(r"name: \${seed}").name == load("", r"a.name=\${seed}").name == "${seed}"


def test_deleting_and_adding_keys():
    words = ["~b.noise", "~all.search.c_init", "+a.search.simulations=8", "++seed=3", "games=2"]
    plan = Match("dlshogi", "alphazero", [*words, "~games"])
    assert (plan.b.noise.active, plan.b.temperature.start) == (False, 1)
    assert (plan.a.search.c_init, plan.a.search.c_base) == (1.44, 39470)
    assert (plan.a.search.simulations, plan.run.seed, plan.match.games) == (8, 3, 400)
    assert one_player("dlshogi", ["~search.c_init"])[0].search.c_init == 1.44

    plan = plan_sweep("temperature", ["~params.temperature.plies", "~trials"])
    assert list(plan.parameters) == ["temperature.start", "temperature.value_cutoff"]
    assert plan.sweep.trials == 40
    assert plan_sweep("pgs", ["~baseline.search.learning_rate"]).baseline.search.learning_rate > 0
    assert plan_recipe("hex", ["~expert.temperature.plies"]).expert.temperature.plies == 30
    assert plan_recipe("bundled-shogi-2", ["~opponent.network"]).opponent is None


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("~b.noise", "~b.noise: there is nothing to delete. It is not set"),
        ("~all.noise", "~all.noise: there is nothing to delete"),
        ("~a.nosie", "Did you mean noise"),
        ("~seed", "~seed: there is nothing to delete. It is not set"),
        ("~seed=1", "give no value"),
        ("seed=1,2,3", "add --multirun"),
        ("seed=range(3)", "add --multirun"),
        ("b.noise=katago,alphazero", "add --multirun"),
        ("seed=${search.simulations}", r"as in \${a.search.simulations}"),
    ],
)
def test_bad_words(word, message):
    with pytest.raises(InputError, match=message):
        Match("greedy", "greedy", [word])


def test_multirun_gives_every_combination():
    runs = multirun(["seed=1,2,3", "~a.noise", "b.noise=choice(katago, none)"])
    plans = [Match("alphazero", "greedy", words) for words in runs]
    assert [(plan.run.seed, plan.b.noise.kind) for plan in plans] == [
        (seed, kind) for seed in (1, 2, 3) for kind in ("shaped", "none")
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("range(1, 6, 2)", ["1", "3", "5"]),
        ("range(0, 0.9, 0.3)", ["0.0", "0.3", "0.6"]),
        ("1.10, 010,no,水匠,null", ["1.10", "010", "no", "水匠", "null"]),
        (r"C:\a.onnx,D:\b=1.onnx", [r"C:\a.onnx", r"D:\b=1.onnx"]),
        ("'水匠, (2)',${seed}", ["水匠, (2)", "${seed}"]),
        ("'a,b'", ["a,b"]),
        ("[a,b],[c]", ["[a,b]", "[c]"]),
        ("[a, b]", ["[a, b]"]),
        ("model(2).onnx", ["model(2).onnx"]),
    ],
)
def test_multirun_values(text, values):
    swept = "params.noise=choice(katago,none)"
    assert multirun([f"+k k={text}", swept]) == [[f"+k k={value}", swept] for value in values]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["seed=shuffle(range(1000000000000))"], "more than 1,000 runs"),
        (["seed=range(100)", "games=range(100)"], "more than 1,000 runs"),
        (["seed=range(3, 1)"], "no values"),
        (["seed=range(1, 3, 0)"], "no values"),
        (["seed=interval(1, 3)"], "no values"),
        (["seed=choice(1,"], "seed: cannot read"),
    ],
)
def test_bad_multiruns(words, message):
    with pytest.raises(InputError, match=message):
        multirun(words)


def test_a_sweep_chooses_among_presets():
    plan = sweep(
        "baseline: alphazero\nbaseline.search: {simulations: 8, c_init: 3}\nall.search.c_base: 9",
        "params.noise=choice(katago,alphazero,none)",
        "params.noise.epsilon=interval(0.1, 0.5)",
        "params.search=[dlshogi, gumbel]",
        "params.temperature=greedy,katago",
    )
    params = {"noise": "katago", "noise.epsilon": 0.4, "search": "dlshogi", "temperature": "greedy"}
    found = plan.candidate("", params)
    assert (found.noise.kind, found.noise.epsilon, found.temperature.start) == ("shaped", 0.4, 0)
    assert (found.search.c_init, found.search.c_base, found.search.simulations) == (1.49, 9, 8)
    assert vars(plan.described(params)) == {"params": params, "unused": []}
    assert plan.described(params | {"noise": "none"}).unused == ["noise.epsilon"]
    assert "noise" in plan.described(params | {"search": "gumbel"}).unused
    baseline = plan.described({}).params
    assert (baseline["noise"], baseline["temperature"]) == ("alphazero", None)
    assert {sample.noise.kind for sample in plan.samples()} == {"shaped", "dirichlet", "none"}


def test_a_swept_presets_file_is_part_of_the_runs_identity():
    def fingerprint(epsilon):
        write("conf/noise/own.yaml", f"epsilon: {epsilon}")
        return sweep("params.noise: [own, none]").fingerprint()

    assert fingerprint(0.1) == fingerprint(0.1) != fingerprint(0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("params.noise: choice(katgo, none)", "mine.yaml:1: params.noise: .*Did you mean katago"),
        ("params.temperature: interval(0, 1)", "name a key"),
        ("params.noise: [katago, none]\nall.search: gumbel", "params.noise: .*no effect"),
        ("defaults: [temprature]", "mine.yaml:1: defaults: .*Did you mean temperature"),
        ("defaults: [noise, {override noise: katago}]", "no such group.*noise"),
        pytest.param(f"defaults: [{'x' * 300}]", "no sweeps preset", id="a long name"),
        ("defaults: [other]", "includes itself"),
        ("defaults: [tdleaf]\ntrain.king_rate: ${train.td_lambda}", "mine.yaml:2: .*is swept"),
        ("defaults: [puct]\nbaseline.network: ${search.c_init}", "mine.yaml:2: .*cannot refer"),
    ],
)
def test_bad_sweeps(text, message):
    write("other.yaml", "defaults: [mine]")
    shutil.copy(NETWORK.path, "1.44")
    with pytest.raises(InputError, match=message):
        sweep(text)


def test_python_values():
    given = {"a": {"name": "x=${y}, z", "temperature.value_cutoff": None}, "seed": 2**62 + 1}
    plan = Match("dlshogi", "greedy", ["games=2", given, {"b.search": {"c_init": 0.1 + 0.2}}])
    assert (plan.a.name, plan.a.temperature.value_cutoff) == ("x=${y}, z", None)
    assert (plan.run.seed, plan.b.search.c_init) == (2**62 + 1, 0.1 + 0.2)

    files = [Path(write(name, "")).absolute() for name in ("a, 'b'.hcpe3", "[c].hcpe3")]
    assert list(plan_recipe("supervised", [{"data": files}]).data) == files
    params = {"temperature": {"plies": None, "value_cutoff": [None, 0.1], "start": "range(1, 3)"}}
    assert plan_sweep("temperature", [{"params": params}]).parameters == {
        "temperature.start": Scale(1, 2, step=1),
        "temperature.value_cutoff": Choice((None, 0.1)),
    }
