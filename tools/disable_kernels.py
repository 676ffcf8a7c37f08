#!/usr/bin/env python3
"""Disables each kernel that `opticl verify` launches, in turn, and demands that it then fails."""
import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A case whose kernel does nothing may never converge. It has not passed then.
PATIENCE_SECONDS = 120


class Verifier:
    def __init__(self, build: Path, work: Path) -> None:
        self.command = [str(build / "opticl"), "verify", "--json"]
        self.work = work
        # A cache of its own: kernels are known by their sources, and the failures must not be remembered.
        self.environment = {**os.environ, "OPTICL_CACHE_DIR": str(work), "OPTICL_KEEP_BINARIES": "off",
                            "LD_PRELOAD": str(build / "libopticl-meddler.so")}

    def run(self, cases: list[str], **settings: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(self.command + cases, env={**self.environment, **settings}, capture_output=True,
                              text=True, timeout=PATIENCE_SECONDS if "MEDDLER_DISABLE" in settings else None)

    def all_cases(self) -> list[str]:
        return [row["name"] for row in json.loads(self.run([]).stdout)["cases"]]

    def survey(self, case: str) -> tuple[float, set[str]]:
        """The seconds that a case takes, and the kernels that it launches."""
        log = self.work / f"{case}.log"
        start = time.monotonic()
        if self.run([case], MEDDLER_LOG=str(log)).returncode != 0:
            sys.exit(f"{case} fails with all of its kernels.")
        return time.monotonic() - start, {line for line in log.read_text().splitlines() if ":" in line}

    def notices(self, kernel: str, cases: list[str]) -> bool:
        try:
            if any(self.run([case], MEDDLER_DISABLE=kernel).returncode != 0 for case in cases):
                return True
            # Tables that a sound run has cached hide the kernels that make them.
            return any(self.run([case], MEDDLER_DISABLE=kernel, OPTICL_CACHE_DIR="off").returncode != 0
                       for case in cases)
        except subprocess.TimeoutExpired:
            return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cases", nargs="*", help="by default all of them")
    parser.add_argument("--sample", type=int, help="try only so many kernels")
    parser.add_argument("--seed", default="1", help="of the sample")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
        verifier = Verifier(arguments.build.resolve(), Path(work))
        cases = arguments.cases or verifier.all_cases()
        launchers: dict[str, list[str]] = {}
        for (_, launched), case in sorted(zip(pool.map(verifier.survey, cases), cases), key=lambda each: each[0][0]):
            for kernel in launched:
                launchers.setdefault(kernel, []).append(case)
        kernels = sorted(launchers)
        if arguments.sample:
            kernels = random.Random(arguments.seed).sample(kernels, arguments.sample)
        noticed = pool.map(lambda kernel: verifier.notices(kernel, launchers[kernel]), kernels)
        missed = [kernel for kernel, failed in zip(kernels, noticed) if not failed]
    for kernel in missed:
        print(f"verify passes without {kernel}, which these launch: {' '.join(launchers[kernel])}")
    print(f"verify fails without {len(kernels) - len(missed)} of {len(kernels)} kernels.")
    sys.exit(1 if missed else 0)


main()
