#!/usr/bin/env python3
"""released.py BUILD checks that a build still offers what each release in tests/released/ did.

released.py BUILD FOLDER records a new release's interface and stored files in that folder.
"""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
RELEASES = PROJECT / "tests/released"
BUILD = Path(sys.argv[1]).resolve()
OPTICL = BUILD / "opticl"

# Each line may use what those before it saved.
COMMANDS = """
devices
list
simulate lightfield --views 3 --size 16 -o views.npy --save disparity=truth.pfm --save raw=raw.png
focal-stack views.npy -o stack.tif --save stack=stack.fits
depth views.npy -o disparity.npy
lenslet raw.png --pitch 3
deconvolve views.npy --na 1.2 --magnification 60 --pitch 100 --depths -4:4:3 --iterations 2 -o volume.tif
radon truth.pfm
fft truth.pfm --fft pease
simulate wavefront --size 8 --d-over-r0 4 --fft pease --save spots=spots.fits --save reference=reference.fits
centroids spots.fits --reference reference.fits --fft pease -o slopes.fits
wavefront slopes.fits --fft pease --focal-length 18 --pixel-size 7 --wavelength 633 --zernike 4
loop spots.fits --reference reference.fits -o phase.fits
simulate wavefront --size 8 --frames 4 --d-over-r0 4 --fft pease --save spots=pokes.fits
loop spots.fits --reference reference.fits --pokes pokes.fits --modes 2 --save matrix=control.fits
simulate speckle --size 48 --frames 12 --d-over-r0 4 --fft pease -o burst.fits
speckle burst.fits --tile 64 --fft pease
simulate stereo --size 48x64 --disparities 0:15 -o left.png --save right=right.png
match left.png right.png
simulate aerial --size 64 --photographs 2 -o project.epp
dem project.epp -o dem.tif
simulate pop-out --size 96 -o bars.png
saliency bars.png
saliency bars.png bars.png -o maps.npy
simulate land --size 32 -o land.tif --save classes=labels.tif
hull land.tif -o hull.geojson
hull labels.tif --per-class
classify land.tif --training labels.tif -o classes.tif
classify land.tif --method hull --training labels.tif -o hull.tif --save model=hull.model.json
classify land.tif --method forest --trees 5 --training labels.tif -o forest.tif --save model=forest.model.json
classify land.tif --method likelihood --training labels.tif -o likelihood.tif --save model=likelihood.model.json
classify land.tif --method kmeans --clusters 3 -o kmeans.tif --save model=kmeans.model.json
classify land.tif --model forest.model.json --validation labels.tif
run 'grey ! blur ! scale factor=2 ! crop x=1' bars.png
blur --each left.png right.png -o 'each/{name}.npy'
verify hull
bench hull --size tiny --repeats 2 -o bench.json
compare bench.json bench.json
tune hull --size tiny --seconds 1 -o tuning.json
""".strip().splitlines()
STORED_ARRAYS = ["views.npy", "truth.pfm", "raw.png", "stack.tif", "stack.fits", "slopes.fits", "dem.tif",
                 "volume.tif", "control.fits"]
CLASSIFIERS = ["hull", "forest", "likelihood", "kmeans"]
STORED_OTHERS = ["project.epp", "photo1.png", "photo2.png", "labels.tif", "land.tif", "bench.json", "tuning.json"]
STORED_OTHERS += [method + ending for method in CLASSIFIERS for ending in (".model.json", ".tif")]

# Prints the package's public names, with their members and arguments. The algorithms' own are in `declared`.
PYTHON_NAMES = """
import inspect, json, opticl
facts = {}
for name in set(opticl.__all__) - set(opticl.algorithms.__all__):
    value = getattr(opticl, name)
    if inspect.isfunction(value):
        arguments = inspect.signature(value).parameters.values()
        members = [each.name if each.default is each.empty else f"{each.name} = {each.default!r}" for each in arguments]
    else:
        members = [each for each in vars(value) if not each.startswith("_")]
    facts["python " + name] = ["exists", *members]
facts["python algorithms"] = opticl.algorithms.__all__
facts["python simulate"] = opticl.simulate.__all__
print(json.dumps(facts))
"""


def opticl(line, folder, prefix=()):
    run = subprocess.run([*prefix, OPTICL, *shlex.split(line)], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, f"opticl {line}: {run.stderr}"
    return run.stdout


def keys_of(value, path=""):
    """Every path through the JSON with its type. The keys of a tuning entry's values are data."""
    if isinstance(value, dict) and not path.endswith(".values"):
        return {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}")}
    if isinstance(value, list):
        return {f"{path} list"}.union(*(keys_of(item, path + "[]") for item in value if isinstance(item, dict)))
    kind = {bool: "flag", str: "text", dict: "object"}.get(type(value), "number")
    return {f"{path} {kind}"}


def declared(folder):
    """The commands' flags, and the algorithms' outputs, defaults and choices; and apart from those, their ranges."""
    listed = json.loads(opticl("list --json", folder))
    entries = {entry["name"]: entry for entry in listed["algorithms"]}
    entries.update({"simulate " + entry["name"]: entry for entry in listed["simulators"]})
    facts, ranges = {}, {}
    for name in [*entries, "", "run", "devices", "list", "verify", "bench", "tune", "compare"]:
        flags = re.findall(r"^  +(--?[a-z]\S*)", opticl(name + " --help", folder), re.MULTILINE)
        facts[name + " --help"] = {flag for spellings in flags for flag in spellings.split(",") if flag}
    for name, entry in entries.items():
        facts[name] = {"main output " + entry["outputs"][0]["name"], f"{len(entry['inputs'])} inputs"}
        facts[name] |= {"output " + port["name"] for port in entry["outputs"]}
        for each in entry["parameters"]:
            facts[name] |= {f"{each['name']} = {each['default']} [{each['unit']}]"}
            facts[name] |= {f"{each['name']} may be {choice}" for choice in each["choices"]}
            if (each["min"], each["max"]) != (None, None):
                ranges[f"{name} --{each['name']}"] = [each["min"], each["max"]]
    return facts, ranges


def python_names():
    """Nothing if the build has no Python package."""
    if not (BUILD / "python").is_dir():
        return {}
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    printed = subprocess.check_output([BUILD / "venv/bin/python", "-B", "-c", PYTHON_NAMES], env=environment)
    return {name: set(members) for name, members in json.loads(printed).items()}


def record_examples_of_docs(release):
    """docs.sh and test_algorithms.py run these as they run today's pages."""
    (release / "docs").mkdir()
    for page in (PROJECT / "docs").glob("*.md"):
        blocks = re.findall(r"^```(?:sh|python)\n.*?^```\n", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        if blocks:
            (release / "docs" / page.name).write_text("\n".join(blocks), "utf-8")


def values_of(path, folder):
    opticl(f"crop {shlex.quote(str(path))} -o values.npy", folder)
    return (folder / "values.npy").read_bytes()


def record(release, work):
    facts, ranges = declared(work)
    facts.update({line: keys_of(json.loads(opticl(line + " --json", work))) for line in COMMANDS})
    facts.update(python_names())
    (release / "stored").mkdir(parents=True)
    record_examples_of_docs(release)
    for name in STORED_ARRAYS + STORED_OTHERS:
        shutil.copy(work / name, release / "stored")
    for name in STORED_ARRAYS:
        (release / "stored" / (name + ".values")).write_bytes(values_of(name, work))
    shutil.copytree(PROJECT / "examples", release / "examples")
    lines = [f"{json.dumps(name)}: {json.dumps(sorted(each))}" for name, each in facts.items()]
    text = f'{{"commands": {json.dumps(COMMANDS)},\n"ranges": {json.dumps(ranges)},\n"facts": {{\n'
    (release / "interface.json").write_text(text + ",\n".join(lines) + "\n}}\n")


def losses(release, work):
    then = json.loads((release / "interface.json").read_text())
    facts, ranges = declared(work)
    facts.update({line: keys_of(json.loads(opticl(line + " --json", work))) for line in then["commands"]})
    python = python_names()
    facts.update(python)
    for name, each in then["facts"].items():
        if name.startswith("python ") and not python:
            continue
        yield from (f"{name}: {fact}" for fact in set(each) - facts.get(name, set()))
    for name, (low, high) in then["ranges"].items():
        new_low, new_high = ranges.get(name, (None, None))
        for old, new, sign in ((low, new_low, 1), (high, new_high, -1)):
            if new is not None and (old is None or sign * new > sign * old):
                yield f"{name}: its range is narrower"

    stored = shutil.copytree(release / "stored", work / "stored")
    for path in stored.glob("*.values"):
        if values_of(path.with_suffix(""), work) != path.read_bytes():
            yield f"{path.stem}: other values are read"
    for model in stored.glob("*.model.json"):
        opticl(f"classify stored/land.tif --model stored/{model.name} -o again.tif", work)
        if values_of("again.tif", work) != values_of(stored / model.name.replace(".model.json", ".tif"), work):
            yield f"{model.name}: it gives other classes"
    opticl("dem stored/project.epp", work)
    opticl("classify stored/land.tif --training stored/labels.tif", work)
    opticl("compare stored/bench.json bench.json", work)
    opticl("hull land.tif", work, ["env", "OPTICL_TUNING=stored/tuning.json"])
    shutil.copytree(release / "examples/pipelines", work / "pipelines")
    for line in (release / "pipelines.txt").read_text().splitlines():
        opticl(line, work)


def main():
    if len(sys.argv) > 2:
        with tempfile.TemporaryDirectory() as work:
            return record(Path(sys.argv[2]).resolve(), Path(work))
    lost = []
    changed = (RELEASES / "changed.txt").read_text().splitlines()
    for release in sorted(RELEASES.glob("[0-9]*")):
        with tempfile.TemporaryDirectory() as work:
            lost += [f"{release.name} had {loss}" for loss in losses(release, Path(work)) if loss not in changed]
    sys.exit("\n".join(lost) or None)


main()
