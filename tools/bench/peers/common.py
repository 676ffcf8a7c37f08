"""What the peers share: timing by the method of `opticl bench`, and running the opticl command."""

import json
import subprocess
import time
from dataclasses import dataclass
from typing import Any, Callable

import cupy
import numpy as np
import torch

Step = Callable[[torch.Tensor], torch.Tensor]


@dataclass
class Result:
    name: str
    device_ms: float
    device_p99_ms: float
    host_to_host_ms: float
    error: float


def opticl(*arguments: str) -> Any:
    """Runs the opticl on the PATH, and returns its JSON."""
    return json.loads(subprocess.run(["opticl", *arguments, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def launch(kernel: Any, blocks: tuple[int, ...], threads: tuple[int, ...], *arguments: torch.Tensor | int) -> None:
    """Runs a CuPy kernel in PyTorch's stream, so that a graph can capture it."""
    values = tuple(np.int32(each) if isinstance(each, int) else each.data_ptr() for each in arguments)
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        kernel(blocks, threads, values)


def times_ms(run: Callable[[], object]) -> list[float]:
    """A second's worth of sorted timings, by the host's clock around one wait, after warming up."""
    def once() -> float:
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    warm = min(once() for _ in range(3))
    return sorted(once() for _ in range(max(5, min(5000, int(1000 / warm)))))


def as_graph(compute: Step, like: torch.Tensor) -> Step:
    """The same work as one CUDA graph, so that Python's launches do not count against it."""
    source, graph = like.cuda(), torch.cuda.CUDAGraph()
    compute(source)
    with torch.cuda.graph(graph):
        result = compute(source)

    # The graph reads the tensors that `compute` holds, so that must live as long.
    def replay(values: torch.Tensor, kept: Step = compute) -> torch.Tensor:
        source.copy_(values)
        graph.replay()
        return result

    return replay


def measure(name: str, compute: Step, source: torch.Tensor, error_of: Callable[[torch.Tensor], float]) -> Result:
    """Times `compute` on the device, and between pinned host arrays."""
    pinned_source, on_device = source.pin_memory(), source.cuda()
    pinned_result = compute(on_device).cpu().pin_memory()

    def from_host() -> None:
        pinned_result.copy_(compute(on_device.copy_(pinned_source, non_blocking=True)), non_blocking=True)

    device, host = times_ms(lambda: compute(on_device)), times_ms(from_host)
    return Result(name, device[len(device) // 2], device[len(device) * 99 // 100], host[len(host) // 2],
                  error_of(pinned_result))


def print_beside_opticl(case: str, peers: list[Result]) -> None:
    bench = opticl("bench", case)
    own = bench["cases"][0]
    print(f"{case} on {bench['device']['name']}, which copies {bench['device']['copy_gb_per_s']:.0f} GB/s")
    print(f"{'':<38}{'device ms':>12}{'p99':>12}{'host ms':>12}{'error':>10}")
    for row in [Result("opticl", own["device_ms"], own["device_p99_ms"], own["host_to_host_ms"], own["error"]), *peers]:
        print(f"{row.name:<38}{row.device_ms:>12.4f}{row.device_p99_ms:>12.4f}{row.host_to_host_ms:>12.3f}"
              f"{row.error:>10.2g}")
