"""An engine's process: lines in, lines out, and no wait without a limit."""

import contextlib
import queue
import re
import subprocess
import threading
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import IO

import psutil

MAX_LINE_BYTES = 1 << 16
REPLIES = ("option", "usiok", "readyok", "bestmove")
LAST_LINES = 5  # of each stream, for an error's message
QUIT_SECONDS = 2.0
BUSY_QUIT_SECONDS = 0.1  # one that is in a search may not read `quit` for a long time


class EngineFailure(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        """`reason` is a game record's: `crash` or `timeout`."""
        super().__init__(detail)
        self.reason = reason


class EngineProcess:
    def __init__(self, command: Sequence[str], folder: str, encoding: str) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            raise EngineFailure("crash", f"it could not be started: {error}") from error
        self.score_line = ""  # the latest `info` that scores the best line
        self._encoding, self._last_command, self._busy = encoding, "", False
        self._replies: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._stdout: deque[str] = deque(maxlen=LAST_LINES)
        self._stderr: deque[str] = deque(maxlen=LAST_LINES)
        threading.Thread(target=self._read_stdout, daemon=True).start()
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    @property
    def memory_bytes(self) -> int:
        total = 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def send(self, *commands: str) -> None:
        assert self._process.stdin
        self._last_command = commands[-1]
        data = "".join(f"{command}\n" for command in commands).encode(self._encoding)
        # The next read reports an engine that has gone, with its last lines.
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def read_until(self, word: str, seconds: float) -> list[str]:
        """The replies up to and including the one that starts with `word`."""
        deadline, lines, self._busy = time.monotonic() + seconds, [], True
        while (remaining := deadline - time.monotonic()) > 0:
            try:
                line = self._replies.get(timeout=remaining)
            except queue.Empty:
                break
            if line is None:
                raise self._failure("crash", "it exited")
            lines.append(line)
            if line.startswith(word):
                self._busy = False
                return lines
        raise self._failure("timeout", f"it sent no {word} within {seconds:.3g} s")

    @staticmethod
    def quit(engines: Collection["EngineProcess"]) -> None:
        """They all get `quit` and a moment to save their files. What is left then is killed."""
        families = [engine._family() for engine in engines]  # an orphan could not be found later
        for engine in engines:
            engine.send("quit")
            engine._close_stdin()
        started = time.monotonic()
        for engine, family in zip(engines, families, strict=True):
            deadline = started + (BUSY_QUIT_SECONDS if engine._busy else QUIT_SECONDS)
            with contextlib.suppress(subprocess.TimeoutExpired):
                engine._process.wait(max(0, deadline - time.monotonic()))
            engine._kill(family)

    def _family(self) -> list[psutil.Process]:
        """With the processes that it has started: it may be a script around the real engine."""
        with contextlib.suppress(psutil.Error):
            if self._process.poll() is None:
                own = psutil.Process(self._process.pid)
                return [own, *own.children(recursive=True)]
        return []

    def _kill(self, family: list[psutil.Process]) -> None:
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.kill()
        self._process.wait()
        self._close_stdin()

    def _close_stdin(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _failure(self, reason: str, what: str) -> EngineFailure:
        self._kill(self._family())
        self._stderr_reader.join(1)
        status = f" with status {self._process.returncode}" if reason == "crash" else ""
        stderr, stdout = (" | ".join(x.copy()) or "nothing" for x in (self._stderr, self._stdout))
        said = f"On stderr: {stderr}. On stdout: {stdout}"
        return EngineFailure(reason, f"{what}{status} after `{self._last_command}`. {said}")

    def _read_stdout(self) -> None:
        for line in self._lines(self._process.stdout):
            if line.startswith(REPLIES):
                self._replies.put(line)
            elif not line.startswith("info ") or line.startswith("info string"):
                self._stdout.append(line[:200])
            elif " score " in line and not re.search(r" multipv +(?!1\b)[1-9]", line):
                self.score_line = line
        self._replies.put(None)

    def _read_stderr(self) -> None:
        for line in self._lines(self._process.stderr):
            self._stderr.append(line[:200])

    def _lines(self, pipe: IO[bytes] | None) -> Iterator[str]:
        assert pipe
        with pipe:
            while data := pipe.readline(MAX_LINE_BYTES):
                if line := data.decode(self._encoding, errors="replace").strip():
                    yield line
