"""How many workers a run gets, and how a worker keeps its device busy."""

import contextlib
from types import SimpleNamespace

import pytest
from helpers import NETWORK, SHOGI, game_jobs, player, run_jobs, searcher

from explore.commands.race import Race
from explore.networks.evaluator import Evaluator
from explore.workers import local, membership, worker
from explore.workers.messages import GpuCapacity
from explore.workers.pool import Pool
from explore.workers.settings import RunSettings

NETWORKS, MIXED = [player(), player()], [player(), player(algorithm="usi")]
LARGE_NETWORK, SMALL_NETWORK = GpuCapacity(15_000, 40, 0.005), GpuCapacity(400_000, 40, 0.0001)
FINDS_A_GPU = """
import pickle, sys
from explore.workers import messages
while message := pickle.load(sys.stdin.buffer):
    found = messages.Findings(["cuda:0"], "fp16", gpu=messages.GpuCapacity({}, 40, 0.0001))
    ready = isinstance(message, messages.Setup)
    messages.send(sys.stdout.buffer, messages.Ready(512, 1) if ready else found)
"""


def on_machine(monkeypatch, cores, gigabytes):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=gigabytes << 30))


@pytest.mark.parametrize(
    ("players", "pairs", "gpus", "gpu", "gigabytes", "expected"),
    [
        (NETWORKS, 1000, 0, None, 256, 32),
        (NETWORKS, 1000, 0, None, 6, 6),
        (NETWORKS, 1000, 0, None, 0, 1),
        (NETWORKS, 3, 0, None, 256, 3),
        (NETWORKS, 1000, 1, LARGE_NETWORK, 256, 2),
        (NETWORKS, 1000, 4, LARGE_NETWORK, 256, 8),
        (NETWORKS, 1000, 1, SMALL_NETWORK, 256, 26),
        (NETWORKS, 1000, 1, SMALL_NETWORK, 20, 8),
        (NETWORKS, 50, 1, SMALL_NETWORK, 256, 6),
        (NETWORKS, 200, 1, GpuCapacity(280_000, 40, 0.00057), 256, 5),
        (NETWORKS, 1000, 1, GpuCapacity(400_000, 5, 0.0001), 256, 5),
        (MIXED, 50, 1, LARGE_NETWORK, 256, 32),
        (MIXED, 50, 1, GpuCapacity(15_000, 5, 0.005), 256, 5),
    ],
)
def test_the_number_of_workers(monkeypatch, players, pairs, gpus, gpu, gigabytes, expected):
    on_machine(monkeypatch, 32, gigabytes)
    assert membership.workers_for(players, pairs, gpus, gpu) == expected


def test_each_training_run_of_a_race_gets_a_worker_on_a_gpu(monkeypatch):
    on_machine(monkeypatch, 32, 256)
    race = Race("hex", "hex", [])
    demand = race.players, race.most_pairs, 1, SMALL_NETWORK, race.games_in_tasks
    assert membership.workers_for(*demand) == 3 * race.plan.race.seeds


@pytest.mark.parametrize(("rate", "expected"), [(1000, 2), (100_000, 7)])
def test_the_pool_shrinks_or_grows_once_the_gpu_is_measured(monkeypatch, rate, expected):
    on_machine(monkeypatch, 32, 256)
    monkeypatch.setattr(local, "WORKER", ("-c", FINDS_A_GPU.format(rate)))
    said = []
    with contextlib.closing(Pool(RunSettings(), 1000, said.append)) as pool:
        pool.prepare(NETWORKS)
        assert (pool.workers, said) == (expected, [])


def test_players_without_a_network_leave_the_gpu_alone():
    without = [player(algorithm="usi"), player(algorithm="alphabeta")]
    assert RunSettings().device_for(without) == "cpu"
    assert RunSettings().device_for(MIXED) == "auto"
    assert RunSettings(device="cuda").device_for(without) == "cuda"


def test_a_few_games_search_while_another_lanes_batch_runs(monkeypatch):
    running, overlaps = set(), []
    launch, collect = Evaluator.launch, Evaluator.collect

    def counted_launch(self, count):
        overlaps.append(bool(running))
        running.add(self)
        launch(self, count)

    monkeypatch.setattr(Evaluator, "launch", counted_launch)
    monkeypatch.setattr(Evaluator, "collect", lambda self: running.remove(self) or collect(self))
    run_jobs(game_jobs(player(), player(), 16, max_plies=3), searcher(lanes=2, width=256))
    assert sum(overlaps) > 0.8 * len(overlaps)


def test_a_gpu_is_measured_with_the_runs_networks(monkeypatch):
    monkeypatch.setattr("torch.cuda.memory_reserved", lambda device: 80 << 20)
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda device: (7500 << 20, 8000 << 20))
    rate, fitting, least = worker._measure_gpu({NETWORK}, SHOGI, "cpu", "fp32")
    assert rate > 100
    assert 0 < least < worker.GPU_LANE_WIDTH / rate
    assert fitting == 7
