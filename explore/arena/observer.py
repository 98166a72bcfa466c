"""How a run tells its caller what it is doing."""

from collections.abc import Sequence


class Observer:
    """This one ignores everything. The command line shows it."""

    def say(self, message: str) -> None:
        """Something that the user should know, such as that games will repeat."""

    def table(self, rows: Sequence[Sequence[str]], otherwise: str) -> None:
        """A heading and its rows, or else a message if there are none."""

    def stage(
        self, title: str, total: int | None = None, done: int = 0, unit: str = "games"
    ) -> None:
        """A new piece of work, with its size if that is known."""

    def expect(self, seconds: float) -> None:
        """How much longer the whole run is likely to take."""

    def advance(self, count: int, standing: str = "") -> None:
        """More of it is done."""
