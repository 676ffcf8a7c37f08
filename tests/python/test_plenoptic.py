"""From plenoptic cameras' own files to displays."""
import hashlib
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest

import opticl

ndimage = pytest.importorskip("scipy.ndimage")
iio = pytest.importorskip("imageio.v2")

DATA = Path(os.environ.get("OPTICL_TEST_DATA", "")) / "lightfield"
samples = pytest.mark.skipif("OPTICL_TEST_DATA" not in os.environ, reason="skipped: OPTICL_TEST_DATA is not set")


def texture(side, blur, contrast, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), blur)
    return 128 + contrast * noise / noise.std()


def wall(views, disparity, blur=1.5, contrast=25):
    scene, steps = texture(96, blur, contrast), np.arange(views) - (views - 1) / 2
    return np.array([[ndimage.shift(scene, (-disparity * v, -disparity * u))[16:80, 16:80] for u in steps]
                     for v in steps], "f4")


def psnr(found, truth):
    return 10 * np.log10(255**2 / np.mean((np.asarray(found, "f4") - truth)**2))


def white_picture(side, pitch, rotation, hexagonal, origin=0j):
    """Round spots, and each pixel's nearest centre."""
    across = pitch * np.exp(1j * rotation)
    down = across * np.exp(1j * np.pi / (3 if hexagonal else 2))
    y, x = np.indices((side, side))
    place = x + 1j * y - origin
    column = np.floor((place / down).imag / (across / down).imag)
    row = np.floor((place / across).imag / (down / across).imag)
    corners = np.array([(column + i) * across + (row + j) * down for i in (0, 1) for j in (0, 1)])
    centres = np.take_along_axis(corners, abs(corners - place).argmin(0)[None], 0)[0]
    return np.exp(-(abs(place - centres) / (0.45 * pitch))**4).astype("f4"), centres + origin


@pytest.mark.parametrize("seed", range(16))
def test_any_lattice_is_found(seed):
    rng = np.random.default_rng(seed)
    hexagonal, pitch = seed % 2 == 0, 20 / 1.4 if seed < 2 else rng.uniform(6, 30)
    rotation = rng.uniform(-25, 25) if seed > 7 else rng.uniform(-0.3, 0.3)
    white = white_picture(int(24 * pitch), pitch, np.radians(rotation), hexagonal, complex(*rng.uniform(0, 9, 2)))[0]
    report = opticl.lenslet(white, white=white).report
    assert report["lattice"] == ("hexagonal" if hexagonal else "square")
    assert report["pitch_px"][0] == pytest.approx(pitch, abs=0.01)
    assert report["rotation_deg"] == pytest.approx(rotation, abs=0.03)


@pytest.mark.parametrize("views", [8, 9, 10, 14])
def test_noise_favours_no_disparity(views):
    faint = wall(views, 0.3, blur=3, contrast=2)
    found = np.asarray(opticl.depth(faint + np.random.default_rng(1).normal(0, 2, faint.shape).astype("f4")))
    assert np.median(found) == pytest.approx(0.3, abs=0.05)
    assert np.mean(abs(found[4:-4, 4:-4] - 0.3) > 0.2) < 0.02


@samples
def test_a_real_guitar_s_smooth_body_is_one_surface():
    found = np.asarray(opticl.depth(opticl.lenslet(DATA / "lytro_guitar_raw/raw.png", bayer="bggr")))
    assert np.mean(abs(abs(found) - 1) < 0.05) < 0.01
    assert np.ptp(np.percentile(found[:, :60], [5, 95])) < 0.2


def test_an_exchanged_grid_is_noticed_and_put_right():
    views = wall(5, 1)
    exchanged = views.swapaxes(0, 1)
    with pytest.warns(opticl.ResultWarning, match="exchanged"):
        assert np.median(opticl.depth(exchanged)) == pytest.approx(1, abs=0.02)
    with pytest.warns(opticl.ResultWarning, match="exchanged"):
        assert np.allclose(opticl.focal_stack(exchanged), opticl.focal_stack(views), atol=1e-3)
    assert np.median(opticl.depth(exchanged[::-1, ::-1], transpose=True, flip="both")) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("planes", [9, 10])
def test_photographs_of_a_focal_stack_are_told_and_registered(planes):
    scene = texture(160, 1, 40)
    os.mkdir("stack")
    for plane in range(planes):
        halves = [ndimage.gaussian_filter(scene, 0.8 * abs(plane - sharp)) for sharp in (2, 6)]
        zoom = 1.01**(plane - planes // 2)
        seen = ndimage.affine_transform(np.hstack([halves[0][:, :80], halves[1][:, 80:]]), np.eye(2) / zoom,
                                        79.5 * (1 - 1 / zoom), mode="nearest")
        iio.imwrite(f"stack/IMG_{plane:04}.png", (seen * zoom).round().clip(0, 255).astype("u1"))
    result = opticl.depth("stack", disparities=(0, planes - 1), outputs=["all-in-focus"])
    assert abs(np.asarray(result)[12:-12, 12:60] - 2).max() < 0.5
    assert abs(np.asarray(result)[12:-12, 100:-12] - 6).max() < 0.5
    assert np.corrcoef(result.all_in_focus[12:-12, 12:-12].flat, scene[12:-12, 12:-12].flat)[0, 1] > 0.97


@samples
def test_a_real_stack_s_board_is_flat():
    found = np.asarray(opticl.depth(DATA / "photographed_stack", disparities=(0, 9)))
    board = np.ones(found.shape, bool)
    board[85:350, 45:475] = False
    assert np.mean(abs(found[board] - np.median(found[board])) > 1) < 0.1


def test_an_eslf_picture_and_a_star_of_views_go_into_depth():
    views = wall(7, 0.6).round().clip(0, 255).astype("u1")
    iio.imwrite("scene_eslf.png", views.transpose(2, 0, 3, 1).reshape(64 * 7, 64 * 7))
    assert np.array_equal(opticl.depth("scene_eslf.png"), opticl.depth(views))
    os.mkdir("star")
    for v, u in np.ndindex(7, 7):
        if 3 in (u, v) or abs(u - 3) == abs(v - 3):
            iio.imwrite(f"star/view_{v}_{u}.png", views[v, u])
    star = opticl.depth("star")
    assert star.report["views_used"] == 25
    assert abs(np.asarray(star)[8:-8, 8:-8] - 0.6).max() < 0.07


@samples
def test_upscaling_beats_bicubic_enlargement_by_two_decibels():
    views = np.array([[iio.imread(DATA / f"stanford_cards/view_{v}_{u}.jpg")
                     for u in range(5)] for v in range(5)], "f4")
    small = views.reshape(5, 5, 128, 3, 128, 3, 3).mean((3, 5))
    enlarged = ndimage.zoom(small[2, 2], (3, 3, 1), mode="nearest", grid_mode=True)
    fine = opticl.depth(small, upscale=3, outputs=["all-in-focus"]).all_in_focus
    assert psnr(fine, views[2, 2]) > psnr(enlarged, views[2, 2]) + 2


def lytro_metadata(shape, bits, zoom=100, focus=500):
    levels = [dict.fromkeys(["r", "gr", "gb", "b"], level) for level in (64, 2**bits - 1)]
    details = dict(pixelFormat=dict(black=levels[0], white=levels[1]), pixelPacking=dict(bitsPerPixel=bits),
                   mosaic=dict(upperLeftPixel="b"))
    colour = dict(gamma=0.5, whiteBalanceGain=dict(r=2, gr=1, gb=1, b=1.25))
    colour["ccm" if bits == 10 else "ccmRgbToSrgbArray"] = [1.5, -0.5, 0, 0, 1, 0, 0, -0.25, 1.25]
    array = dict(lensPitch=13.9e-6, rotation=0.004, scaleFactor=dict(x=1, y=1), sensorOffset=dict(x=0, y=0))
    return dict(image=dict(height=shape[0],
                           width=shape[1],
                           color=colour,
                           **details if bits == 10 else dict(rawDetails=details)),
                devices=dict(mla=array,
                             lens=dict(zoomStep=zoom,
                                       focusStep=focus),
                             sensor=dict(pixelPitch=1.4e-6)))


def save_container(name, packed, metadata):
    def section(kind, data):
        label = "sha1-" + hashlib.sha1(data).hexdigest()
        head = b"\x89LF" + kind + b"\r\n\x1a\n\0\0\0\0" + struct.pack(">I", len(data)) + label.encode() + bytes(35)
        return label, head + data + bytes(-len(data) % 16)
    picture, described, private = (section(b"C", data) for data in (packed, json.dumps(metadata).encode(), b"{}"))
    frames = [dict(frame=dict(imageRef=picture[0], metadataRef=described[0], privateMetadataRef=private[0]))]
    contents = dict(frames=frames) if name.endswith(".lfr") else dict(picture=dict(frameArray=frames))
    # imageio counts on five bytes of padding after the table.
    table = section(b"M", json.dumps(contents).encode().ljust(1024 - 5))
    # An Illum's file has eight more chunks, and its table of contents last.
    others = [section(b"C", b"%d" % index) for index in range(1, 9)]
    sections = [picture, described, private]
    sections = sections + others + [table] if name.endswith(".lfr") else [table] + sections
    Path(name).write_bytes(b"\x89LFP\r\n\x1a\n\0\0\0\1\0\0\0\0" + b"".join(each[1] for each in sections))


@pytest.mark.parametrize("name, shape, bits, reader", [("a.lfp", (3280, 3280), 12, "lytro-lfp"),
                                                       ("a.lfr", (5368, 7728), 10, "lytro-lfr")])
def test_lytro_s_packing_is_read_as_imageio_reads_it(name, shape, bits, reader, command):
    packed = np.random.default_rng(0).bytes(shape[0] * shape[1] * bits // 8)
    save_container(name, packed, lytro_metadata(shape, bits))
    options = dict(include_thumbnail=False) if bits == 10 else {}
    expected = np.rint(np.asarray(iio.imread(name, format=reader, **options)) * (2**bits - 1))
    Path("b.RAW").write_bytes(packed)
    Path("b.TXT").write_text(json.dumps(dict(master=dict(picture=lytro_metadata(shape, bits)))))
    for source in name, "b.RAW":
        command("crop", source, "-o", "pixels.npy")
        assert np.array_equal(np.load("pixels.npy"), expected)
    Path(name).write_bytes(Path(name).read_bytes()[:100_000])
    with pytest.raises(opticl.InputError, match="truncated"):
        opticl.lenslet(name)


def packed_in_twelve_bits(light):
    first, second = (64 + light * (4095 - 64)).round().astype("u2").reshape(-1, 2).T
    return np.column_stack([first >> 4, (first & 15) << 4 | second >> 8, second & 255]).astype("u1").tobytes()


def test_a_lytro_s_picture_is_developed_with_its_nearest_white():
    side = 320
    tint = np.tile([[0.8, 1], [1, 0.5]], (side // 2, side // 2))
    os.mkdir("whites")
    for index, (zoom, focus, shift) in enumerate([(100, 100, 2), (110, 500, 3j), (100, 480, 0), (400, 500, 3)]):
        white = white_picture(side, 13.9 / 1.4, 0.004, True, 159.5 + 159.5j + shift)[0] * tint
        Path(f"whites/MOD_{index}.RAW").write_bytes(packed_in_twelve_bits(0.9 * white))
        Path(f"whites/MOD_{index}.TXT").write_text(json.dumps(lytro_metadata((side, side), 12, zoom, focus)))
    colour = np.tile([[0.2, 0.4], [0.4, 0.6]], (side // 2, side // 2))
    light = white_picture(side, 13.9 / 1.4, 0.004, True, 159.5 + 159.5j)[0] * tint * colour
    save_container("a.lfp", packed_in_twelve_bits(light), lytro_metadata((side, side), 12))
    shown = 4095 * np.sqrt([1.5 * 0.6 - 0.5 * 0.4, 0.4, 1.25 * 0.2 - 0.25 * 0.4])
    result = opticl.lenslet("a.lfp", white="whites")
    assert "MOD_2.RAW" in result.report.values()
    assert np.allclose(np.asarray(result)[2:7, 2:7, 2:-2, 2:-2], shown, rtol=0.04)
    alone = opticl.lenslet("a.lfp")
    assert np.allclose(np.asarray(alone)[4, 4].mean((0, 1)), shown, rtol=0.04)


@samples
def test_a_real_container_s_refocused_pictures_are_a_stack():
    assert opticl.depth(DATA / "lytro_container/IMG_0001-stk.lfp").report["planes"] == 12


@pytest.mark.parametrize("hexagonal, patch", [(True, 5), (False, -6)])
def test_a_focused_camera_resolves_more_than_its_lenslets(hexagonal, patch):
    pitch, scene = 23, texture(260, 1.2, 30)
    white, centres = white_picture(600, pitch, 0, hexagonal)
    y, x = np.indices(white.shape)
    seen = centres * abs(patch) / pitch - np.sign(patch) * (x + 1j * y - centres) + 30 + 30j
    raw = (white * ndimage.map_coordinates(scene, [seen.imag, seen.real])).astype("f4")
    middle = np.asarray(opticl.lenslet(raw, white=white, focused=True))[2, 2]
    assert middle.shape[1] > 20 * abs(patch)
    y, x = np.indices((60, 60))
    starts = np.arange(50, 62, 0.5)
    parts = (ndimage.map_coordinates(scene, [y + top, x + left], order=1) for top in starts for left in starts)
    likeness = max(np.corrcoef(middle[20:80, 20:80].flat, part.flat)[0, 1] for part in parts)
    assert likeness > 0.96


def test_a_new_view_fills_what_a_card_hid_with_the_background():
    picture, disparity = np.full((48, 48), 50, "f4"), np.zeros((48, 48), "f4")
    picture[16:32, 16:32] = 200
    disparity[16:32, 16:32] = 2
    result = opticl.synthesize(picture, disparity, grid=(3, 3), step=2, outputs=["views"])
    for v, u in np.ndindex(3, 3):
        assert np.allclose(result.views[v, u], np.roll(picture, (4 - 4 * v, 4 - 4 * u), (0, 1)), atol=1)
    assert np.array_equal(result.display, result.views.swapaxes(1, 2).reshape(144, 144))
    quilt = opticl.synthesize(picture, disparity, layout="quilt", grid=(2, 3), step=2, outputs=["views"])
    assert np.array_equal(quilt.display, quilt.views.reshape(2, 3, 48, 48)[::-1].swapaxes(1, 2).reshape(96, 144))


@samples
def test_new_views_of_cotton_match_the_real_ones():
    def view(v, u):
        return np.asarray(iio.imread(DATA / f"hci_cotton_crop/input_Cam{9 * v + u:03}.png"))
    views = opticl.synthesize(view(4, 4), DATA / "hci_cotton_crop/gt_disp_lowres.pfm", outputs=["views"]).views
    for v, u in (0, 0), (0, 8), (8, 0), (8, 8):
        assert psnr(views[v, u, 15:-15, 15:-15], view(v, u)[15:-15, 15:-15]) > 40


def test_a_stream_of_raw_frames_feeds_a_display(command):
    np.save("raw.npy", [wall(5, disparity).transpose(2, 0, 3, 1).reshape(320, 320) for disparity in (0.5, -1)])
    command("run", "lenslet pitch=5 ! depth ! synthesize layout=side-by-side", "raw.npy", "--stream",
            "-o", "pair_%d.npy")
    for frame, disparity in enumerate((0.5, -1)):
        pair, views = np.load(f"pair_{frame}.npy"), wall(5, disparity)
        assert psnr(pair[8:-8, 8:56], views[2, 0, 8:-8, 8:-8]) > 38
        assert psnr(pair[8:-8, 72:120], views[2, 4, 8:-8, 8:-8]) > 38
