"""The commands that take settings and networks to and from other programs."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from explore.cli.shared import PLAYER_HELP, AsJson, NetworkOverrides, PlayerOverrides, exit_codes

EXPORT_HELP = "Write games as KIF or CSA, a network as ONNX, or settings for dlshogi."

export = typer.Typer(no_args_is_help=True, help=EXPORT_HELP)
imports = typer.Typer(no_args_is_help=True, help="Make a player from another program's settings.")


@export.command()
def onnx(
    network: Annotated[str, typer.Argument(help="A network file or checkpoint, or `default`.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    overrides: NetworkOverrides = None,
    planes: Annotated[
        int | None,
        typer.Option(
            help="Planes in the second input: 57, or 119 for dlshogi's Visual Studio engine."
        ),
    ] = None,
) -> None:
    """Write a network as ONNX, which dlshogi's engine loads."""
    with exit_codes():
        from explore.commands.export import export_onnx

        typer.echo(f"Wrote {export_onnx(network, out, overrides or (), planes)}")


@export.command()
def dlshogi(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    overrides: PlayerOverrides = None,
    opening_plies: Annotated[
        int, typer.Option(min=0, help="The length of the USI engine's openings, in plies.")
    ] = 0,
    role: Annotated[
        str | None, typer.Option("--player", help="Which of a run's players, such as a or b.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a player as a command for dlshogi's self-play, and as its USI options."""
    with exit_codes():
        from explore.cli import output
        from explore.commands.export import export_dlshogi

        found = export_dlshogi(player, overrides or (), opening_plies, role)
        output.show(found, as_json, _exported)


@imports.command("dlshogi")
def import_dlshogi(
    command: Annotated[
        str, typer.Argument(help="Your self-play command in quotes, or - to read it from stdin.")
    ],
    out: Annotated[Path, typer.Option(help="The player file to write, such as mine.yaml.")],
    network: Annotated[
        str | None, typer.Option(help="The network to use, if the command's file is not here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a player from the command that starts dlshogi's self-play."""
    with exit_codes():
        from explore.cli import output
        from explore.commands.imports import import_dlshogi

        if command == "-":
            command = sys.stdin.buffer.read().decode(errors="surrogateescape")
        output.show(import_dlshogi(command, out, network), as_json, _imported)


def _exported(result: Mapping[str, Any]) -> str:
    from explore.config.dlshogi.shell import joined
    from explore.reporting.wording import value_text

    options = [f"setoption name {name} value {x}" for name, x in result["usi_options"].items()]
    left_over = [f"{key}: {value_text(value)}" for key, value in result["left_over"].items()]
    return _in_sections(
        {
            "USI options": options,
            "Settings that dlshogi does not have": left_over or ["none"],
            "Notes": result["notes"],
            "Changed from the imported command": result["changes"],
            "Self-play command": [joined(result["selfplay_command"])],
        }
    )


def _imported(result: Mapping[str, Any]) -> str:
    from explore.storage import command_line

    play, training = map(command_line, result["sweep_commands"].values())
    left_over = [f"{flag}: {effect}" for flag, effect in result["left_over"].items()]
    return f"Wrote {result['file']}.\n\n" + _in_sections(
        {
            "Not used in our games (an export keeps these flags)": left_over,
            "Notes": result["notes"],
            "To find flags that play better, at the same variety": [play],
            "To find flags that train a better network": [training],
        }
    )


def _in_sections(sections: Mapping[str, list[str]]) -> str:
    return "\n\n".join("\n  ".join([f"{title}:", *x]) for title, x in sections.items() if x)
