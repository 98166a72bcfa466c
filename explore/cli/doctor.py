"""`explore doctor`, and how it is printed."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from explore.cli.shared import AsJson, NetworkOverrides, exit_codes


def doctor(
    network: Annotated[str, typer.Argument(help="A network file or checkpoint.")] = "default",
    overrides: NetworkOverrides = None,
    as_json: AsJson = False,
) -> None:
    """Check this installation, and measure a network on each device."""
    with exit_codes(interrupted="Stopped."):
        typer.echo("Checking. The first run after installing also compiles the search.", err=True)
        from explore.cli import output
        from explore.commands.doctor import diagnose
        from explore.results import as_dict

        words = overrides or []
        if "=" in network and not words:  # the network was left out
            network, words = "default", [network]
        found = diagnose(network, words)
        output.show(as_dict(found), as_json, _in_words)
    raise typer.Exit(bool(found.problems))


def _in_words(found: Mapping[str, Any]) -> str:
    from explore.cli.output import aligned

    rows = [["Device", "Precision", "Positions/s", "Policy KL", "Win rate gap", ""]]
    for check in found["precisions"]:
        figures = ["-"] * 3
        if not check["problem"]:
            errors = (f"{check[key]:.4f}" for key in ("policy_kl", "value_gap"))
            figures = [f"{check['positions_a_second']:,.0f}", *errors]
        note = check["problem"] or "chosen by auto" * check["is_auto"]
        rows.append([check["device"], check["precision"], *figures, note])
    return "\n\n".join(
        [
            ", ".join(f"{name} {version}" for name, version in found["versions"].items()),
            aligned([*found["system"].items(), *found["devices"].items()]),
            f"{found['network']}, on one worker, compared with fp32:\n{aligned(rows)}",
            "\n".join(found["problems"]) or "No problem was found.",
        ]
    )
