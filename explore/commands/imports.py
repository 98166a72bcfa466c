"""`explore import dlshogi`: a player file from the command that starts dlshogi's self-play."""

import os
from pathlib import Path
from typing import Any

from explore.config.dlshogi import shell
from explore.config.dlshogi.flags import FIXED_SETTINGS, FLAG_OF_KEY, FLAGS
from explore.config.dlshogi.selfplay import SelfplayCommand, label, read_command
from explore.config.locations import SUFFIXES
from explore.config.players import PLAYER_KEYS, settings_yaml
from explore.errors import InputError
from explore.networks.files import BUNDLED_NAMES
from explore.storage import printable, write_whole
from explore.workers.settings import RunSettings

HEADING = """\
# Imported from dlshogi's self-play. `explore export dlshogi` gives `selfplay_command` back,
# with its flags set to the values below.
"""
NO_REUSE = (
    "--reuse is not supported. Every search here starts from an empty tree, so that games can be "
    "batched, resumed and repeated, and what is best for that need not be best with a kept tree. "
    "Remove --reuse to tune the rest, and add it to the exported command again."
)


def import_dlshogi(text: str, out: Path, network: str | None = None) -> dict[str, Any]:
    """`network` stands in for the command's model, which may be on another machine."""
    try:
        if printable(text) != text:
            raise ValueError("it is not UTF-8 text.")
        command = read_command(text)
        settings = {key: _setting(command, key) for key in FLAG_OF_KEY}
        if command.value("reuse"):
            raise ValueError(NO_REUSE)
    except ValueError as error:
        raise InputError(f"the dlshogi command: {error}") from None
    if not command.program:
        command = read_command(f"selfplay {shell.joined(command.words())}")
    if out.suffix not in SUFFIXES:
        raise InputError(f"--out {out}: its name must end in .yaml.")
    if out.exists():
        raise InputError(f"--out {out} exists. Choose another name, or delete it.")
    settings = {
        "selfplay_command": shell.joined(command.words()),
        "network": _network(command, network, out.absolute().parent),
        **FIXED_SETTINGS,
        **settings,
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, (HEADING + settings_yaml(settings)).encode())

    sweep_commands, notes = _sweeps(command, out)
    if tail := shell.split(text)[1]:
        notes.append(f"`{tail}` is for the shell, so it is not imported.")
    if command.program[-1].lower().endswith(".exe"):
        notes.append(
            "If Visual Studio built this program, it looks for mates of 7 plies at each leaf, not "
            "3. To do the same, which is slower, add `mate_depth: 7` under `search`."
        )
    return {
        "file": str(out),
        "settings": settings,
        "sweep_commands": sweep_commands,
        "left_over": _left_over(command),
        "notes": notes,
    }


def _setting(command: SelfplayCommand, key: str) -> Any:
    name = FLAG_OF_KEY[key]
    try:
        return PLAYER_KEYS[key].parse(str(command.setting(name)))
    except ValueError as error:
        problem = str(error).removesuffix(PLAYER_KEYS[key].rule.hint).strip()
        raise ValueError(f"{label(name)} {command.given[name]} gives {key}: {problem}") from None


def _network(command: SelfplayCommand, given: str | None, folder: Path) -> str:
    """As a file in that folder names it."""
    if given in BUNDLED_NAMES:
        return given
    name = given or command.given["modelfile"]
    if not (path := _file(name)):
        remedy = "Run this in dlshogi's folder, or name a copy with --network." * (not given)
        raise InputError(f"there is no network file {name}. {remedy}".strip())
    path = path.absolute()
    return f"./{path.relative_to(folder).as_posix()}" if path.is_relative_to(folder) else str(path)


def _file(name: str) -> Path | None:
    """The command may come from Windows."""
    names = (os.path.expanduser(x) for x in (name, name.replace("\\", "/")))  # noqa: PTH111
    return next(map(Path, filter(os.path.isfile, names)), None)  # pathlib raises on a long name


def _sweeps(command: SelfplayCommand, out: Path) -> tuple[dict[str, list[str]], list[str]]:
    """The sweeps for play and for training, with what belongs to a run rather than a player."""
    name, limit, notes = command.given["hcp"], command.value("max_move"), []
    keys = [f"baseline={out}", *[f"max_plies={limit}"] * (limit != RunSettings.max_plies)]
    play, training = (["explore", "sweep", x, *keys] for x in ("dlshogi", "dlshogi-learning"))
    if (path := _file(name)) and path.suffix.lower() == ".hcp":
        play.append(f"openings={path}")
        training.append(f"selfplay.openings={path}")
    else:
        notes.append(
            f"{name} {'does not end in .hcp' if path else 'is not here'}. To start from its "
            "positions, copy it to roots.hcp, and add openings=roots.hcp to the first sweep or "
            "selfplay.openings=roots.hcp to the second."
        )
    return {"play": play, "training": training}, notes


def _left_over(command: SelfplayCommand) -> dict[str, str]:
    """By flag. The two that drop games do so by default too."""
    found = {}
    for name in {**command.given, "min_move": "", "out_max_move": ""}:
        if name not in FLAGS:
            found[label(name)] = "it is not a flag of the dlshogi that we know"
        elif (flag := FLAGS[name]).left_over:
            value = "" if flag.kind is bool else command.given.get(name, flag.default)
            found[f"{label(name)} {value}".strip()] = flag.left_over
    return found
