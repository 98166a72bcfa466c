"""A USI engine that plays random moves, and misbehaves as its first argument says.

Faults start at move 10, past the moves that an engine is tried out on, unless they end in `-early`.
Like dlshogi, it reads its model only at the first `isready`. The model may name a fault too.
"""

import os
import random
import sys
import time
from pathlib import Path

fault, _, early = (sys.argv[1] if len(sys.argv) > 1 else "").partition("-")
Path(f"engine-{os.getpid()}.pid").touch()
model, loaded = Path("model.txt"), False
if "MLFLOW_TRACKING_PASSWORD" in os.environ:
    sys.exit("it can read a password")
if fault == "japanese":
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(encoding="cp932")


def go():
    active = fault if early or board.move_number >= 10 else ""
    if (
        active == "fragile"
        and "Skill Level value 0" in Path(f"engine-{os.getpid()}.pid").read_text()
    ):
        sys.exit("bad option")
    if active == "dies" or (active == "diesonce" and not Path("died").exists()):
        Path("died").touch()
        sys.exit("out of hash memory")
    if active in ("hangs", "slow"):
        time.sleep(1000 if active == "hangs" else 0.4)
    if active == "floods":
        sys.stderr.write("x" * 300_000)
        sys.stdout.buffer.write(b"info string \x90\x85\x8f\xa0\r\n" * 1000)
    if active != "mute":
        print("info depth 1 multipv 1 score cp 756 nodes 7\ninfo depth 1 multipv 2 score mate -3")
    if active == "level":
        print("info depth 2 nodes 9 score cp", 500 if board.move_number == 17 else -30, "multipv 1")
    legal = cshogi.move_to_usi(random.choice(list(board.legal_moves)))
    print("bestmove", {"win": "win", "resign": "resign", "illegal": "5e5a+"}.get(active, legal))


for line in sys.stdin:
    with Path(f"engine-{os.getpid()}.pid").open("a", encoding="utf-8") as log:
        log.write(line)
    command, _, rest = line.strip().partition(" ")
    if command == "usi":
        print("A banner\nid name mock\noption name Skill Level type spin default 20 min 0 max 20")
        print("option name Threads type spin default 1 min 1 max 9999")
        print(f"option name Model type filename default {model}")
        if fault == "japanese":
            print("option name 戦法 type combo default 居飛車 var 居飛車 var 振り飛車")
        if fault == "gpu":
            print("option name DNN_Batch_Size type spin default 128 min 1 max 256")
        print("option name EvalDir type string default .")
        print("option name Style (new) type combo default calm var calm var very wild\nusiok")
    elif command == "setoption" and rest.startswith("name Model "):
        model = Path(rest.partition(" value ")[2])
    elif command == "isready":
        import cshogi  # slow, and many processes only list their options

        board = cshogi.Board()
        if model.exists() and not loaded:
            fault = model.read_text() or fault
        loaded = True
        if fault == "unready":
            print("info string loading eval/nn.bin\nError! : failed to read nn.bin")
            sys.exit(1)
        print("readyok")
    elif command == "position":
        board.set_position(rest)
    elif command == "go":
        go()
    elif command == "quit":
        if fault == "learns":
            Path("learned.bin").write_bytes(os.urandom(8))
        break
    sys.stdout.flush()
