"""An engine's process: lines in, lines out, and no wait without a limit."""

import contextlib
import queue
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import IO

from explore.processes import kill_descendants

MAX_LINE_BYTES = 1 << 16
REPLIES = ("option", "usiok", "readyok", "bestmove")
STDERR_LINES = 3


class EngineFailure(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        """`reason` is a game record's: `crash` or `timeout`."""
        super().__init__(detail)
        self.reason = reason


class EngineProcess:
    def __init__(self, command: Sequence[str], folder: str) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            raise EngineFailure("crash", f"it could not be started: {error}") from error
        self.score_line = ""  # the latest `info` that scores the best line
        self._last_command = ""
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._stderr: deque[str] = deque(maxlen=STDERR_LINES)
        threading.Thread(target=self._read_stdout, daemon=True).start()
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def send(self, *commands: str) -> None:
        assert self._process.stdin
        self._last_command = commands[-1]
        with contextlib.suppress(OSError):  # the next read reports a dead engine, with its stderr
            self._process.stdin.write("".join(f"{command}\n" for command in commands).encode())
            self._process.stdin.flush()

    def read_until(self, word: str, seconds: float) -> list[str]:
        """The replies up to and including the one that starts with `word`."""
        deadline, lines = time.monotonic() + seconds, []
        while (remaining := deadline - time.monotonic()) > 0:
            try:
                line = self._replies.get(timeout=remaining)
            except queue.Empty:
                break
            if line is None:
                raise self._failure("crash", "it exited")
            lines.append(line)
            if line.startswith(word):
                return lines
        raise self._failure("timeout", f"it sent no {word} within {seconds:.3g} s")

    def kill(self) -> None:
        assert self._process.stdin
        kill_descendants(self._process.pid)
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _failure(self, reason: str, what: str) -> EngineFailure:
        self.kill()
        self._stderr_reader.join(1)
        status = f" with status {self._process.returncode}" if reason == "crash" else ""
        stderr = " | ".join(self._stderr.copy()) or "nothing"
        return EngineFailure(
            reason, f"{what}{status} after `{self._last_command}`. On stderr: {stderr}"
        )

    def _read_stdout(self) -> None:
        for line in _lines(self._process.stdout):
            if line.startswith(REPLIES):
                self._replies.put(line)
            elif _scores_best_line(line):
                self.score_line = line
        self._replies.put(None)

    def _read_stderr(self) -> None:
        for line in _lines(self._process.stderr):
            self._stderr.append(line[:200])


def _scores_best_line(line: str) -> bool:
    if " score " not in line or not line.startswith("info ") or line.startswith("info string"):
        return False
    return " multipv " not in line or " multipv 1 " in line


def _lines(pipe: IO[bytes] | None) -> Iterator[str]:
    assert pipe
    with pipe:
        while data := pipe.readline(MAX_LINE_BYTES):
            if line := data.decode(errors="replace").strip():
                yield line
