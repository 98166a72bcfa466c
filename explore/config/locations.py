"""Finds presets, sweeps and recipes: the user's own first, then those that ship."""

from pathlib import Path

from explore.arena.folders import named_run
from explore.config.entries import Entry, read_file
from explore.errors import InputError, suggestion

SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ and sweeps/ inside the package; a checkout holds them beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent


def named_files(subfolder: str, near: Path, but: Path | None = None) -> dict[str, Path]:
    """The YAML files by name, from `subfolder` of `near`, of the current folder, or of ours."""
    return {
        path.stem: path
        for root in (SHIPPED, Path(), near)
        for suffix in SUFFIXES
        for path in sorted((root / subfolder).glob(f"*{suffix}"))
        if not (but and path.name == but.name and path.samefile(but))
    }


def preset_file(subfolder: str, choice: Entry, asker: Path | None = None) -> Path:
    """It is never the `asker`, so a file can extend the preset that it shadows."""
    presets, group = named_files(subfolder, choice.folder, asker), Path(subfolder).name
    name = choice.text.removesuffix(".yaml")
    if name not in presets:
        hint = f" To set a value, name its key, as in {group}.KEY." if name[:1].isdigit() else ""
        problem = f"there is no {group} preset {name!r}."
        raise choice.error(f"{problem} {suggestion(name, presets)}{hint}")
    return presets[name]


def shipped_or_own(name: str, subfolder: str, kind: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    known = named_files(subfolder, Path())
    if name not in known:
        if (run := named_run(name)) and (made := run / f"{kind}.yaml").is_file():
            return made
        raise InputError(f"{name!r} is not a file or a {kind}. {suggestion(name, known)}")
    return known[name]


def descriptions(subfolder: str) -> dict[str, str]:
    """Each file's name and description."""
    return {
        name: next((entry.text for entry in read_file(path) if entry.key == "description"), "")
        for name, path in sorted(named_files(subfolder, Path()).items())
    }
