"""`explore export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from explore.cli.common import PLAYER_HELP, AsJson, PlayerOverrides, exit_codes

app = typer.Typer(
    no_args_is_help=True,
    help="Write games as KIF or CSA, a network as ONNX, or settings for dlshogi.",
)


def _games_command(form: str) -> Callable[..., None]:
    def export_games(
        records: Annotated[Path, typer.Argument(help="A run's games.jsonl, or its folder.")],
        out: Annotated[
            Path | None, typer.Option(help="The folder to write; by default, beside the records.")
        ] = None,
    ) -> None:
        with exit_codes():
            from explore.records import kifu

            source = records / "games.jsonl" if records.is_dir() else records
            folder = out or source.parent / form
            typer.echo(f"Wrote {kifu.export_games(source, form, folder)} games to {folder}")

    return export_games


app.command("kif", help="One KIF file a game, in cp932.")(_games_command("kif"))
app.command("kifu", help="One KIF file a game, in UTF-8.")(_games_command("kifu"))
app.command("csa", help="One CSA file a game.")(_games_command("csa"))


@app.command()
def onnx(
    network: Annotated[str, typer.Argument(help="A network file or checkpoint, or `default`.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="activation, game or board_size."),
    ] = None,
) -> None:
    """A network as ONNX, which dlshogi's engine loads."""
    with exit_codes():
        from explore.commands.export import export_onnx

        typer.echo(f"Wrote {export_onnx(network, out, overrides or ())}")


@app.command()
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
        from explore.commands.dlshogi import dlshogi_settings
        from explore.config.runs import one_player

        found, _, _ = one_player(player, overrides or ())
        output.show(dlshogi_settings(found, opening_plies), as_json, output.dlshogi)
