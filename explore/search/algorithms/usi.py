"""An outside engine. Workers ask it directly, through `usi/client.py`."""

from explore.search.algorithms.base import Algorithm


class OutsideEngine(Algorithm):
    reads, games = ("engine",), ("shogi",)
    resumes = deterministic = False  # for all that we know

    @property
    def cost(self) -> int:
        """Known only if it is limited by nodes."""
        return self.engine.nodes or 1
