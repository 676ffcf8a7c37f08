"""What the peers share: timing by the method of `opticl bench`, and running the opticl command."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from typing import Any, Callable

import torch

# With OPTICL_DEVICE=cpu, the peers run on the CPU too.
DEVICE = "cpu" if os.environ.get("OPTICL_DEVICE") == "cpu" else "cuda"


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


def times_ms(run: Callable[[], object]) -> list[float]:
    """A second's worth of sorted timings, by the host's clock around one wait, after warming up."""
    def once() -> float:
        start = time.perf_counter()
        run()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    warm = min(once() for _ in range(3))
    return sorted(once() for _ in range(max(5, min(5000, int(1000 / warm)))))


def on_host(name: str, compute: Callable[[], Any], error_of: Callable[[Any], float], scale: float = 1) -> Result:
    """Times work that never leaves the host. Slow work is timed once."""
    start = time.perf_counter()
    result = compute()
    first = 1e3 * (time.perf_counter() - start)
    times = [scale * each for each in ([first] if first > 2000 else times_ms(compute))]
    return Result(name, times[len(times) // 2], times[-1], times[len(times) // 2], error_of(result))


def measure(name: str, compute: Callable[[torch.Tensor], torch.Tensor], source: torch.Tensor,
            error_of: Callable[[torch.Tensor], float]) -> Result:
    """Times `compute` on the device, and between pinned host arrays."""
    if DEVICE == "cpu":
        return on_host(name, lambda: compute(source), error_of)
    pinned_source, on_device = source.pin_memory(), source.cuda()
    pinned_result = compute(on_device).cpu().pin_memory()

    def from_host() -> None:
        pinned_result.copy_(compute(on_device.copy_(pinned_source, non_blocking=True)), non_blocking=True)

    device, host = times_ms(lambda: compute(on_device)), times_ms(from_host)
    return Result(name, device[len(device) // 2], device[len(device) * 99 // 100], host[len(host) // 2],
                  error_of(pinned_result))


def print_beside_opticl(case: str, peers: list[Result]) -> None:
    bench = opticl("bench", case, *(["--repeats=3"] if DEVICE == "cpu" else []))
    own = bench["cases"][0]
    print(f"{case} on {bench['device']['name']}, which copies {bench['device']['copy_gb_per_s']:.0f} GB/s")
    print(f"{'':<38}{'device ms':>12}{'p99':>12}{'host ms':>12}{'error':>10}")
    for row in [Result("opticl", own["device_ms"], own["device_p99_ms"], own["host_to_host_ms"], own["error"]), *peers]:
        print(f"{row.name:<38}{row.device_ms:>12.4f}{row.device_p99_ms:>12.4f}{row.host_to_host_ms:>12.3f}"
              f"{row.error:>10.2g}")
