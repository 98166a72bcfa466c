import contextlib
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch
from architectures import export
from helpers import NETWORK, SHOGI, START, game_jobs, network, player, run_jobs, search, searcher

from explore import api
from explore.commands.usi import serve_usi
from explore.errors import InputError
from explore.games.hex.rules import Hex
from explore.networks import device, loading, rounding
from explore.networks.files import NetworkFile
from explore.networks.loading import load_network
from explore.workers import local
from explore.workers.check import check_here
from explore.workers.pool import Pool
from explore.workers.settings import RunSettings

WITH_BF16 = """
from explore.networks import device, loading
from explore.workers import worker
device._has_bf16_instructions = lambda: True
loading.has_int8_instructions = lambda: {int8}
worker.main()
"""
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


def beyond(precision):
    return export("model.onnx", f"beyond {precision}", opset=14)


def test_a_named_precision_that_changes_the_answers_is_refused():
    words = f"all.network={beyond('fp16')}", "precision=fp16", "device=cpu", "workers=1"
    with pytest.raises(InputError, match=r"model\.onnx cannot play in fp16: its policy differs"):
        api.match("raw", "raw", *words, games=2, max_plies=2, openings="none")
    assert not Path("explore-runs").exists()


@needs_onednn
def test_as_an_engine_auto_steps_up_and_a_named_precision_is_refused(monkeypatch):
    monkeypatch.setattr(device, "_has_bf16_instructions", lambda: True)
    monkeypatch.setattr(loading, "has_int8_instructions", lambda: False)
    words, said = [f"network={beyond('bf16')}", "device=cpu"], []
    serve_usi("raw", words, ["isready"], said.append)
    assert said[0].endswith("Using fp32.")
    assert said[1:] == ["readyok"]
    with pytest.raises(InputError, match="cannot play in bf16"):
        serve_usi("raw", [*words, "precision=bf16"], ["isready"], said.append)


@pytest.mark.skipif(not device.has_int8_instructions(), reason="needs AVX2")
def test_a_pool_steps_up_by_itself_and_changes_precision_only_where_that_is_sound(monkeypatch):
    @contextlib.contextmanager
    def prepared(file):
        with contextlib.closing(Pool(RunSettings(device="cpu"), 1, said.append)) as pool:
            pool.start()
            pool.prepare([replace(player(), network=file)])
            yield pool

    monkeypatch.setattr(local, "WORKER", ("-c", WITH_BF16.format(int8=True)))
    said, jobs = [], game_jobs(player(simulations=4), player(simulations=4), 2, max_plies=4)
    with prepared(NETWORK) as pool:
        assert (pool.precision, pool.engine_identity, said) == ("int8", None, [])
        assert not pool.use_precision("fp16")
        assert pool.use_precision("fp32")
        assert pool.gather(jobs) == run_jobs(jobs)
        for precision in ("bf16", "int8"):
            assert pool.use_precision(precision)
            assert pool.gather(jobs) == run_jobs(jobs, searcher(precision=precision))
            assert pool.gather(jobs) != run_jobs(jobs)
    monkeypatch.setattr(local, "WORKER", ("-c", WITH_BF16.format(int8=False)))
    with prepared(NetworkFile.find(beyond("bf16"))) as pool:
        assert not pool.use_precision("bf16")
        assert pool.precision == "fp32"
    assert [note.endswith("Using fp32.") for note in said] == [True]


def test_a_later_network_that_needs_fp32_gets_it_even_under_pgs():
    file = NetworkFile.find(beyond("bf16"))
    assert network(file, "cpu", "bf16").dtype == torch.float32
    who = replace(player(algorithm="pgs", simulations=16), network=file)
    exact, mixed = (search(START, who, using=searcher(precision=x)) for x in ("fp32", "bf16"))
    assert mixed.value == pytest.approx(exact.value, abs=0.001)


@pytest.mark.parametrize(
    ("name", "game"),
    [("default", SHOGI), ("reference", SHOGI), ("default", Hex(5)), ("default", Hex(13))],
)
def test_the_bundled_networks_play_in_bf16_with_room_to_spare(name, game):
    file = NetworkFile.find(name, game=game.name)
    exact, reduced = (load_network(file, game, "cpu", x) for x in ("fp32", "bf16"))
    divergence, value_gap = rounding.rounding_errors(game, exact, reduced)
    assert 0 < divergence < rounding.MAX_DIVERGENCE / 4
    assert 0 < value_gap < rounding.MAX_VALUE_GAP / 1.5


def test_networks_are_checked_without_a_process_or_a_connection():
    children = psutil.Process().children()
    settings = RunSettings(device="cuda:7", precision="fp32", cluster="tcp://127.0.0.1:1")
    with contextlib.closing(Pool(replace(settings, cluster=None), 2, print)):
        assert check_here(settings, [player()]) == (["cpu"], "fp32")
        assert set(psutil.Process().children()) <= set(children)
    wrong = replace(player(), network=NetworkFile.find(export("other-game.onnx", labels=10)))
    with pytest.raises(InputError, match="gives 810 logits"):
        check_here(settings, [wrong])
