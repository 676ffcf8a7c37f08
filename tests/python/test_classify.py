"""The classifiers against their definitions and real ground, and their models."""
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import opticl

rasterio = pytest.importorskip("rasterio")
stats = pytest.importorskip("scipy.stats")
ensemble = pytest.importorskip("sklearn.ensemble")
metrics = pytest.importorskip("sklearn.metrics")

METHODS = ["hull", "likelihood", "forest"]
PLACE = rasterio.Affine(10, 0, 6e5, 0, -10, 5e6)
needs_data = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")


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
    pixels = [raster[training == k] for k in (1, 2, 3)]
    pooled = sum((len(each) - 1) * np.cov(each.T) for each in pixels) / (6000 - 3)
    borrowed = [1 / (1 + (len(each) / (6 * 9))**2) for each in pixels]
    densities = np.array([stats.multivariate_normal(each.mean(0), (1 - share) * np.cov(each.T) + share * pooled)
                          .pdf(raster) for each, share in zip(pixels, borrowed)])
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
    pair = truth[60:].ravel(), np.asarray(result)[60:].ravel()
    assert result.report["kappa"] == pytest.approx(metrics.cohen_kappa_score(*pair))
    np.testing.assert_allclose(result.report["f1"], metrics.f1_score(*pair, average=None))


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
    raster[70, 5, 1] = raster[70, 6] = np.nan
    trained = opticl.classify(raster, method=method, training=training, trees=20, outputs=["model"])
    trained.save("model.json", "model")
    for model in "model.json", trained.model:
        np.testing.assert_array_equal(opticl.classify(raster[50:], model=model), np.asarray(trained)[50:])
    assert np.asarray(trained)[70, 6] == 0
    assert (np.asarray(trained)[70, 5] != 0) == (method == "forest")
    with pytest.raises(opticl.InputError, match="3 bands, and this has 2"):
        opticl.classify(raster[..., :2], model="model.json")
    with pytest.warns(opticl.ResultWarning, match="outside"):
        opticl.classify(raster * 10_000, model="model.json")
    text = Path("model.json").read_text()
    for damaged in text[:-99], text.replace('"version":2', '"version":3'), text.replace("[1,2,3]", "[1,2,3,4]"), "[]":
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


def test_the_default_is_a_forest_unless_a_flag_is_the_hulls():
    raster, _, training, _ = gaussians(3, 3)
    assert opticl.classify(raster, training=training).report["method"] == "forest"
    assert opticl.classify(raster, training=training, margin=5).report["method"] == "hull"


def test_trees_learn_what_a_missing_value_means():
    raster, truth, training, validation = gaussians(4, 0.01, 2)
    raster[truth == 2, 2] = np.nan
    raster[100:] = np.nan
    with pytest.warns(opticl.ResultWarning, match="lack the data"):
        report = opticl.classify(raster, training=training, validation=validation, trees=30).report
    assert report["accuracy"] > 0.99
    assert report["unknown"] == report["validation_without_data"] == 2000


@pytest.mark.parametrize("kind, leaf", [("RandomForestClassifier", 1), ("ExtraTreesClassifier", 9)])
def test_a_forest_of_scikit_learns_gives_its_own_answers(kind, leaf):
    raster, truth, *_ = gaussians(7, 0.5, 4)
    names = np.array(["", "bog", "crop", "town", "wood"])[truth[:30].ravel()]
    forest = getattr(ensemble, kind)(25, min_samples_leaf=leaf, random_state=1).fit(raster[:30].reshape(-1, 7), names)
    expected = forest.predict_proba(raster.reshape(-1, 7))
    result = opticl.classify(raster, model=forest, outputs=["probabilities"])
    np.testing.assert_allclose(np.reshape(result.probabilities, (-1, 4)), expected, atol=1e-5)
    np.testing.assert_allclose(expected[range(truth.size), np.ravel(result) - 1], expected.max(1), atol=1e-5)
    assert result.report["names"] == ["bog", "crop", "town", "wood"]


@pytest.mark.parametrize("method", METHODS[1:])
def test_smoothing_mends_stray_pixels_and_leaves_no_seam_between_strips(method):
    random = np.random.default_rng(2)
    truth = np.kron(random.integers(1, 4, (30, 20)), np.ones((25, 25), int))
    raster = (np.eye(4)[truth] + random.normal(0, 0.45, (*truth.shape, 4))).astype("f4")
    np.save("scene.npy", raster)
    training = truth * (random.random(truth.shape) < 0.004)
    plain = opticl.classify(raster, method=method, training=training, trees=15, outputs=["model"])
    smooth = opticl.classify(raster, model=plain.model, smooth=True)
    assert np.mean(np.asarray(plain) == truth) < 0.92
    assert np.mean(np.asarray(smooth) == truth) > 0.98
    np.testing.assert_array_equal(opticl.classify("scene.npy", model=plain.model, smooth=True, memory="4MiB"), smooth)


@pytest.mark.parametrize("bands, dtype", [(1, "f4"), (4, "u2"), (12, "f4")])
def test_sorting_the_pixels_changes_no_vote(bands, dtype):
    raster, _, training, _ = gaussians(bands, 1, 5)
    raster = np.tile((raster * 300 + 9000).round(), (2, 2, 1))
    raster += np.random.default_rng(1).integers(0, 9, raster.shape)
    raster[np.random.default_rng(2).random(raster.shape) < 0.02] = 7
    saved("scene.tif", raster.astype(dtype), nodata=7)
    saved("labels.tif", np.tile(training, (2, 2)).astype("u1"))
    for way in 1, 2:
        values = {"classify.sorted": way, "classify.cell_pixels": 64, "classify.box_pixels": 1, "classify.group": 32}
        table = {"format": "opticl-tuning", "version": 1, "devices": [{"values": values}]}
        Path("tuning.json").write_text(json.dumps(table))
        for outputs in f"-o plain{way}.npy", f"-o rated{way}.npy --save probabilities=shares{way}.npy":
            subprocess.run(f"opticl classify scene.tif --training labels.tif --trees 20 -q {outputs}".split(),
                           env=os.environ | {"OPTICL_TUNING": "tuning.json"}, check=True)
    for name in "plain", "rated", "shares":
        np.testing.assert_array_equal(np.load(f"{name}1.npy"), np.load(f"{name}2.npy"))


def saved(path, values, names=(), nodata=None, corner=(0, 0)):
    bands = np.atleast_3d(values).transpose(2, 0, 1)
    place = PLACE * rasterio.Affine.translation(*corner)
    with rasterio.open(path, "w", "GTiff", *bands.shape[::-1], "EPSG:32632", place, bands.dtype, nodata) as tif:
        tif.write(bands)
        for band, name in enumerate(names, 1):
            tif.set_band_description(band, name)
    return path


def test_a_model_finds_its_bands_by_name():
    raster, _, training, _ = gaussians(3, 3)
    trained = opticl.classify(saved("a.tif", raster, ["red", "nir", "swir"]), training=training, outputs=["model"])
    other = saved("b.tif", raster[..., [2, 0, 0, 1]], ["swir", "blue", "red", "nir"])
    np.testing.assert_array_equal(opticl.classify(other, model=trained.model), trained)
    with pytest.warns(opticl.ResultWarning, match="by position: nir"):
        opticl.classify(saved("c.tif", raster, ["red", "B8", "swir"]), model=trained.model)
    with pytest.raises(opticl.InputError, match="lacks: nir"):
        opticl.classify(saved("d.tif", raster[..., ::2], ["red", "swir"]), model=trained.model)


def test_class_zero_is_a_class_where_nodata_is_another_value():
    raster, truth, *_ = gaussians(3, 9)
    labels = saved("labels.tif", (truth[20:50, 10:60] - 1).astype("u1"), nodata=255, corner=(10, 20))
    result = opticl.classify(saved("scene.tif", raster), training=labels, trees=20)
    assert np.mean(np.asarray(result) == truth - 1) > 0.99
    result.save("classes.tif")
    with rasterio.open("classes.tif") as tif:
        assert tif.nodata not in (None, 0, 1, 2)


def test_points_and_small_plots_train_from_tables_and_geodataframes():
    geopandas = pytest.importorskip("geopandas")
    raster, truth, *_ = gaussians(3, 9)
    scene, (rows, columns) = saved("scene.tif", raster), np.indices((10, 30)).reshape(2, -1)
    x, y = PLACE * (columns + 0.2, rows + 0.2)
    names = np.array(["", "bog", "crop", "wood"])[truth[rows, columns]]
    points = geopandas.GeoDataFrame({"class": names}, geometry=geopandas.points_from_xy(x, y), crs=32632)
    points.assign(x=x, y=y).drop(columns="geometry").to_csv("points.csv")
    for training in "points.csv", points, points.set_geometry(points.buffer(1)).to_crs(4326):
        result = opticl.classify(scene, training=training, trees=20)
        assert result.report["training_pixels"] == np.bincount(truth[rows, columns])[1:].tolist()
        assert np.mean(np.asarray(result) == truth) > 0.99
    result.save("classes.tif")
    written = pytest.importorskip("osgeo.gdal").Open("classes.tif")
    assert written.GetGeoTransform() == PLACE.to_gdal()
    assert written.GetRasterBand(1).GetCategoryNames()[1:] == ["bog", "crop", "wood"]
    with pytest.raises(opticl.InputError, match="numbers its classes"):
        opticl.classify(scene, training=points, validation=truth)


def test_conflicts_layers_and_validation_that_was_trained_on_are_named():
    geopandas = pytest.importorskip("geopandas")
    raster, truth, training, _ = gaussians(3, 9)
    scene = saved("scene.tif", raster)
    for layer, columns in ("apart", [20, 40]), ("crossing", [20, 25]):
        centres = geopandas.points_from_xy(*(PLACE * (np.array(columns), np.array([20, 20]))))
        squares = geopandas.GeoDataFrame({"class": [1, 2]}, geometry=centres.buffer(50, cap_style=3), crs=32632)
        squares.to_file("fields.gpkg", layer=layer)
    assert opticl.classify(scene, training="fields.gpkg[apart]").report["training_pixels"] == [100, 100]
    with pytest.warns(opticl.ResultWarning, match="50 pixel"):
        assert opticl.classify(scene, training="fields.gpkg[crossing]").report["training_pixels"] == [50, 50]
    with pytest.raises(opticl.Error, match="layers"):
        opticl.classify(scene, training="fields.gpkg", strict=True)
    with pytest.warns(opticl.ResultWarning, match="trained on"):
        report = opticl.classify(scene, training=training, validation=truth, trees=10).report
    assert report["validation_trained_on"] == report["validation_pixels"] == 6000


@needs_data
@pytest.mark.parametrize("scene, split, options, accuracy", [
    ("slovenia/ndvi.tif", "", {}, 0.93),
    ("indian_pines/scene.tif", "random_", {"smooth": True}, 0.86),
    ("indian_pines/scene.tif", "block_", {"smooth": True}, 0.70),
    ("indian_pines/scene.tif", "random_", {"method": "likelihood"}, 0.68)])
def test_hard_scenes(scene, split, options, accuracy):
    scene = Path(os.environ["OPTICL_TEST_DATA"], "raster", scene)
    labels = {name: scene.with_name(f"{split}{name}.tif") for name in ("training", "validation")}
    assert opticl.classify(scene, **labels, **options).report["accuracy"] >= accuracy


@needs_data
def test_landsat():
    folder = Path(os.environ["OPTICL_TEST_DATA"], "raster/landsat_para")
    given = dict(training=folder / "training.geojson", validation=folder / "validation.geojson")
    for method in METHODS[1:]:
        assert opticl.classify(sorted(folder.glob("*.TIF")), method=method, **given).report["accuracy"] >= 0.995
    with pytest.warns(opticl.ResultWarning, match="forest"):
        opticl.classify(sorted(folder.glob("*.TIF")), method="hull", bands=[1, 2, 3, 4, 5, 7], **given)
