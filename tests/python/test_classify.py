"""The classifiers against their definitions and real ground, and their models."""
import json
import os
from pathlib import Path

import numpy as np
import pytest

import opticl

rasterio = pytest.importorskip("rasterio")
stats = pytest.importorskip("scipy.stats")

METHODS = ["hull", "likelihood", "forest"]


def gaussians(bands, apart, classes=3):
    """A raster of mixed classes, with its truth, of which the upper half trains and the lower validates."""
    random = np.random.default_rng(bands)
    truth = random.integers(1, classes + 1, (120, 100))
    means = random.normal(0, apart, (classes + 1, bands))
    shapes = np.eye(bands) + random.normal(0, 0.5 / bands**0.5, (classes + 1, bands, bands))
    raster = means[truth] + np.einsum("yxij,yxj->yxi", shapes[truth], random.normal(size=(120, 100, bands)))
    upper = np.arange(120)[:, None] < 60
    return raster.astype("f4"), truth, truth * upper, truth * ~upper


def model_of(result):
    return json.loads(np.asarray(result.model).tobytes())


def test_likelihood_is_bayes_rule_and_validation_counts_right():
    raster, truth, training, validation = gaussians(9, 0.5)
    densities = np.array([stats.multivariate_normal(raster[training == k].mean(0), np.cov(raster[training == k].T))
                          .pdf(raster) for k in (1, 2, 3)])
    for scale in 1e-20, 1e20, 1:
        result = opticl.classify(raster * np.float32(scale), method="likelihood", training=training, regularisation=0,
                                 validation=validation, outputs=["confidence"])
        np.testing.assert_allclose(result.confidence, densities.max(0) / densities.sum(0), atol=2e-3)
        assert np.mean(np.asarray(result) == densities.argmax(0) + 1) > 0.999
    confusion = np.histogram2d(truth[60:].ravel(), np.asarray(result)[60:].ravel(), 3)[0]
    assert result.report["confusion"] == confusion.tolist()
    assert result.report["accuracy"] == pytest.approx(np.trace(confusion) / 6000)
    np.testing.assert_allclose(result.report["precision"], np.diag(confusion) / confusion.sum(0))
    np.testing.assert_allclose(result.report["recall"], np.diag(confusion) / confusion.sum(1))


@pytest.mark.parametrize("bands, classes", [(3, 3), (40, 11)])
def test_a_forest_votes_as_its_file_says_and_is_seeded(bands, classes):
    raster, truth, training, validation = gaussians(bands, 6 / bands**0.5, classes)
    given = dict(method="forest", training=training, trees=20)
    result = opticl.classify(raster, **given, validation=validation, outputs=["model", "confidence"])
    pixels, votes = raster.reshape(-1, bands), np.zeros((truth.size, classes))
    for tree in model_of(result)["parameters"]["trees"]:
        feature, threshold, after = (np.array(tree[key]) for key in ("feature", "threshold", "next"))
        at = np.zeros(truth.size, int)
        while (inner := feature[at] >= 0).any():
            at = np.where(inner, after[at] + (pixels[range(truth.size), feature[at]] > threshold[at]), at)
        votes[range(truth.size), after[at]] += 1
    np.testing.assert_array_equal(np.ravel(result), votes.argmax(1) + 1)
    np.testing.assert_allclose(np.ravel(result.confidence), votes.max(1) / 20, atol=1e-6)
    assert result.report["accuracy"] > 0.97
    np.testing.assert_array_equal(opticl.classify(raster, **given), result)
    assert model_of(opticl.classify(raster, **given, seed=2, outputs=["model"])) != model_of(result)


def test_wrong_labels_of_a_large_class_do_not_swamp_a_small_one_nor_is_a_rare_one_lost():
    random = np.random.default_rng(1)
    truth = random.choice([1, 2, 3], (400, 400), p=[0.9395, 0.06, 0.0005])
    raster = (40 * np.eye(4)[truth] + random.integers(0, 12, (400, 400, 4))).astype("u1")
    training = np.where((truth == 1) & (random.random(truth.shape) < 0.05), 2, truth)
    found = np.asarray(opticl.classify(raster, method="forest", training=training, trees=30, samples=2000))
    assert all(np.mean(found[truth == k] == k) > 0.98 for k in (1, 2, 3))


def test_kmeans_finds_separate_classes():
    raster, truth, *_ = gaussians(9, 8, 5)
    result = opticl.classify(raster, method="kmeans", clusters=5)
    assert len(set(zip(truth.ravel(), np.ravel(result)))) == 5
    distances = ((raster[:, :, None] - result.report["centres"])**2).sum(-1)
    np.testing.assert_array_equal(result, distances.argmin(-1) + 1)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_applies_to_other_scenes_with_its_bands(method):
    raster, _, training, _ = gaussians(3, 3)
    raster[70, 5, 1] = np.nan
    trained = opticl.classify(raster, method=method, training=training, trees=20, outputs=["model"])
    trained.save("model.json", "model")
    for model in "model.json", trained.model:
        np.testing.assert_array_equal(opticl.classify(raster[50:], model=model), np.asarray(trained)[50:])
    assert np.asarray(trained)[70, 5] == 0
    with pytest.raises(opticl.InputError, match="3 bands, and this has 2"):
        opticl.classify(raster[..., :2], model="model.json")
    with pytest.warns(opticl.ResultWarning, match="outside"):
        opticl.classify(raster * 10_000, model="model.json")
    text = Path("model.json").read_text()
    for damaged in text[:-99], text.replace('"version":1', '"version":2'), text.replace("[1,2,3]", "[1,2,3,4]"), "[]":
        Path("model.json").write_text(damaged)
        with pytest.raises(opticl.InputError, match="model"):
            opticl.classify(raster, model="model.json")


def test_coarser_bands_are_brought_to_the_finest_grid():
    raster = gaussians(3, 3)[0][:, :96]
    for band, step in enumerate([2, 1, 6]):
        coarse = raster[::step, ::step, band].copy()
        raster[..., band] = np.kron(coarse, np.ones((step, step)))
        place = rasterio.Affine(10 * step, 0, 6e5, 0, -10 * step, 5e6)
        with rasterio.open(f"b{band}.tif", "w", "GTiff", *coarse.shape[::-1], 1, "EPSG:32632", place, "float32") as tif:
            tif.write(coarse, 1)
    result = opticl.classify(["b0.tif", "b1.tif", "b2.tif"], method="kmeans", clusters=5)
    np.testing.assert_array_equal(result, opticl.classify(raster, method="kmeans", clusters=5))
    assert result.classes.transform == opticl.read("b1.tif").transform


@pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")
def test_landsat():
    folder = Path(os.environ["OPTICL_TEST_DATA"], "raster/landsat_para")
    given = dict(training=folder / "training.geojson", validation=folder / "validation.geojson")
    for method in METHODS[1:]:
        assert opticl.classify(sorted(folder.glob("*.TIF")), method=method, **given).report["accuracy"] >= 0.995
    with pytest.warns(opticl.ResultWarning, match="forest"):
        opticl.classify(sorted(folder.glob("*.TIF")), bands=[1, 2, 3, 4, 5, 7], **given)
