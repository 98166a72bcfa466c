"""Ctrl-C at a moment when Python cannot raise it."""

import ctypes
import signal
import time

import pytest
import typer

from explore.cli.shared import exit_codes


def test_an_interrupt_in_a_callback_from_c_still_stops_the_command():
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with pytest.raises(typer.Exit) as ended, exit_codes():
            callback()
            for _ in range(500):
                time.sleep(0.01)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert ended.value.exit_code == 130
