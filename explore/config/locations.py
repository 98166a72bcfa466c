"""Finds presets and sweeps: the user's own first, then those that ship."""

from pathlib import Path

SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ and sweeps/ inside the package; a checkout holds them beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent


def named_files(subfolder: str, near: Path) -> dict[str, Path]:
    """The YAML files by name, from `subfolder` of `near`, of the current folder, or of ours."""
    return {
        path.stem: path
        for root in (SHIPPED, Path(), near)
        for suffix in SUFFIXES
        for path in sorted((root / subfolder).glob(f"*{suffix}"))
    }
