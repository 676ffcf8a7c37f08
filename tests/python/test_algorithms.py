"""Each function gives what the command does."""
import inspect
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import opticl

OPTICS = dict(diameter=1, wavelength=706, pixel_scale=0.051)
VIEWS = "lightfield", dict(views=5, size=40)
SPOTS = "wavefront", dict(size=12)
PICTURE = "pop-out", dict(size=(96, 128))
LAND = "land", dict(size=96)

# The simulator and its parameters; which of its outputs are the inputs; and the parameters, where @ names an output.
CASES = {
    "lenslet": (*VIEWS, ["raw"], dict(white="@white")),
    "focal_stack": (*VIEWS, [""], dict(disparities=(-0.5, 0.5, 3))),
    "depth": (*VIEWS, [""], dict(disparities=(-2, 2))),
    "deconvolve": (*VIEWS, [""], dict(na=1, magnification=40, pitch=100, depths=(-4, 4, 5), iterations=2)),
    "synthesize": ("stereo", dict(size=(60, 160)), ["", "disparity"], dict(layout="side-by-side", step=0.2)),
    "radon": (*VIEWS, ["disparity"], {}),
    "fft": (*VIEWS, ["disparity"], {}),
    "centroids": (*SPOTS, ["spots"], dict(reference="@reference", threshold=0.2)),
    "wavefront": (*SPOTS, [""], dict(zernike=6)),
    "loop": (*SPOTS, ["spots"], dict(reference="@reference", zernike=6)),
    "speckle": ("speckle", dict(size=192, frames=20), [""], OPTICS),
    "destretch": ("speckle", dict(size=64, frames=1), ["truth"], {}),
    "match": ("stereo", dict(size=(60, 160)), ["", "right"], dict(disparities=(0, 63), fill=True)),
    "saliency": (*PICTURE, [""], dict(fixations=2)),
    "hull": (*LAND, [""], dict(where="b3 > 2 * b4")),
    "classify": (*LAND, [""], dict(training="@training", margin=30)),
    "crop": (*PICTURE, [""], {}),
    "scale": (*PICTURE, [""], dict(factor=0.5)),
    "grey": (*PICTURE, [""], {}),
    "blur": (*PICTURE, [""], dict(sigma=2)),
    "calibrate": (*SPOTS, ["spots"], dict(dark="@reference")),
    "pick": (*SPOTS, [""], dict(plane=1)),
}


def flags_for(parameters):
    for name, value in parameters.items():
        yield "--" + name.replace("_", "-")
        if isinstance(value, tuple):
            yield ("x" if name == "size" else ":").join(map(str, value))
        elif value is not True:
            yield value[1:] + ".npy" if str(value).startswith("@") else value


def test_every_algorithm_has_a_case():
    assert set(CASES) | {"dem", "orient"} == set(opticl.algorithms.__all__)


@pytest.mark.parametrize("name", CASES)
def test_equals_the_command(name, command):
    simulator, scene, inputs, parameters = CASES[name]
    more = [each for each in inputs if each] + [each[1:] for each in parameters.values() if str(each).startswith("@")]
    made = getattr(opticl.simulate, simulator.replace("-", "_"))(**scene, outputs=more)
    command("simulate", simulator, *flags_for(scene), "-o", "main.npy", *(f"--save={each}={each}.npy" for each in more))
    np.testing.assert_array_equal(made, np.load("main.npy"))

    files = [(each or "main") + ".npy" for each in inputs]
    printed = command(name.replace("_", "-"), *files, *flags_for(parameters), "-o", "result.npy")
    arrays = {key: made[value[1:]] if str(value).startswith("@") else value for key, value in parameters.items()}
    for given in files, [np.load(file) for file in files]:
        result = getattr(opticl, name)(*given, **arrays)
        np.testing.assert_array_equal(result, np.load("result.npy"))
        for key in printed.keys() - {"files", "device_memory_bytes"}:
            assert result.report[key] == printed[key]


def test_dem_equals_the_command_and_keeps_its_place(command):
    opticl.simulate.aerial(size=256).save("strip/project.epp")
    command("dem", "strip/project.epp", "-o", "command.tif")
    result = opticl.dem("strip/project.epp")
    result.save("python.tif")
    np.testing.assert_array_equal(opticl.read("python.tif"), opticl.read("command.tif"))
    assert result.heights.transform == opticl.read("command.tif").transform


def test_a_pipeline_takes_arrays_for_its_steps():
    scene = opticl.simulate.lightfield(**VIEWS[1], outputs=["raw", "white"])
    scene.save("white.png", "white")
    stepwise = opticl.depth(opticl.lenslet(scene.raw, white=scene.white), outputs=["all_in_focus"])
    for chained in (opticl.run("lenslet white=white.png ! depth", scene.raw, outputs=["all_in_focus"]),
                    opticl.run("lenslet ! depth", scene.raw, parameters={"lenslet.white": scene.white},
                               outputs="all_in_focus")):
        np.testing.assert_array_equal(chained, stepwise)
        np.testing.assert_array_equal(chained.all_in_focus, stepwise["all-in-focus"])


def test_the_example_closes_the_loop():
    before, after = runpy.run_path(str(Path(__file__).parents[2] / "examples/closed_loop.py"))["close_loop"]()
    assert before < 0.2 and after > 0.6


def test_signatures_and_docstrings_come_from_the_declarations():
    parameters = inspect.signature(opticl.centroids).parameters
    assert parameters["min_signal"].default == 0.1 and parameters["method"].default == "gravity"
    assert "min_signal : float, default 0.1" in opticl.centroids.__doc__
    assert "--" not in opticl.centroids.__doc__.replace("-------", "").replace("---", "")
    with pytest.raises(TypeError, match="Did you mean 'min_signal'"):
        opticl.centroids("a.fits", minsignal=1)


@pytest.mark.skipif(not shutil.which("mypy"), reason="skipped: there is no mypy")
def test_mypy_sees_the_stubs():
    Path("use.py").write_text("import opticl\n"
                              "opticl.depth('views', disparities=(-2, 2)).save('d.tif')\n"
                              "opticl.depth('views', method='best')\n"
                              "opticl.simulate.speckle(frames=2.5)\n")
    said = subprocess.run([sys.executable, "-m", "mypy", "use.py"], capture_output=True, text=True).stdout
    assert re.findall(r"^\S+:(\d+): error", said, re.MULTILINE) == ["3", "4"], said


def examples_of_pages():
    """Those of today's docs, and of each release's where they differ."""
    project = Path(__file__).parents[2]
    pages = {}
    for page in [*sorted(project.glob("docs/*.md")), *sorted(project.glob("tests/released/*/docs/*.md"))]:
        examples = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        pages.setdefault(tuple(examples), str(page.relative_to(project)))
    return [pytest.param(examples, id=page) for examples, page in pages.items() if examples]


@pytest.mark.parametrize("examples", examples_of_pages())
def test_the_examples_in_the_docs_run(examples):
    pytest.importorskip("rasterio")
    pytest.importorskip("pyopencl")
    names = {}
    for example in examples:
        exec(example, names)
    assert "opticl" in names
