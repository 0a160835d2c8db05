"""Restoration with default settings, of what cameras and the web do to a photograph."""
import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data, transform

from scenes import read


def error(a, b):
    return np.sqrt(np.mean((np.asarray(a, float) - b) ** 2))


def to_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def compressed(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg", **options)
    return read(file)


def noise(sigma, shape, seed=0):
    return np.random.default_rng(seed).normal(0, sigma, shape)


PHOTO = data.astronaut()[:256, 100:356]


def test_camera_noise_goes_and_the_summary_repeats_the_run(gibbs, server):
    clean = ndimage.gaussian_filter(PHOTO * 1.0, (1, 1, 0))
    grain = ndimage.gaussian_filter(noise(22, clean.shape), (0.9, 0.9, 0))
    noisy = compressed(to_bytes(clean + grain), quality=92)
    Image.fromarray(noisy).save("in.png")
    summary = gibbs(f"denoise in.png -o out.npy --server {server.address}")
    assert error(np.load("out.npy"), clean) < 0.7 * error(noisy, clean)
    flags = " ".join(f"--{key} {summary[key]}" for key in ("sigma", "lambda", "prior", "strength"))
    gibbs(f"denoise in.png {flags} -o again.npy")
    assert np.array_equal(np.load("again.npy"), np.load("out.npy"))


def test_complex_speckle_gives_amplitudes(gibbs):
    truth = np.kron([[10, 30], [50, 20]], np.ones((48, 48)))
    field = noise(0.5**0.5, truth.shape) + 1j * noise(0.5**0.5, truth.shape, 1)
    np.save("in.npy", (truth * field).astype(np.complex64))
    gibbs("denoise in.npy --noise speckle --speckle-form complex -o out.npy")
    assert error(np.load("out.npy"), truth) < 3
    assert "applies to the noise speckle" in gibbs.error(
        "denoise in.npy --speckle-form decibels -o out.npy")


def test_inpainting_changes_only_the_mask(gibbs):
    mask = np.zeros(PHOTO.shape[:2], bool)
    mask[100:103] = True
    Image.fromarray(mask).save("mask.png")
    Image.fromarray(np.where(mask[..., None], 255, PHOTO).astype(np.uint8)).save("in.png")
    gibbs("inpaint in.png --mask mask.png -o out.png")
    assert np.array_equal(read("out.png")[~mask], PHOTO[~mask])
    assert error(read("out.png")[mask], PHOTO[mask]) < 19  # OpenCV's inpainting has 21.


def test_a_microscopes_channels_stay_apart(gibbs):
    squares = np.kron(np.indices((4, 4)).sum(0) % 2, np.ones((16, 16)))
    clean = np.stack([np.full((64, 64), 100.0), 3000 + 1000 * squares])
    stack = clean + noise(1, clean.shape) * [[[2]], [[100]]]
    tifffile.imwrite("in.ome.tif", stack.astype("f4"), metadata={"axes": "CYX"})
    gibbs("denoise in.ome.tif -o out.tif")
    result = tifffile.imread("out.tif")
    assert error(result[0], clean[0]) < 1 and error(result[1], clean[1]) < 50


def test_an_estimated_kernel_can_be_saved_and_given_back(gibbs, server):
    sharp = data.camera()[60:316, 130:386]
    blurred = to_bytes(ndimage.convolve(sharp * 1.0, np.eye(11) / 11) + noise(1, sharp.shape))
    Image.fromarray(blurred).save("in.png")
    summary = gibbs(f"deblur in.png -o out.png --save-kernel k.npy --server {server.address}")
    assert error(read("out.png"), sharp) < 0.7 * error(blurred, sharp)
    gibbs(f"deblur in.png --kernel k.npy --sigma {summary['sigma']} --gamma {summary['gamma']}"
          " -o again.png --save-kernel k.png")
    assert error(read("again.png"), read("out.png")) < 0.2
    assert read("k.png").max() == 65535
    Image.fromarray(sharp).save("sharp.png")
    gibbs("deblur sharp.png -o out.png")
    assert np.array_equal(read("out.png"), sharp)


def burst(move):
    """Six frames of half the size, in which the scene is at `move(frame, points)`."""
    scene = data.camera()[60:316, 130:386] * 1.0
    views = [transform.warp(scene, lambda points: move(frame, points), order=3, mode="reflect")
             for frame in range(6)]
    for frame, view in enumerate(views):
        view[200:230, 20 + 35 * frame:50 + 35 * frame] = 250
    frames = [transform.downscale_local_mean(view, 2) + noise(2, (128, 128), frame)
              for frame, view in enumerate(views)]
    tifffile.imwrite("burst.tif", to_bytes(np.stack(frames)), photometric="minisblack")
    return views[0], transform.resize(frames[0], scene.shape, order=3, mode="edge")


def turning(frame, points):
    motion = transform.EuclideanTransform(rotation=0.012 * frame, translation=(0.7 * frame, 0))
    return motion(points)


def swaying(frame, points):
    return points + 0.45 * frame * (1 + 2 * np.sin(points[:, ::-1] / 30))


@pytest.mark.parametrize("move, share", [(turning, 0.65), (swaying, 0.85)])
def test_a_hand_held_burst_leaves_no_ghosts(gibbs, move, share):
    truth, enlarged = burst(move)
    gibbs("superres burst.tif -o out.npy")
    result = np.load("out.npy")
    assert error(result, truth) < share * error(enlarged, truth)
    path = np.s_[200:230, 60:230]
    assert error(result[path], truth[path]) < 1.1 * error(enlarged[path], truth[path])


def test_blotches_in_a_burst_do_not_become_stripes(gibbs):
    scene = ndimage.gaussian_filter(data.camera()[100:356, 150:406].astype(float), 3)
    for frame in range(8):
        moved = ndimage.shift(scene, (frame % 2, frame // 2 % 2), mode="nearest")
        blotches = (ndimage.gaussian_filter(noise(12, (128, 128), frame), 1)
                    + ndimage.gaussian_filter(noise(200, (128, 128), 9 + frame), 6))
        np.save(f"f{frame}.npy", moved.reshape(128, 2, 128, 2).mean((1, 3)) + blotches)
    gibbs("superres " + " ".join(f"f{frame}.npy" for frame in range(8)) + " -o out.npy")
    # The sixth difference has a gain of 64 at the finest frequency, and hides the scene.
    stripes = np.diff(np.load("out.npy")[16:-16, 16:-16], 6) / 64
    assert np.abs(stripes).max() < 0.5


OWN_TABLES = {"qtables": [[20 + 3 * (at % 8) + 5 * (at // 8) for at in range(64)], [40] * 64]}


@pytest.mark.parametrize("first, top, left, name", [
    ({"quality": 30}, 0, 0, "in.jpg"), ({"quality": 30}, 3, 13, "in.jpg"),
    ({"quality": 50, "subsampling": 0}, 1, 0, "in.png"), (OWN_TABLES, 10, 2, "in.png")])
def test_an_earlier_compression_is_undone(gibbs, first, top, left, name):
    Image.fromarray(PHOTO).save("first.jpg", **first)
    assert not gibbs("dejpeg first.jpg -o once.png").get("earlier_jpeg")
    gain = error(read("first.jpg"), PHOTO) / error(read("once.png"), PHOTO)
    Image.fromarray(read("first.jpg")[top:, left:]).save(name, quality=92)
    found = gibbs(f"dejpeg {name} -o out.png")["earlier_jpeg"]
    assert (found["x"], found["y"]) == (-left % 8, -top % 8)
    assert found["quality"] == first.get("quality", found["quality"])
    clean = PHOTO[top:, left:]
    assert error(read(name), clean) / error(read("out.png"), clean) > gain ** 0.75


def test_a_picture_that_was_never_compressed_stays(gibbs):
    pixels = to_bytes(PHOTO + noise(2, PHOTO.shape))
    Image.fromarray(pixels).save("in.png")
    assert not gibbs("dejpeg in.png -o out.png").get("earlier_jpeg")
    assert np.array_equal(read("out.png"), pixels)


def test_a_screenshot_gets_the_prior_for_drawings(gibbs):
    screen = Image.new("RGB", (200, 120), "white")
    pen = ImageDraw.Draw(screen)
    pen.rectangle((5, 70, 90, 110), (30, 90, 200), "black")
    pen.text((8, 8), "Energy 12.5\nIterations 40\nStop: converged", "black")
    screen.save("in.jpg", quality=50)
    assert gibbs("dejpeg in.jpg -o out.png")["prior"] == "haar"
    gibbs("dejpeg in.jpg --prior dct -o dct.png")
    assert error(screen, read("out.png")) < 0.9 * error(screen, read("dct.png"))
    Image.fromarray(PHOTO).save("photo.jpg", quality=10)
    assert gibbs("dejpeg photo.jpg -o out.png")["prior"] == "learnt"
