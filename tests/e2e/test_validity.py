"""Samples without data, transparent ones and outliers, with GDAL as the judge."""
import json
import pathlib

import nibabel
import numpy as np
import pytest
from osgeo import gdal
from PIL import Image
from scipy.ndimage import gaussian_filter

import rasters
from scenes import noisy, read, stripes

TRUTH = stripes((60, 80))
GREY = noisy(TRUTH, sigma=8)
HOLE = np.zeros(TRUTH.shape, bool)
HOLE[:20, 10:50] = True
TEXTURE = (900 * gaussian_filter(np.random.default_rng(0).normal(size=(80, 100)), 2)).astype("f4")


def test_no_data_is_per_band(gibbs):
    values = noisy(TRUTH, sigma=3, channels=3)
    values[20:40, 20:40] = 0, 30, 220
    rasters.save("in.tif", values, no_data=0)
    for job in "denoise", "deblur --gaussian 0.3":
        gibbs(f"{job} in.tif -o out.tif")
        result, valid = rasters.load("out.tif")
        assert np.array_equal(valid, values != 0)
        assert np.abs(result[23:37, 23:37] - np.array([0, 30, 220])).max() <= 6


@pytest.mark.parametrize("dtype, blank", [
    ("f8", np.finfo("f8").min), ("f8", -9999.123456789), ("f4", np.finfo("f4").min),
    ("u4", 2**32 - 1), ("i4", 1 - 2**31)])
def test_no_data_values_are_kept_exactly(gibbs, dtype, blank):
    rasters.save("in.tif", np.where(HOLE, blank, GREY).astype(dtype), no_data=float(blank))
    gibbs("denoise in.tif -o out.tif")
    result, valid = rasters.load("out.tif")
    assert np.array_equal(valid[..., 0], ~HOLE) and np.all(result[HOLE] == blank)
    assert np.std(result[~HOLE, 0] - 60.0 * TRUTH[~HOLE]) < 5


def test_a_neighbour_of_the_no_data_value_is_valid(gibbs):
    values = np.full((20, 20), 2**32 - 2, "u4")
    values[:5] += 1
    rasters.save("in.tif", values, no_data=2**32 - 1)
    gibbs("denoise in.tif --lambda 0 -o out.tif")
    assert np.array_equal(rasters.load("out.tif")[1][..., 0], values < 2**32 - 1)


def test_no_data_survives_palettes_inversion_and_stretching(gibbs):
    def paint(raster):
        table = gdal.ColorTable()
        for index, colour in enumerate([(9, 9, 9), (9, 9, 9), (0, 200, 0), (200, 0, 0)]):
            table.SetColorEntry(index, colour)
        raster.GetRasterBand(1).SetColorTable(table)

    for options in {"edit": paint}, {"options": ["PHOTOMETRIC=MINISWHITE"]}, {
            "options": ["NBITS=4"]}:
        blank = 0 if "edit" in options else 7
        rasters.save("in.tif", np.where(HOLE, blank, TRUTH).astype("u1"), blank, **options)
        gibbs("denoise in.tif --sigma 3 -o out.tif")
        assert np.array_equal(rasters.load("out.tif")[1][..., 0], ~HOLE)


@pytest.mark.parametrize("job", ["denoise", "deblur --gaussian 1", "superres", "label --classes 3"])
def test_what_is_masked_or_transparent_has_no_influence(gibbs, job):
    results = []
    for hidden in 0, 255:
        values = np.where(HOLE, hidden, GREY).astype("u1")
        rasters.save("in.tif", values, mask=~HOLE)
        Image.fromarray(np.dstack([values, np.where(HOLE, 0, 255).astype("u1")])).save("in.png")
        gibbs(f"{job} in.tif -o out.tif")
        gibbs(f"{job} in.png -o out.png")
        result, valid = rasters.load("out.tif")
        step = len(result) // len(HOLE)
        assert np.array_equal(valid[::step, ::step, 0], ~HOLE)
        results.append([result[valid], np.atleast_3d(read("out.png"))[..., :1][valid]])
    assert np.array_equal(*results) and np.array_equal(*results[0])


def test_other_outputs_mark_the_same_pixels(gibbs):
    rasters.save("in.tif", GREY, mask=~HOLE)
    gibbs("denoise in.tif -o out.png")
    assert np.array_equal(read("out.png")[..., 1] > 0, ~HOLE)
    gibbs("flow in.tif in.tif -o flow.tif --warped warped.tif")
    rasters.save("blank.tif", np.where(HOLE, 0, GREY), no_data=0)
    gibbs("denoise blank.tif -o blank.png")
    for name in "flow.tif", "warped.tif", "blank.png":
        assert np.array_equal(rasters.load(name)[1][..., 0], ~HOLE)


def test_a_cutout_is_enlarged_without_its_hidden_colour(gibbs):
    disc = np.hypot(*(np.indices((48, 48)) - 24)) < 15
    Image.fromarray((disc[..., None] * np.uint8([230, 230, 230, 255]))).save("in.png")
    gibbs("superres in.png --scale 3 -o out.png")
    result = read("out.png")
    assert np.abs(result[result[..., 3] > 0][:, :3] - 230.0).max() <= 1


def test_nan_in_nifti_has_no_data(gibbs):
    volume = np.stack([np.where(HOLE, np.nan, GREY)] * 3).astype("f4")
    nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), "in.nii")
    gibbs("denoise in.nii -o out.nii")
    assert np.array_equal(np.isnan(nibabel.load("out.nii").get_fdata().T), np.isnan(volume))
    gibbs("label in.nii --classes 3 -o out.npy")
    assert np.array_equal(np.load("out.npy") == 0, np.isnan(volume))


def test_register_fills_beyond_the_moving_image(gibbs):
    np.save("fixed.npy", TEXTURE[:, 6:])
    for name, moving, option, expected in [
        ("ct.npy", TEXTURE - 1000, "", (TEXTURE[:, :-6] - 1000).min()),
        ("bright.npy", TEXTURE + 1000, "", 0), ("bright.npy", TEXTURE + 1000, "--fill -7", -7),
        ("blank.tif", TEXTURE, "", -9999),
    ]:
        moving = moving[:, :-6]
        rasters.save(name, moving, -9999) if name.endswith("tif") else np.save(name, moving)
        gibbs(f"register fixed.npy {name} --model translation {option} -o out.npy")
        assert np.all(np.load("out.npy")[:, -4:] == expected)


@pytest.mark.parametrize("value", [1e4, -1e8, 1e20])
@pytest.mark.parametrize("job", ["denoise", "deblur --gaussian 1", "superres in.npy",
                                 "label --classes 3", "grabcut --box 30,5,80,60 --weight 1"])
def test_a_hot_pixel_does_only_local_harm(gibbs, job, value):
    results = []
    for hot in False, True:
        values = GREY.astype("f4")
        values[30, 40] = value if hot else values[30, 40]
        np.save("in.npy", values)
        gibbs(f"{job} in.npy -o out.npy")
        results.append(np.load("out.npy").astype(float))
    step = len(results[0]) // len(GREY)
    change = np.abs(results[1] - results[0])[::step, ::step]
    change[24:37, 34:47] = 0
    assert np.mean(change > (0 if job.startswith(("label", "grabcut")) else 4)) < 0.002


def test_a_hot_pixel_does_not_hide_motion(gibbs):
    for name, values in ("a.npy", TEXTURE[:, 3:].copy()), ("b.npy", TEXTURE[:, :-3].copy()):
        values[40, 50] = 1e7
        np.save(name, values)
    assert gibbs("register a.npy b.npy --model translation")["matrix"][2] == pytest.approx(3, 0.02)
    gibbs("flow a.npy b.npy -o flow.npy")
    gibbs("stereo b.npy a.npy -o disparity.npy")
    assert np.median(np.load("flow.npy")[..., 0]) == pytest.approx(3, abs=0.1)
    assert np.median(np.load("disparity.npy")) == pytest.approx(3, abs=0.2)


def test_an_undeclared_fill_value_is_left_out_and_kept(gibbs):
    np.save("in.npy", np.where(HOLE, -3e38, GREY).astype("f4"))
    gibbs("denoise in.npy -o out.npy")
    result = np.load("out.npy")
    assert np.all(result[HOLE] == np.float32(-3e38))
    assert np.std(result[~HOLE] - 60.0 * TRUTH[~HOLE]) < 5
    gibbs("label in.npy --classes 3 -o out.npy")
    assert np.mean(np.load("out.npy") == TRUTH * ~HOLE) > 0.99


def test_a_star_is_no_outlier(gibbs):
    sky = np.zeros((64, 64))
    sky[30, 30] = 3e4
    np.save("in.npy", np.random.default_rng(0).normal(gaussian_filter(sky, 1), 1))
    gibbs("deblur in.npy --gaussian 1 --prior tikhonov --lambda 1e-4 -o out.npy")
    assert np.load("out.npy")[30, 30] > 1.5 * np.load("in.npy")[30, 30]


def test_bands_that_are_read_in_parts_keep_their_gaps(gibbs):
    """So many classes that the image is labelled in tiles."""
    truth = stripes((1000, 1100), 3)
    values = noisy(truth, sigma=5, channels=2).astype(np.uint16) + 1
    values[300:900, 500:, 1] = 0
    rasters.save("in.tif", values, no_data=0)
    gibbs("label in.tif --classes 3 --save-model three.json")
    model = json.loads(pathlib.Path("three.json").read_text())
    model["classes"] += [{**model["classes"][0], "label": label} for label in range(4, 100)]
    pathlib.Path("many.json").write_text(json.dumps(model))
    summary = gibbs("label in.tif --model many.json --prior none -o out.tif")
    assert summary["reserved_bytes"] < 1.3 * 2 ** 30 and summary["lower_bound"] is None
    labels, _ = rasters.load("out.tif")
    assert np.mean(np.squeeze(labels) == truth * (values[..., 1] > 0)) > 0.999
