"""The commands that take settings and networks to and from other programs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from explore.cli.shared import PLAYER_HELP, AsJson, PlayerOverrides, exit_codes, keys_argument

EXPORT_HELP = "Write games as KIF or CSA, a network as ONNX, or settings for dlshogi."

export = typer.Typer(no_args_is_help=True, help=EXPORT_HELP)
imports = typer.Typer(no_args_is_help=True, help="Make a player from another program's settings.")


@export.command()
def onnx(
    network: Annotated[str, typer.Argument(help="A network file or checkpoint, or `default`.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    overrides: Annotated[
        list[str] | None, keys_argument(help="activation, game or board_size.")
    ] = None,
) -> None:
    """A network as ONNX, which dlshogi's engine loads."""
    with exit_codes():
        from explore.commands.export import export_onnx

        typer.echo(f"Wrote {export_onnx(network, out, overrides or ())}")


@export.command()
def dlshogi(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    overrides: PlayerOverrides = None,
    opening_plies: Annotated[
        int, typer.Option(min=0, help="Plies of the openings that the USI engine is given.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """A player's settings as dlshogi's USI options and self-play flags."""
    with exit_codes():
        from explore.cli import output
        from explore.commands.export import dlshogi_settings
        from explore.config.runs import one_player

        found, _, _ = one_player(player, overrides or ())
        output.show(dlshogi_settings(found, opening_plies), as_json, _in_words)


def _in_words(result: Mapping[str, Any]) -> str:
    from explore.reporting.wording import value_text

    options = [f"setoption name {name} value {x}" for name, x in result["usi_options"].items()]
    flags = " ".join(f"--{name} {value_text(x)}" for name, x in result["selfplay_flags"].items())
    left_over = [f"{key}: {value_text(value)}" for key, value in result["left_over"].items()]
    sections = {
        "USI options": options,
        "Self-play flags": [flags],
        "Settings that dlshogi has no counterpart for": left_over or ["none"],
        "Notes": result["notes"],
    }
    return "\n\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items())
