import json
import math
import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from architectures import export
from helpers import NETWORK, QUICK, SHOGI, mlflow_client, network, records, write
from test_networks import assert_matches_onnxruntime, needs_gpu, outputs

from explore import api
from explore.arena.observer import Observer
from explore.commands.export import export_onnx
from explore.config.locations import descriptions
from explore.errors import InputError, RunError
from explore.games.hex.rules import Hex
from explore.learning.data.samples import Batch
from explore.learning.recipe import RECIPES, plan_recipe
from explore.learning.settings import TrainSettings
from explore.learning.trainer import Trainer
from explore.networks.files import BUNDLED, NetworkFile
from explore.networks.formats.native import write_native
from explore.networks.graph.resnet import new_resnet
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import load_network, read_graph
from explore.rating.elo import Rating
from explore.rating.ladder import Ladder

TINY_HEX = (
    *("hex", *QUICK, "board_size=5", "model.blocks=1", "model.channels=8"),
    *("selfplay.games=16", "rating.games=4", "rating.final_games=4", "train.schedule=constant"),
)


def file_at(path):
    return NetworkFile.find(str(Path(path).absolute()))


def trained_a_little(graph, planes, scalars):
    model = Trainable(graph, torch.device("cpu"))
    optimizer = torch.optim.SGD(model.parameters(), 0.02)
    for _ in range(3):
        optimizer.zero_grad()
        sum((x - 1).square().mean() for x in model(planes, scalars)).backward()
        optimizer.step()
    return model.eval()


@pytest.mark.parametrize("kind", ["new", "reference", "se", "transformer"])
def test_training_play_and_the_onnx_export_compute_the_same(kind):
    if kind == "new":
        graph = new_resnet(SHOGI.shape, 2, 16, 0)
    else:
        graph = read_graph(NETWORK if kind == "reference" else file_at(export("start.onnx", kind)))
    evaluator, _, _ = outputs(NETWORK, 20)
    inputs = [torch.from_numpy(x[:20]) for x in (evaluator.planes, evaluator.scalars)]
    model = trained_a_little(graph, *inputs)
    assert all(x.grad is not None for x in model.parameters())
    wanted_logits, wanted_values = (x.detach() for x in model(*inputs))
    assert not torch.allclose(
        wanted_logits, Trainable(graph, torch.device("cpu")).eval()(*inputs)[0]
    )

    write_native(model.graph(), Path("model.safetensors"))
    _, logits, values = outputs(file_at("model.safetensors"), 20)
    np.testing.assert_allclose(logits, wanted_logits, atol=1e-3)
    np.testing.assert_allclose(values, wanted_values.sigmoid(), atol=1e-4)
    exported = file_at(export_onnx("model.safetensors", Path("out.onnx"), []))
    assert_matches_onnxruntime(exported, "cpu")
    np.testing.assert_allclose(outputs(exported, 20)[1], logits, atol=1e-4)
    session = onnxruntime.InferenceSession("out.onnx")
    assert {x.name: x.shape for x in [*session.get_inputs(), *session.get_outputs()]} == {
        "input1": ["batch_size", 62, 9, 9],
        "input2": ["batch_size", 57, 9, 9],
        "output_policy": ["batch_size", 2187],
        "output_value": ["batch_size", 1],
    }


def test_a_hex_export_plays_every_size_and_no_other_game():
    exported = file_at(export_onnx("default", Path("hex.onnx"), ["game=hex"]))
    planes = torch.randint(2, (16, 11, 11, 8), dtype=torch.uint8)
    found = load_network(exported, Hex(11), "cpu", "fp32")(planes, planes[:, 0, 0, :0])
    feed = {"input1": planes.permute(0, 3, 1, 2).float().numpy()}
    logits, values = onnxruntime.InferenceSession("hex.onnx").run(None, feed)
    np.testing.assert_allclose(found[0], logits, atol=1e-3)
    np.testing.assert_allclose(found[1], values[:, 0], atol=1e-4)
    with pytest.raises(InputError, match="dlshogi's format takes 62"):
        network(exported)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_expert_iteration_learns_small_hex_from_random_weights(device):
    result = api.train(
        *("hex", "board_size=5", "model.blocks=2", "model.channels=16", "iterations=3"),
        *("selfplay.games=256", "all.search.simulations=12", "train.batch_size=64"),
        *("rating.games=16", "rating.final_games=64", f"device={device}"),
    )
    assert result["elo_low"] > 100
    client, rows = mlflow_client(), result["iterations"]
    for name, wanted in (
        ("curve.elo", [row["elo"] for row in rows]),
        ("training.policy_loss", [row["training"]["policy_loss"] for row in rows]),
    ):
        history = client.get_metric_history(result["run_id"], name)
        assert [(point.step, point.value) for point in history] == list(enumerate(wanted, 1))
    artifacts = {item.path for item in client.list_artifacts(result["run_id"])}
    assert artifacts >= {"network.safetensors", "network.onnx", "report.html", "games.jsonl"}
    assert len(records(result)) == 3 * 16 + 64
    json.dumps(result, allow_nan=False)


class StopsAt(Observer):
    def __init__(self, title):
        self.title, self.current = title, ""

    def stage(self, title, *args, **keys):
        self.current = title

    def advance(self, count, standing=""):
        if self.current == self.title:
            raise KeyboardInterrupt


def test_a_run_that_is_stopped_or_extended_ends_with_the_same_network():
    unbroken = api.train(*TINY_HEX, iterations=3)
    weights, games = Path(unbroken["network"]).read_bytes(), records(unbroken)
    api.train(*TINY_HEX, iterations=1, fresh=True)
    for title in ("Iteration 2 of 3: self-play", "Iteration 3 of 3: training"):
        with pytest.raises(KeyboardInterrupt):
            api.train(*TINY_HEX, iterations=3, observer=StopsAt(title))
    for name in ("networks", "selfplay"):  # the journal alone is enough
        shutil.rmtree(Path(unbroken["network"]).with_name(name))
    resumed = api.train(*TINY_HEX, iterations=3)
    assert (Path(resumed["network"]).read_bytes(), records(resumed)) == (weights, games)
    history = mlflow_client().get_metric_history(resumed["run_id"], "iteration")
    assert [point.step for point in history] == [1, 2, 3]


def test_a_users_network_is_tuned_on_files_and_rated_against_an_opponent():
    api.selfplay("alphazero", *QUICK, out="棋譜 [1]/a.hcpe3", games=4, max_plies=64)
    write(
        "棋譜 [1]/tune.yaml",
        "start: reference\ndata: ['*.hcpe3']\nselfplay: {games: 0}\nopponent: alphazero\n"
        "iterations: 2\ntrain: {epochs: 8, batch_size: 32, mirror: 0, learning_rate: 0.001}",
    )
    result = api.train(
        "棋譜 [1]/tune.yaml",
        *QUICK,
        "rating.games=0",
        "rating.final_games=2",
        max_plies=9,
    )
    first, second = (row["training"]["policy_loss"] for row in result["iterations"])
    assert second < first - 0.1
    assert (result["opponent"], result["games"]) == ("alphazero", 2)


def test_the_ladder_adds_gains_and_errors_only_over_its_rungs():
    ladder = Ladder()
    assert astuple(ladder.add(1, Rating(100, 70, 140, 1)))[:3] == (100, 70, 140)
    ladder.add(2, Rating(300, 270, None, 1))
    assert ladder.anchor == 2
    found = astuple(ladder.add(3, Rating(50, 10, 90, 1)))[:3]
    assert found == (350, 350 - math.hypot(30, 40), None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["supervised"], "it needs data=FILE"),
        (["supervised", "data=none*.hcpe"], "data: there is no hcpe or hcpe3 file at"),
        (["supervised", "data=[bad.hcpe, notes.txt]"], "notes.txt must end in .hcpe or .hcpe3"),
        (["supervised", "data=bad.hcpe", "workers=1"], "bad.hcpe: position 1: it is incomplete"),
        (["supervised", "data=bad.hcpe", "window=3"], "window: it would have no effect"),
        (["hex", "start=default", "model.blocks=9"], "model.blocks: it would have no effect"),
        (["expert-iteration", "expert.network=notes.txt"], "To begin from that one, use start="),
        (["expert-iteration", "start=fixed.onnx", "workers=1"], "has a fixed batch size"),
        (["hex", "train.lerning_rate=1"], "Did you mean train.learning_rate"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(words, message):
    write("bad.hcpe", "short"), write("notes.txt", "")
    if "start=fixed.onnx" in words:
        export("fixed.onnx", fixed_batch=4)
    with pytest.raises(InputError, match=message):
        api.train(*words)
    assert not Path("explore-runs").exists()


def test_every_shipped_recipe_is_valid():
    write("teacher.hcpe3", "")
    for name, description in descriptions(RECIPES).items():
        words = [] if name.endswith("leaf") else ["data=teacher.hcpe3"]
        assert description and plan_recipe(name, words).name == name


def test_a_batch_that_does_not_fit_in_memory_gives_the_same_gradient_in_pieces():
    rng = np.random.default_rng(0)
    batch = Batch(
        rng.integers(2, size=(50, 9, 9, 62), dtype=np.uint8),
        rng.integers(2, size=(50, 57), dtype=np.uint8),
        rng.integers(2187, size=(50, 5)),
        rng.dirichlet(np.ones(5), 50).astype(np.float32),
        rng.random(50, np.float32),
    )

    def outcome(room):
        def check(_model, inputs):
            if len(inputs[0]) > room:
                raise torch.OutOfMemoryError("CUDA out of memory")

        # Its batch norms are folded in, so no position's output depends on the others.
        trainer = Trainer(SHOGI, read_graph(NETWORK), TrainSettings(), "cpu", "fp32")
        trainer.model.register_forward_pre_hook(check)
        figures = trainer.step(batch, 0)
        return [figures, *(x.grad for x in trainer.model.parameters()), trainer.test([batch])]

    torch.testing.assert_close(outcome(13), outcome(50), atol=1e-4, rtol=1e-3)
    with pytest.raises(RunError, match="not enough memory"):
        outcome(0)


def test_the_bundled_networks_are_small_and_the_default_beats_the_reference():
    assert max(path.stat().st_size for path in BUNDLED.values()) < 2_000_000
    result = api.match("greedy", "greedy", "b.network=reference", *QUICK, games=60)
    assert result["elo_low"] > 100


def test_a_recipes_useless_key_is_refused_unless_the_command_line_made_it_so():
    write("r.yaml", "expert: {search: {algorithm: gumbel, c_scale: 0.5}}")
    assert plan_recipe("r.yaml", ["expert.search.algorithm=pgs"]).expert.search.algorithm == "pgs"
    write("r.yaml", "expert: {search: {c_scale: 0.5}}")
    with pytest.raises(InputError, match=r"r.yaml:1: expert.search.c_scale: it would have no"):
        plan_recipe("r.yaml", ["all.search.simulations=8"])
