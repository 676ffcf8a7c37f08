"""What surrounds a burst: its times, and the film that its results make."""
import os

import numpy as np
import pytest

import opticl

ndimage = pytest.importorskip("scipy.ndimage")
fits = pytest.importorskip("astropy.io.fits")

SIDE = 192
INNER = slice(48, -48), slice(48, -48)


def surface(seed=0):
    noise = np.random.default_rng(seed).normal(size=(2 * SIDE, 2 * SIDE))
    return 100 + 100 * (ndimage.gaussian_filter(noise, 2) + ndimage.gaussian_filter(noise, 6))


def seen(scene, degrees=0, shift=0j, stretch=0, seed=0):
    """The picture's pixel p shows the scene at p turned back, less the shift, and then distorted."""
    y, x = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    warp = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, SIDE, SIDE)), (0, 24, 24), mode="wrap")
    warp -= warp.mean((1, 2), keepdims=True)
    place = (x + 1j * y - shift) * np.exp(-1j * np.radians(degrees)) + stretch / warp.std() * (warp[0] + 1j * warp[1])
    return ndimage.map_coordinates(scene, [place.imag + SIDE, place.real + SIDE]).astype("f4")


def change(first, second):
    return np.std((np.asarray(first) - second)[INNER]) / np.std(second[INNER])


def test_a_film_is_turned_back_and_held_still(command):
    scene = surface()
    np.save("film.npy", [seen(scene, 3 * i, 2.6 * i - 1.3j * i) for i in range(12)])
    command("destretch", "film.npy", "--stream", "-o", "steady.npy")
    steady = np.load("steady.npy")
    assert max(change(picture, steady[0]) for picture in steady) < 0.06
    assert np.isnan(steady[-1, 0, 0])


def test_seeing_s_distortions_are_taken_out_while_the_scene_evolves():
    first, last = surface(1), surface(2)
    scenes = [first * np.cos(0.08 * i) + last * np.sin(0.08 * i) for i in range(16)]
    pictures = [seen(scene, stretch=0.8 * (i > 0), seed=i) for i, scene in enumerate(scenes)]
    destretch = opticl.plan("destretch", pictures[0])
    steady = [np.array(destretch(picture)) for picture in pictures]
    before, after = (np.mean([change(b, a) for a, b in zip(film[1:], film[2:])]) for film in (pictures, steady))
    assert after < 0.4 * before
    assert change(steady[-1], seen(scenes[-1])) < 0.25


def test_a_picture_of_something_else_is_warned_of():
    destretch = opticl.plan("destretch", seen(surface(1)))
    destretch(seen(surface(1)))
    with pytest.warns(opticl.ResultWarning, match="too little in common"):
        destretch(seen(surface(2)))


def test_a_batch_of_bursts_gives_registered_results(command):
    noise = np.random.default_rng(0).normal(0, 0.1, (10, SIDE, SIDE))
    for i in range(3):
        np.save(f"burst{i}.npy", (seen(surface(), 2 * i, 4 * i) + noise).astype("f4"))
    command("run", "speckle fft=pease ! destretch", "burst0.npy", "burst1.npy", "burst2.npy", "-o", "out/{name}.npy")
    assert change(np.load("out/burst2.npy"), np.load("out/burst0.npy")) < 0.06


def test_the_header_has_the_burst_s_own_times(command):
    os.mkdir("burst")
    for i in range(12):
        cards = {"DATE-BEG": f"2024-01-01T23:59:{48 + i}.50", "DATE-END": f"2024-01-01T23:59:{48 + i}.51",
                 "XPOSURE": 0.01, "NSUMEXP": 1, "DATAMEAN": 100.0}
        fits.writeto(f"burst/{i}.fits", seen(surface(), shift=i / 4) * (i > 0), fits.Header(cards))
    command("speckle", "burst", "--fft=pease", "-o", "out.fits")
    header = fits.getheader("out.fits")
    times = [header[key].rstrip("0") for key in ("DATE-BEG", "DATE-AVG", "DATE-END")]
    assert times == ["2024-01-01T23:59:49.5", "2024-01-01T23:59:54.505", "2024-01-01T23:59:59.51"]
    assert (header["NSUMEXP"], header["TEXPOSUR"], header["XPOSURE"]) == pytest.approx((11, 0.01, 0.11))
    assert "DATAMEAN" not in header
