"""Arrays of every sort, their metadata, and their memory."""
import pickle
import resource
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import opticl

VALUES = np.random.default_rng(1).integers(0, 100, (20, 30))


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", ">i4", "i8", "u8", "f2", ">f4", "f8", "g"])
@pytest.mark.parametrize("laid_out", [np.array, np.asfortranarray, unaligned, np.ndarray.tolist, memoryview,
                                      lambda a: a[::-1].copy()[::-1], lambda a: np.repeat(a, 3, 1)[:, ::3]])
def test_any_type_and_layout_gives_the_same(dtype, laid_out):
    np.testing.assert_allclose(opticl.blur(laid_out(VALUES.astype(dtype))), opticl.blur(VALUES.astype("f4")), rtol=1e-6)


def test_masks_and_infinities_are_missing_values():
    holes = VALUES % 7 == 0
    expected = opticl.blur(np.where(holes, np.nan, VALUES))
    assert np.isnan(expected.main[holes]).all()
    np.testing.assert_array_equal(opticl.blur(np.ma.array(VALUES, mask=holes)), expected)
    np.testing.assert_array_equal(opticl.blur(np.where(holes, np.inf, VALUES)), expected)
    assert opticl.hull(np.ma.array(VALUES + 1, mask=holes)).report["count"] == (~holes).sum()
    assert opticl.hull(VALUES + 1, mask=holes).report["count"] == holes.sum()


def test_a_contiguous_input_is_not_copied_and_outputs_last():
    big = np.ones((1000, 1000), np.float32)
    big.flags.writeable = False
    first = opticl.blur(big).main
    tracemalloc.start()
    later = [opticl.blur(big * k).main[0, 0] for k in (2, 3)]
    tracemalloc.reset_peak()
    opticl.blur(big)
    assert tracemalloc.get_traced_memory()[1] < big.nbytes / 10
    tracemalloc.stop()
    opticl.forget()
    np.testing.assert_allclose([first.min(), first.max(), *later], [1, 1, 2, 3], rtol=1e-5)
    first[0, 0] = 5
    assert type(first.mean()) is np.float32 and type(first + 1) is np.ndarray


def test_changed_calibrations_are_noticed():
    dark = np.zeros(VALUES.shape)
    for level in 1, 2:
        dark[:] = level
        np.save("dark.npy", dark)
        for given in dark, "dark.npy":
            np.testing.assert_array_equal(opticl.calibrate(VALUES, dark=given), VALUES - level)


def test_places_pass_to_and_from_rasterio():
    rasterio = pytest.importorskip("rasterio")
    transform = rasterio.Affine(30, 0, 500000, 0, -30, 4000000)
    bands = np.stack([VALUES] * 6).astype("i2")
    profile = dict(driver="GTiff", height=20, width=30, count=6, dtype="int16", crs="EPSG:32633", transform=transform,
                   nodata=7)
    with rasterio.open("in.tif", "w", **profile) as file:
        file.write(bands)
    with rasterio.open("in.tif") as file:
        result = opticl.scale(file.read(), factor=0.5, header=file.profile)
    np.testing.assert_array_equal(result, opticl.scale("in.tif", factor=0.5))
    with rasterio.open("out.tif", "w", **result.main.profile) as file:
        file.write(np.moveaxis(result.main, -1, 0))
    result.save("saved.tif")
    for name in "out.tif", "saved.tif":
        with rasterio.open(name) as file:
            assert file.transform == transform * transform.scale(2) and file.crs.to_epsg() == 32633 and file.count == 6
    read = opticl.read("in.tif")
    np.testing.assert_array_equal(np.isnan(read[..., 0]), VALUES == 7)
    assert read[1:].transform is None
    assert pickle.loads(pickle.dumps(read)).transform == read.transform == transform[:6]


def test_headers_pass_to_and_from_astropy():
    fits, wcs = pytest.importorskip("astropy.io.fits"), pytest.importorskip("astropy.wcs")
    header = fits.Header(dict(CTYPE1="RA---TAN", CTYPE2="DEC--TAN", CRVAL1=10.0, CRVAL2=20.0, CRPIX1=5.0, CRPIX2=6.0,
                              CDELT1=-1e-3, CDELT2=1e-3, HISTORY="made up", BLANKED=None))
    halved = opticl.scale(VALUES, factor=0.5, header=header).main
    np.testing.assert_allclose(wcs.WCS(fits.Header(halved.header)).pixel_to_world_values(3, 4),
                               wcs.WCS(header).pixel_to_world_values(6.5, 8.5), rtol=1e-12)
    opticl.write("halved.fits", halved)
    assert fits.getheader("halved.fits")["CDELT2"] == 2e-3


def test_a_plan_writes_into_given_arrays():
    frame, out = opticl.pinned((20, 30)), opticl.pinned((20, 30))
    step = opticl.plan(opticl.blur, frame, sigma=2)
    frame[:] = VALUES
    assert np.shares_memory(step(frame, out=out).main, out)
    np.testing.assert_array_equal(out, opticl.blur(frame, sigma=2))
    for bad in np.empty((20, 30), "f8"), np.empty((30, 20), "f4").T, np.empty((5, 5), "f4"):
        with pytest.raises(opticl.InputError):
            step(frame, out=bad)


def test_results_stay_on_the_device_with_their_headers():
    held = opticl.scale(opticl.to_device(VALUES.astype("f4"), header={"PIXSCALE": 0.1}), factor=0.5, on_device=True)
    assert isinstance(held.main, opticl.DeviceArray) and held.main.header["PIXSCALE"] == 0.2
    np.testing.assert_array_equal(opticl.blur(held), opticl.blur(opticl.scale(VALUES.astype("f4"), factor=0.5)))


def test_pyopencl_shares_the_memory():
    cl, arrays = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
    expected = opticl.blur(VALUES.astype("f4")).main
    own = cl.CommandQueue(cl.Context(opticl.pyopencl_queue().context.devices))
    for queue in opticl.pyopencl_queue(), own:
        result = opticl.blur(arrays.to_device(queue, VALUES.astype("f4")), on_device=True)
        shared = result.main.to_pyopencl(queue)
        shared.set(2 * shared.get())
        np.testing.assert_array_equal(result, 2 * expected)
        del result
        opticl.blur(arrays.zeros_like(shared), on_device=True)
        np.testing.assert_array_equal(shared.get(), 2 * expected)


def test_ten_thousand_calls_allocate_nothing_more():
    frames = VALUES.astype("f4"), VALUES[:10].astype("u1")
    session = opticl.to_device(frames[0]).session

    def use(calls):
        for i in range(calls):
            opticl.grey(frames[i % 2]).main
        return session.allocations(), int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    (buffers, memory), (buffers_later, memory_later) = use(500), use(10_000)
    assert buffers_later == buffers and memory_later - memory < 1 << 20


def test_jupyter_shows_pictures_and_text_as_text():
    with pytest.warns(opticl.ResultWarning):
        np.save("<b>.npy", VALUES + 2 ** 40)
        result = opticl.blur("<b>.npy")
    page = result._repr_html_()
    assert "data:image/png;base64," in page and "&lt;b&gt;.npy" in page and "<b>" not in page
    assert result._repr_png_().startswith(b"\x89PNG")
