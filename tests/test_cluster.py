import shutil
from pathlib import Path

import pytest
from architectures import with_external_data
from helpers import NETWORK, ROOT, SHALLOW, Listener, records
from servers import dask_scheduler, dask_worker, free_port, wait_until

from explore import api
from explore.errors import InputError
from explore.networks.files import NetworkFile
from explore.workers.cluster import backend

MATCH = ("greedy", "alphazero", *SHALLOW, "all.network=own.onnx", "games=200", "max_plies=30")


@pytest.fixture(scope="module")
def scheduler():
    with dask_scheduler() as address:
        yield address


def test_workers_that_die_and_join_play_the_games_of_a_local_run(scheduler):
    own = NetworkFile.find(with_external_data(NETWORK.path, "own.onnx"))
    with dask_worker(scheduler) as doomed, Listener() as listener:
        late = []

        def kill_one_and_start_another():
            doomed.kill()
            late.append(listener.enter_context(dask_worker(scheduler)))

        listener.after_games(2, kill_one_and_start_another)
        result = api.match(*MATCH, cluster=scheduler, observer=listener)
        (sent,) = Path(late[0].folder).rglob("explore-networks/*")
        assert sent.name == own.sha256

        # Networks are trained there too, and a network that has travelled stays.
        arrived = sent.stat().st_mtime_ns
        sweep = ("hex-small-learning", "trials=1", "games=2", "selfplay.games=4", "confirm_games=4")
        sweep += ("confirm_seeds=2", "confirm_halvings=0", "iterations=2", "board_size=5")
        sweep += ("params.iterations=null", "params.search.simulations=null", *SHALLOW)
        far = records(api.sweep(*sweep, cluster=scheduler))
        api.match(*MATCH, "games=2", "seed=1", cluster=scheduler)
        assert sent.stat().st_mtime_ns == arrived
    assert any("was cut off" in message for message in listener.messages)
    journal = Path(result["records"]).with_name("journal.jsonl").read_text()
    assert journal.count('"match":"match"') == 100
    assert records(result) == records(api.match(*MATCH, fresh=True))
    assert far == records(api.sweep(*sweep, fresh=True))


def test_other_code_is_refused(scheduler):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "explore", "other/explore", ignore=ignore, copy_function=shutil.copy)
    Path("other/explore/__init__.py").write_text('__version__ = "9.9"')
    with dask_worker(scheduler, PYTHONPATH=str(Path("other").absolute())) as worker:
        wait_until(lambda: list(Path(worker.folder).rglob("worker-*")))
        with pytest.raises(InputError, match=r"has explore 9\.9 .* Install the same"):
            api.match("greedy", "greedy", cluster=scheduler)
    assert not Path("explore-runs").exists()


def test_a_missing_scheduler_and_a_bad_address_are_bad_input(monkeypatch):
    monkeypatch.setattr(backend, "CONNECT_SECONDS", 0.5)
    with pytest.raises(InputError, match="cannot connect"):
        api.match("greedy", "greedy", cluster=f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        api.match("greedy", "greedy", cluster="localhost")
