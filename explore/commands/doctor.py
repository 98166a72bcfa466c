"""`explore doctor`: what a bug report needs to know of an installation. It names no path."""

import contextlib
import os
import platform
import re
import time
from dataclasses import dataclass
from importlib import metadata

import psutil
import torch

from explore.config.overrides import Overrides
from explore.config.runs import one_player
from explore.errors import InputError, RunError
from explore.games.protocol import Game, Line
from explore.networks import nvidia
from explore.networks.device import keep_freed_memory, resolve
from explore.networks.evaluator import make_evaluator
from explore.networks.files import NetworkFile
from explore.networks.graph.runner import Network
from explore.networks.loading import checked, choose_hardware
from explore.networks.rounding import rounding_errors
from explore.search.player import Player
from explore.search.searcher import GPU_LANE_WIDTH
from explore.search.settings import SearchSettings
from explore.version import code_version
from explore.workers.jobs import GameJob
from explore.workers.pool import Pool
from explore.workers.settings import RunSettings

SECONDS = 0.5  # that each precision is timed for
CPU_BATCH = 32
# Only whether they are set is told, since their values may be secret.
VARIABLES = ("CUDA_VISIBLE_DEVICES", "MLFLOW_TRACKING_URI", "ONEDNN_MAX_CPU_ISA", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class PrecisionCheck:
    device: str
    precision: str
    is_auto: bool  # `precision=auto` takes it on this device
    problem: str
    positions_a_second: float | None = None
    policy_kl: float | None = None
    value_gap: float | None = None


@dataclass(frozen=True)
class Diagnosis:
    versions: dict[str, str]
    system: dict[str, str]
    devices: dict[str, str]
    network: str
    precisions: list[PrecisionCheck]
    problems: list[str]


def diagnose(name: str, overrides: Overrides) -> Diagnosis:
    player, run, _ = one_player("greedy", [{"network": name}, *overrides], ("game", "board_size"))
    torch.set_num_threads(1)  # as in a worker
    keep_freed_memory()
    devices = {"cpu": f"{psutil.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}"}
    problems, usable = [*filter(None, [nvidia.why_unused()])], ["cpu"]
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        devices[device := f"cuda:{index}"] = torch.cuda.get_device_name(index)
        if fault := nvidia.fault_of(device):
            problems.append(f"{device} cannot be used: {fault}")
        else:
            usable.append(device)
    checks = [x for device in usable for x in _precisions(player.network, run.rules, device)]
    problems += _search_problems(run)
    return Diagnosis(_versions(), _system(), devices, player.network.path.name, checks, problems)


def _versions() -> dict[str, str]:
    required = (x for x in metadata.requires("explore") or () if "extra ==" not in x)
    names = (re.split(r"[^\w-]", requirement)[0] for requirement in required)
    own = "{version} ({sha256:.8})".format(**code_version())
    versions = {"explore": own, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in names}
    return versions | {"torch": torch.__version__, "CUDA": torch.version.cuda or "none"}


def _system() -> dict[str, str]:
    return {
        "platform": platform.platform(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "variables set": ", ".join(name for name in VARIABLES if name in os.environ) or "none",
    }


def _precisions(file: NetworkFile, game: Game, device: str) -> list[PrecisionCheck]:
    """Those that are of use there: bf16 is slow on a CPU without its instructions."""
    exact, _ = checked(file, game, device, "fp32")
    automatic, checks = choose_hardware([file], game, device, "auto")[1], []
    last = "int8" if device == "cpu" else "bf16"
    for precision in dict.fromkeys(["fp32", resolve(device, "auto")[1], last]):
        facts = device, precision, precision == automatic
        try:
            resolve(device, precision)
            network, fault = checked(file, game, device, precision)
        except InputError as error:
            checks.append(PrecisionCheck(*facts, str(error).replace(str(file.path), "the network")))
            continue
        if fault:
            checks.append(PrecisionCheck(*facts, fault))
        else:
            figures = _speed(network), *rounding_errors(game, exact, network)
            checks.append(PrecisionCheck(*facts, "", *figures))
    return checks


def _speed(network: Network) -> float:
    """In positions a second."""
    rows = CPU_BATCH if network.device.type == "cpu" else GPU_LANE_WIDTH
    evaluator, times = make_evaluator(network, rows), list[float]()
    while len(times) < 2 or sum(times[1:]) < SECONDS:
        started = time.perf_counter()
        evaluator.launch(rows)
        evaluator.collect()
        times.append(time.perf_counter() - started)
    return rows / min(times)


def _search_problems(run: RunSettings) -> list[str]:
    """A worker starts, compiles the search, and plays two moves."""
    network = NetworkFile.find("default", game=run.game)
    player = Player("doctor", network, SearchSettings(simulations=2))
    with contextlib.closing(Pool(run, 1, lambda _: None)) as pool:
        try:
            pool.prepare([player])
            pool.gather([GameJob(Line(run.rules.start), (player, player), 0, 2, 0)])
        except (InputError, RunError) as error:
            return [f"A worker cannot play: {str(error).splitlines()[-1]}"]
    return []
