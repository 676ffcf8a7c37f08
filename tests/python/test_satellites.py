"""What comes with satellite pictures: RPCs in other files, collars, masks, clouds, bands and vertical systems."""
import re
from pathlib import Path

import numpy as np
import pytest
from cameras import ORIGIN, UTM, cv2, errors, gdal, ndimage, nmad, rasterio, satellite, warp

import opticl

FOOT = 1200 / 3937


@pytest.fixture
def pair():
    return [satellite("a.tif", 0.15), satellite("b.tif", -0.15)]


def edit(name, change):
    file = gdal.Open(name, gdal.GA_Update)
    file.WriteArray(change(file.ReadAsArray()))


def assert_level(result):
    result.save("dsm.tif")
    found = errors("dsm.tif")
    assert abs(np.median(found)) < 0.2 and nmad(found) < 0.35 and np.mean(abs(found) > 5) < 0.001


def heights_about_origin(result, radius):
    result.save("dsm.tif")
    with rasterio.open("dsm.tif") as file:
        x, y = file.transform * (np.indices(file.shape)[::-1] + 0.5)
        return file.read(1)[np.hypot(x - ORIGIN[0], y - ORIGIN[1]) < radius]


def rpc_text(rpc, style):
    lines = []
    for key, value in rpc.items():
        terms = value.split()
        if style == "RPB":
            name = key.replace("_OFF", "Offset").replace("_COEFF", "Coef").replace("_", "")
            lines.append(f"\t{name} = ({', '.join(terms)});" if terms[1:] else f"\t{name} = {value};")
        elif not terms[1:]:
            shifted = float(value) + (style == "XML" and key in ("LINE_OFF", "SAMP_OFF"))
            lines.append({"geom": f"{key.lower()}:  {value}", "TXT": f"{key}: {float(value):+012.12f} units",
                          "XML": f"<{key}>{shifted}</{key}><FIRST_ROW>1</FIRST_ROW><FIRST_COL>1</FIRST_COL>"}[style])
        else:
            form = {"geom": "{low}_{0:02}:  {2}", "TXT": "{key}_{1}: {2}", "XML": "<{key}_{1}>{2}</{key}_{1}>"}[style]
            lines += [form.format(i, i + 1, term, key=key, low=key.lower()) for i, term in enumerate(terms)]
    return "\r\n".join(lines)


@pytest.mark.parametrize("ending, given",
                         [(".geom", False), ("_RPC_ORG.TXT", False), ("-own.RPB", True), ("-own.XML", True)])
def test_rpcs_from_a_file_follow_a_crop(pair, ending, given):
    for name, corner in zip(pair, [(12, 5), (3, 17)]):
        whole = gdal.Open(name)
        crop = gdal.GetDriverByName("GTiff").Create("crop-" + name, 200, 200)
        crop.WriteArray(whole.ReadAsArray(*corner, 200, 200))
        crop.SetGeoTransform([corner[0], 1, 0, corner[1], 0, 1])
        del crop
        Path(f"crop-{name[0]}{ending}").write_text(rpc_text(whole.GetMetadata("RPC"), ending.split(".")[1]))
    result = opticl.dem(["crop-a.tif", "crop-b.tif"], rpc=f"crop-a{ending},crop-b{ending}" if given else None)
    assert result.report["vertical_parallax_px"][0] < 0.1
    assert_level(result)


def test_a_file_of_rpcs_with_a_term_missing_is_named(pair):
    text = rpc_text(gdal.Open("a.tif").GetMetadata("RPC"), "geom")
    Path("a.geom").write_text(re.sub("line_num_coeff_07.*", "", text))
    with pytest.raises(opticl.InputError, match="a.geom.*lack term 8"):
        opticl.dem(pair)


def test_a_black_collar_is_left_out(pair):
    y, x = np.indices((220, 220))
    for index, name in enumerate(pair):
        edit(name, lambda values: values * ((x + 0.3 * y > 50) & (y + 0.2 * x < 215 - 25 * index)))
    assert_level(opticl.dem(pair))


@pytest.mark.parametrize("kind", ["ripples", "swell", "cloud"])
def test_water_and_cloud_give_holes(pair, kind):
    rows, columns = np.indices((220, 220))
    # A shore lies on the ground, and a cloud has drifted between the pictures.
    middles = [(110, 105), (110, 117)] if kind == "cloud" else [(116, 112), (104, 112)]
    for seed, name in enumerate(pair):
        inside = np.hypot(rows - middles[seed][0], columns - middles[seed][1]) < 52
        waves = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=inside.shape),
                                        0.6 if kind == "ripples" else 2.5)
        edit(name, lambda values: np.where(inside, 255 if kind == "cloud" else 60 + 10 * waves / waves.std(), values))
    result = opticl.dem(pair)
    assert np.isfinite(heights_about_origin(result, 18)).mean() < 0.02
    assert np.mean(abs(errors("dsm.tif")) > 10) < 0.001


@pytest.mark.parametrize("masks", ["masks", "masks/a_mask.png,", ["masks/a_mask.png", "clear.png"]])
def test_only_pixels_where_a_mask_is_zero_are_used(pair, masks):
    Path("masks").mkdir()
    cv2.imwrite("masks/a_mask.png", cv2.circle(np.zeros((220, 220), "u1"), (110, 110), 40, 1, -1))
    cv2.imwrite("clear.png", np.zeros((220, 220), "u1"))
    result = opticl.dem(pair, masks=masks)
    assert np.isnan(heights_about_origin(result, 15)).all() and np.isfinite(heights_about_origin(result,
                                                                                                 40)).mean() > 0.65
    cv2.imwrite("masks/a_mask.png", np.zeros((100, 220), "u1"))
    with pytest.raises(opticl.InputError, match="has the shape"):
        opticl.dem(pair, masks=masks)


def test_heights_are_obeyed(pair):
    found = np.asarray(opticl.dem(pair, heights=(298, 303), fill=True))
    assert 298 - 1e-3 <= np.nanmin(found) < 298.5 and 302.5 < np.nanmax(found) <= 303 + 1e-3


def undulation():
    place = warp.transform(UTM, "EPSG:4326", [ORIGIN[0]], [ORIGIN[1]])
    return warp.transform("EPSG:4326+5773", "EPSG:4979", *place, [0])[2][0]


def test_an_initial_dem_above_the_geoid_bounds_the_search(pair):
    def model(level, east=0):
        (longitude,), (latitude,) = warp.transform(UTM, "EPSG:4326", [ORIGIN[0] + east], [ORIGIN[1]])
        transform = rasterio.Affine(1e-3, 0, longitude - 0.01, 0, -1e-3, latitude + 0.01)
        with rasterio.open(f"{level}-{east}.tif", "w", "GTiff", 20, 20, 1, "EPSG:4326", transform, "int16") as file:
            file.write(np.full((1, 20, 20), level))
        return file.name

    assert_level(opticl.dem(pair, initial_dem=model(round(300 - undulation()))))
    # The ground is sought down to 100 m under it.
    lowest = np.nanmin(opticl.dem(pair, initial_dem=model(round(400 - undulation()))))
    assert lowest == pytest.approx(300, abs=0.7)
    with pytest.raises(opticl.InputError, match="no heights where the photographs are"):
        opticl.dem(pair, initial_dem=model(250, east=20_000))


IN_FEET = ('VERT_CS["EGM96 height (ftUS)",VERT_DATUM["EGM96 geoid",2005,AUTHORITY["EPSG","5171"]],'
           'UNIT["US survey foot",0.304800609601219]]')


@pytest.mark.parametrize("how, unit",
                         [(dict(crs=UTM + "+5773"), 1), (dict(geoid="egm96"), 1), (dict(crs=IN_FEET), FOOT)])
def test_heights_follow_the_named_vertical_system(pair, how, unit):
    if unit != 1:
        how = dict(crs=f'COMPD_CS["in feet",{rasterio.CRS.from_string(UTM).to_wkt()},{IN_FEET}]')
    plain, named = (opticl.dem(pair, outputs=["points", "terrain"], **each) for each in ({}, how))
    for output in "heights", "terrain", "points":
        ellipsoidal, orthometric = (each.points[:, 2] if output ==
                                    "points" else getattr(each, output) for each in (plain, named))
        assert np.nanmean(ellipsoidal) - unit * np.nanmean(orthometric) == pytest.approx(undulation(), abs=0.3)
    named.save("dsm.tif")
    named.save("cloud.las", "points")
    assert "EGM96" in rasterio.open("dsm.tif").crs.to_wkt() and b"EGM96" in Path("cloud.las").read_bytes()[:3000]


def test_a_vertical_system_that_cannot_be_reached_is_refused(pair):
    with pytest.raises(opticl.InputError, match="EGM2008"):
        opticl.dem(pair, crs=UTM + "+5773", geoid="egm2008")
    with pytest.raises(opticl.InputError, match="no grid of NAVD88"):
        opticl.dem(pair, crs=UTM + "+5703")


@pytest.mark.parametrize("count", [2, 4, 8])
def test_every_band_reaches_the_orthophoto(pair, count):
    for name in pair:
        file = gdal.Translate("all-" + name, name, bandList=[1] * count, outputType=gdal.GDT_UInt16,
                              creationOptions=["PHOTOMETRIC=MINISBLACK"])
        file.WriteArray(file.ReadAsArray() + 1000 * np.arange(count, dtype="u2")[:, None, None])
        del file
    result = opticl.dem(["all-a.tif", "all-b.tif"], outputs=["ortho"])
    assert_level(result)
    result.save("ortho.tif", "ortho")
    with rasterio.open("ortho.tif") as file:
        bands = file.read(masked=True)
        assert rasterio.enums.ColorInterp.alpha not in file.colorinterp
    np.testing.assert_allclose(bands.mean((1, 2)), 128 + 1000 * np.arange(count), atol=15)
