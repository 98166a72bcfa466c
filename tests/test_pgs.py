from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from architectures import export
from helpers import (
    NETWORK,
    QUICK,
    SHOGI,
    answer,
    game_jobs,
    player,
    random_line,
    run_jobs,
    searcher,
)
from test_networks import needs_gpu

from explore import api
from explore.errors import InputError
from explore.jit import mix, uniform
from explore.networks import trunks
from explore.networks.files import NetworkFile
from explore.networks.graph.trainable import Trainable
from explore.networks.loading import read_graph
from explore.search.request import Adaptation, CompiledPlayer, Question


class PlainPgs:
    """The paper's algorithm, one position at a time, with autograd on the network's own weights."""

    def __init__(self, settings, file=NETWORK):
        self.settings = settings
        self.frozen, self.model = (
            Trainable(read_graph(file), torch.device("cpu")).eval() for _ in "ab"
        )
        self.weights = list(self.model.parameters())
        if settings.algorithm == "pgs":
            self.weights = [
                x for x in self.weights if x.numel() == 2187 or x.shape[:1] == (27,) != x.shape
            ]
        self.start = [x.detach().clone() for x in self.weights]

    def evaluate(self, model, position):
        planes, scalars = np.zeros((1, 9, 9, 62), np.uint8), np.zeros((1, 57), np.uint8)
        encoder = SHOGI.encoder(planes, scalars)
        encoder.encode(position, 0)
        logits, value = model(torch.from_numpy(planes), torch.from_numpy(scalars))
        moves = list(position.legal_moves())
        labels = encoder.labels[position.turn, np.array(moves) & 0x7FFF].tolist()
        logs = (logits[0, labels] / self.settings.policy_temperature).log_softmax(0)
        return moves, logs, value.sigmoid().item()

    def search(self, line, seed):
        settings, position = self.settings, SHOGI.position(line)
        root_moves, logs, root_value = self.evaluate(self.frozen, position)
        priors, values = logs.exp().detach().numpy(), {}
        visits, totals, root_total, gain = (
            np.zeros(len(priors)),
            np.zeros(len(priors)),
            root_value,
            0,
        )
        passes = defaultdict(lambda: 1)
        interval = settings.update_interval if settings.algorithm == "pgs_unfrozen" else 1
        for done in range(settings.simulations):
            c = settings.c_init + np.log((done + settings.c_base + 1) / settings.c_base)
            means = np.where(visits, totals / np.maximum(visits, 1), root_total / (done + 1))
            first = (means + c * priors * max(done, 1) ** 0.5 / (1 + visits)).argmax()
            path, chosen = (root_moves[first],), []
            position.push(path[0])
            while path in values:
                moves, logs, _ = self.evaluate(self.model, position)
                draw = uniform(mix(seed, position.key()), passes[path])
                pick = int(logs.exp().detach().double().cumsum(0).numpy().searchsorted(draw))
                passes[path] += 1
                chosen.append((logs[pick], values[path]))
                path += (moves[pick],)
                position.push(moves[pick])
            outcome = values[path] = self.evaluate(self.frozen, position)[2]
            for _ in path:
                position.pop()
            for log_chance, value in reversed(chosen):
                gain = gain + (1 - 2 * outcome) * log_chance
                outcome = (1 - settings.td_lambda) * value + settings.td_lambda * (1 - outcome)
            visits[first] += 1
            totals[first] += 1 - outcome
            root_total += (1 - settings.td_lambda) * root_value + settings.td_lambda * (1 - outcome)
            if torch.is_tensor(gain) and (
                (done + 1) % interval == 0 or done + 1 == settings.simulations
            ):
                gradients, gain = torch.autograd.grad(gain, self.weights, allow_unused=True), 0
                for weight, gradient in zip(self.weights, gradients, strict=True):
                    weight.data += 0 if gradient is None else settings.learning_rate * gradient
        return visits

    def changes(self):
        return [
            (x.detach() - start).flatten()
            for x, start in zip(self.weights, self.start, strict=True)
        ]


def with_last_step(path, operator, *constants):
    model = onnx.load(path)
    (last,) = (node for node in model.graph.node if "output_policy" in node.output)
    last.output[0] = "logits"
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, "added") for x in constants)
    inputs = ["logits", *["added"] * len(constants)]
    model.graph.node.append(onnx.helper.make_node(operator, inputs, ["output_policy"]))
    onnx.save(model, "changed.onnx")
    return NetworkFile.find(str(Path("changed.onnx").absolute()))


def think(who, line, seed, adaptation, using):
    question = Question(SHOGI.position(line), CompiledPlayer(who), 0, 320, seed, True, adaptation)
    return answer(question, using)


@pytest.mark.parametrize(
    ("td_lambda", "temperature", "kind"), [(1, 1, None), (0.6, 1.5, None), (1, 0.2, "se")]
)
def test_the_heads_closed_form_update_is_autograds(td_lambda, temperature, kind):
    file = (
        with_last_step(export("model.onnx", kind), "Add", np.zeros(2187, "f4")) if kind else NETWORK
    )
    who = player(
        algorithm="pgs",
        simulations=60,
        learning_rate=0.02,
        mate_depth=0,
        c_init=0.5,
        td_lambda=td_lambda,
        policy_temperature=temperature,
    )
    who, plain, adaptation = replace(who, network=file), PlainPgs(who.search, file), Adaptation()
    using = searcher(width=1)
    for seed, line in enumerate([random_line(4, 9), random_line(4, 10)]):  # the head carries over
        assert (
            think(who, line, seed, adaptation, using).visits.tolist()
            == plain.search(line, seed).tolist()
        )
    wanted = torch.cat(sorted(plain.changes(), key=len))
    assert wanted.abs().max() > 2e-4
    np.testing.assert_allclose(adaptation.head, wanted, atol=1e-5, rtol=0)


@pytest.mark.parametrize("interval", [1, 8])
def test_the_unfrozen_search_is_the_plain_one(interval):
    who = player(
        algorithm="pgs_unfrozen",
        simulations=36,
        learning_rate=0.001,
        mate_depth=0,
        c_init=0.5,
        td_lambda=0.8,
        update_interval=interval,
    )
    plain, adaptation, line = PlainPgs(who.search), Adaptation(), random_line(4, 9)
    assert (
        think(who, line, 0, adaptation, searcher(width=1)).visits.tolist()
        == plain.search(line, 0).tolist()
    )
    assert sum(change.abs().max() > 1e-5 for change in plain.changes()) > 10
    for found, wanted in zip(adaptation.model.parameters(), plain.weights, strict=True):
        np.testing.assert_allclose(found.detach(), wanted.detach(), atol=1e-5, rtol=0)


def test_the_head_learns_the_same_in_bf16():
    who, heads = player(algorithm="pgs", simulations=6, c_init=0.01, fpu_reduction_root=1.0), []
    for precision in ("fp32", "bf16"):
        think(who, random_line(4, 9), 0, adaptation := Adaptation(), searcher(precision=precision))
        heads.append(adaptation.head)
    assert np.linalg.norm(heads[0] - heads[1]) < 0.2 * np.linalg.norm(heads[0])


def exploring(**search):
    return player({"kind": "dirichlet"}, {"start": 1.0, "plies": 6}, simulations=24, **search)


def games(black, white, count=6, using=None, plies=24):
    return run_jobs(game_jobs(black, white, count, plies), using)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=needs_gpu)])
def test_pgs_at_a_rate_of_0_plays_exactly_the_games_of_mcs(device):
    mcs, still, moving = (
        games(who, who, using=searcher(device=device))
        for who in (
            exploring(algorithm="mcs"),
            exploring(algorithm="pgs", learning_rate=0.0),
            exploring(algorithm="pgs", learning_rate=0.1),
        )
    )
    assert mcs == still != moving


@pytest.mark.parametrize("algorithm", ["pgs", "pgs_unfrozen"])
def test_adaptation_reaches_no_other_game_no_opponent_and_no_cache(algorithm):
    who = exploring(algorithm=algorithm, learning_rate=0.01, update_interval=8)
    shared, jobs = searcher(width=3), game_jobs(who, who, 5, 6)
    together = run_jobs(jobs, shared)
    assert together == [run_jobs([job], searcher(width=1))[0] for job in jobs]
    assert games(player(), player(), 5, shared, 6) == games(player(), player(), 5, plies=6)
    for job, played in zip(jobs, together, strict=True):
        # White's first search is that of a player that has learned nothing from Black's.
        position = SHOGI.position(job.opening.then(played.moves[0]))
        question = Question(
            position, CompiledPlayer(who), 1, 5, mix(job.seed, 2), game_seed=job.seed
        )
        alone = answer(question, searcher(width=1))
        assert played.values[1] == round(alone.value, 4)


def test_forgetting_trunks_changes_no_game(monkeypatch):
    who = exploring(algorithm="pgs", learning_rate=0.03)
    roomy, small = searcher(), searcher()
    wanted = games(who, who, 16, roomy, 8)
    monkeypatch.setattr(trunks, "MAX_BYTES", 1)
    monkeypatch.setattr(trunks, "MIN_ROWS", 128)
    assert games(who, who, 16, small, 8) == wanted
    assert small.evaluations > roomy.evaluations


@pytest.mark.parametrize("algorithm", ["pgs", "pgs_unfrozen"])
def test_a_rate_that_diverges_still_plays_whole_games(algorithm):
    who = player(
        algorithm=algorithm, learning_rate=1000.0, policy_temperature=0.01, update_interval=4
    )
    for played in games(who, player(), 2, plies=12):
        assert len(played.moves) == 12 and all(0 <= value <= 1 for value in played.values)


def test_pgs_is_the_expert_on_hex():
    result = api.train(
        *("hex", *QUICK, "board_size=5", "expert.search=pgs", "iterations=2"),
        *("model.channels=40", "selfplay.games=8", "rating.games=0", "rating.final_games=2"),
    )
    assert [row["selfplay"]["games"] for row in result["iterations"]] == [8, 8]


def test_a_head_that_pgs_cannot_adapt_is_refused():
    with_last_step(NETWORK.path, "Tanh")
    with pytest.raises(InputError, match="pgs needs a policy head that is one 1×1 convolution"):
        api.match("pgs", "mcs", "all.network=changed.onnx", workers=1)
