"""Work on a GPU as a CUDA graph, which repeats it on the same memory without any Python."""

import gc
from collections.abc import Callable

import torch


class Recording[Result]:
    """`work` really runs once, so it must do no harm to repeat it."""

    def __init__(self, work: Callable[[], Result], stream: torch.cuda.Stream) -> None:
        stream.wait_stream(torch.cuda.current_stream(stream.device))
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            work()  # kernels are chosen and compiled, which a graph cannot record
            gc.disable()  # to free an old graph now would spoil this one
            try:
                with torch.cuda.graph(self._graph, stream=stream):
                    self._result = work()
            finally:
                gc.enable()
        torch.cuda.current_stream(stream.device).wait_stream(stream)

    def replay(self) -> Result:
        """On the current stream. It does not wait."""
        self._graph.replay()
        return self._result
