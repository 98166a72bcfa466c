"""Streams and CUDA graphs, played out on the CPU. They check our logic, not CUDA's own rules.

As on a GPU, queued work happens only by the time that it is waited for, and a graph repeats the
operators that it recorded, on the same memory, without running the Python around them.
"""

import contextlib
import functools

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from explore.networks import evaluator


class Stream(TorchFunctionMode):
    current = None

    def __init__(self, device=None):
        super().__init__()
        self.device, self.queue = device, []

    def __torch_function__(self, function, types, arguments=(), options=None):
        work = functools.partial(function, *arguments, **options or {})
        if function is not torch.Tensor.to or not work.keywords.get("non_blocking"):
            return work()
        return work(copy=True)  # as to another device

    def wait_stream(self, other):
        other.synchronize()

    def synchronize(self):
        while self.queue:
            self.queue.pop(0)()


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self._recorded = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        work = functools.partial(function, *arguments, **options or {})
        results = tree_leaves(result := work())
        if any(isinstance(x, torch.Tensor) for x in results):
            self._recorded.append((work, results))
        else:  # only shapes may be read, and they stay on the CPU
            assert arguments[0].dtype == torch.int64, f"a graph cannot record {function}"
        return result

    def replay(self):
        if Stream.current:
            Stream.current.queue.append(self._run)
        else:
            self._run()

    @torch.inference_mode()
    def _run(self):
        for work, results in self._recorded:
            for old, new in zip(results, tree_leaves(work()), strict=True):
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@contextlib.contextmanager
def on_stream(stream):
    Stream.current = stream
    with stream:
        yield
    Stream.current = None


def install(monkeypatch):
    """From here on, every evaluator is a CudaEvaluator."""
    zeros = torch.zeros
    monkeypatch.setattr(torch, "zeros", lambda *x, pin_memory=False, **y: zeros(*x, **y))
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    monkeypatch.setattr(torch.cuda, "Stream", Stream)
    monkeypatch.setattr(torch.cuda, "current_stream", Stream)
    monkeypatch.setattr(torch.cuda, "stream", on_stream)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, stream: graph)
    monkeypatch.setattr(evaluator, "Evaluator", evaluator.CudaEvaluator)
