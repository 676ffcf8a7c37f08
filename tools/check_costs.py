#!/usr/bin/env python3
"""check_costs.py TRACE COUNTS holds the work that launches state against the instructions that Oclgrind counted."""
import json
import re
import sys
from collections import Counter
from pathlib import Path


def stated_operations(trace: Path) -> Counter[str]:
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {event["tid"] for event in events if event["ph"] == "M" and "Oclgrind" in event["args"]["name"]}
    stated: Counter[str] = Counter()
    for event in events:
        if event["ph"] == "X" and event["tid"] in tracks:
            stated[event["name"]] += event["args"]["operations"]
    return stated


def counted_instructions(log: Path) -> Counter[str]:
    counted: Counter[str] = Counter()
    for kernel, lines in re.findall(r"executed for kernel '(\w+)':\n((?: +\d+ - .*\n)*)", log.read_text()):
        counted[kernel] += sum(int(line.split()[0]) for line in lines.splitlines())
    return counted


def main() -> None:
    stated, counted = stated_operations(Path(sys.argv[1])), counted_instructions(Path(sys.argv[2]))
    # The libraries' kernels state nothing.
    shares = {kernel: count / stated[kernel] for kernel, count in counted.items() if stated[kernel] > 0}
    faults = [f"{kernel} runs {share:.1f} times the work that it states."
              for kernel, share in shares.items() if share > 1]
    if faults or not shares:
        sys.exit("\n".join(faults) or "Oclgrind counted no kernel.")
    print(f"{len(shares)} kernels run no more instructions than their launches state.")


main()
