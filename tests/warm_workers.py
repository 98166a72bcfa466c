"""Forks the tests' workers from one process that has already imported torch and the kernels.

That saves about 3 s a worker. The pool starts this file as a stub, which hands its pipes to the
fork. So the real worker is not the pool's child, and tests that look at processes do without.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading

AVAILABLE = sys.platform == "linux"


@contextlib.contextmanager
def warm_worker():
    """Yields a value for `local.WORKER`."""
    from explore.workers.local import ONE_THREAD

    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, __file__, "serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_THREAD,
        ) as server:
            listener.close()  # or a stub would wait for ever if the server failed
            yield "-S", __file__, "stub", address
            server.kill()  # it may still be loading


def stub(address):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"!"], [0, 1, 2])
        connection.sendall(json.dumps([os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        connection.recv(1)  # returns when the worker ends
    sys.exit(1)


def serve(descriptor):
    import select

    import torch._dynamo  # noqa: F401  an optimizer's first step would load it

    import explore.learning.trainer  # noqa: F401
    from explore.networks.files import NetworkFile
    from explore.search.player import Player
    from explore.workers import worker
    from explore.workers.check import check_here
    from explore.workers.settings import RunSettings

    for game in ("hex", "shogi"):
        settings = RunSettings(game, device="cpu", precision="fp32")
        check_here(settings, [Player("warm-up", NetworkFile.find("default", game=game))])
    listener = socket.socket(fileno=int(descriptor))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                listener.close()
                take_the_place_of_stub(connection, worker._leave)
                worker.main()


def take_the_place_of_stub(connection, leave):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    folder, variables = json.loads(connection.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    threading.Thread(target=lambda: connection.recv(1) or leave(), daemon=True).start()


if __name__ == "__main__":
    {"serve": serve, "stub": stub}[sys.argv[1]](sys.argv[2])
