"""Restoration through the command line, against NumPy's and scikit-image's forward models."""
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.transform import iradon, radon


def scene(size=96):
    """Overlapping ellipses inside the inscribed circle, from 0 to 200."""
    y, x = np.mgrid[-1:1:size * 1j, -1:1:size * 1j]
    return ndimage.gaussian_filter(
        80.0 * (np.hypot(x, 1.2 * y) < 0.85) + 70 * (np.hypot(2 * x - 0.5, y + 0.1) < 0.45)
        + 50 * (np.hypot(x + 0.3, 3 * y - 0.9) < 0.35)
        + 40 * (np.sin(25 * x + 9 * y) > 0) * (np.hypot(x + 0.35, y + 0.3) < 0.25), 0.6)


def error(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def noise(sigma, shape):
    return np.random.default_rng(1).normal(0, sigma, shape)


@pytest.mark.parametrize("circle", [True, False])
def test_ct_beats_back_projection(gibbs, circle):
    angles = np.arange(10, 190, 6)
    sinogram = radon(scene(), angles, circle=circle)
    sinogram += noise(0.01 * sinogram.max(), sinogram.shape)
    np.save("s.npy", sinogram)
    gibbs("reconstruct s.npy --modality ct --angles 10:190:6 --size 96 -o u.npy")
    theirs = iradon(sinogram, angles, circle=circle, filter_name="hann")
    assert error(np.load("u.npy"), scene()) < 0.75 * error(theirs, scene())
    np.savetxt("angles.txt", angles)
    gibbs("reconstruct s.npy --modality ct --angle-list angles.txt --size 96 -o v.npy")
    assert np.array_equal(np.load("u.npy"), np.load("v.npy"))
    refusal = gibbs.error("reconstruct s.npy --modality ct --angles 0:180:3 -o w.npy")
    assert "there are 60, but the sinogram has 30 columns" in refusal


def test_pet_keeps_the_counts(gibbs):
    counts = np.random.default_rng(1).poisson(radon(scene() / 200, np.arange(0, 180, 3)))
    np.save("s.npy", counts)
    gibbs("reconstruct s.npy --modality pet -o u.npy")
    result = np.load("u.npy")
    assert result.min() >= 0 and result.sum() == pytest.approx(counts.sum() / 60, rel=0.03)
    assert error(result, scene() / 200) < error(iradon(counts * 1.0), scene() / 200) / 2.5


@pytest.mark.parametrize("layout", ["corner", "shifted", "centered"])
def test_mri_finds_the_layout_and_fills_k_space(gibbs, layout):
    truth = scene(97)[:, 1:]
    signal = truth * np.exp(1j * np.linspace(0, 1, 96))
    full = np.fft.fft2(np.fft.ifftshift(signal) if layout == "centered" else signal, norm="ortho")
    random = np.random.default_rng(1)
    mask = (random.random((97, 1)) < 0.3) | (abs(np.fft.fftfreq(97))[:, None] < 0.06)
    arrange = np.copy if layout == "corner" else np.fft.fftshift
    np.save("k.npy", np.asfortranarray(arrange(full + noise(1, full.shape))))
    np.save("m.npy", arrange(np.broadcast_to(mask, full.shape)))
    summary = gibbs("reconstruct k.npy --modality mri --mask m.npy -o u.npy")
    assert summary["layout"] == layout
    lost = np.linalg.norm(full * ~mask) / np.sqrt(full.size)
    assert error(np.load("u.npy"), truth) < lost / 2


def test_superres_finds_shifts_and_drops_a_stranger(gibbs):
    shifts = np.random.default_rng(2).uniform(-1.5, 1.5, (8, 2)) * (np.arange(8) > 0)[:, None]
    for index, (x, y) in enumerate(shifts):
        moved = ndimage.shift(scene(), (-2 * y, -2 * x), mode="nearest")
        np.save(f"f{index}.npy", moved.reshape(48, 2, 48, 2).mean((1, 3)) + noise(1, (48, 48)))
    np.save("f8.npy", 100 + noise(30, (48, 48)).T)
    frames = " ".join(f"f{index}.npy" for index in range(9))
    fits = gibbs(f"superres {frames} --scale 2 -o u.npy")["frames"]
    found = [[fit.get("x", 0), fit.get("y", 0)] for fit in fits[:8]]
    assert np.abs(found - shifts).max() < 0.05
    assert fits[8].get("weight", 0) == 0 and fits[1]["weight"] == 1
    gibbs("superres f0.npy --scale 2 -o one.npy")
    cubic = ndimage.zoom(np.load("f0.npy"), 2, grid_mode=True, mode="nearest")
    assert error(np.load("u.npy"), scene()) < 0.6 * error(np.load("one.npy"), scene())
    assert error(np.load("one.npy"), scene()) < error(cubic, scene())
    np.savetxt("shifts.csv", shifts, delimiter=",")
    gibbs(f"superres {frames[:-7]} --shifts shifts.csv -o given.npy")
    assert error(np.load("given.npy"), np.load("u.npy")) < 1


def test_a_grid_of_kernels_beats_either_kernel(gibbs):
    across, down = np.zeros((2, 9, 9))
    across[4], down[:, 4] = 1 / 9, 1 / 9
    share = np.clip((np.arange(96) + 0.5) / 48 - 0.5, 0, 1)
    np.save("f.npy", (1 - share) * ndimage.convolve(scene(), across)
            + share * ndimage.convolve(scene(), down) + noise(1, (96, 96)))
    np.savetxt("both.txt", np.hstack([across, down]))
    np.savetxt("one.txt", across)
    gibbs("deblur f.npy --kernel both.txt --grid 2,1 -o both.npy")
    gibbs("deblur f.npy --kernel one.txt -o one.npy")
    rivals = [error(np.load(name), scene()) for name in ("f.npy", "one.npy")]
    assert error(np.load("both.npy"), scene()) < min(rivals) / 2


def test_a_volume_is_deblurred_across_its_slices(gibbs):
    truth = np.stack([scene(32) * (index // 4 % 2) for index in range(16)])
    blurred = ndimage.gaussian_filter(truth, 1) + noise(1, truth.shape)
    np.save("f.npy", blurred)
    gibbs("deblur f.npy --volume --gaussian 1 --prior tv -o u.npy")
    assert error(np.load("u.npy"), truth) < error(blurred, truth) / 2


def test_inpainting_with_an_edge_map_through_a_server(gibbs, server):
    mask = np.zeros((96, 96), np.uint8)
    mask[::8] = 255
    Image.fromarray(mask).save("m.png")
    np.save("f.npy", np.where(mask, np.nan, scene() + noise(5, mask.shape)))
    summary = gibbs("denoise f.npy --mask m.png --prior hebert-leahy --delta 8 -o u.npy"
                    f" --edges e.png --server {server.address}")
    assert (summary["solver"], summary["delta"]) == ("gnc", pytest.approx(8))
    assert error(np.load("u.npy"), scene()) < 4
    lines = np.asarray(Image.open("e.png")) / 65535
    steep = np.hypot(*np.gradient(scene())) > 25
    assert lines[steep].mean() < 0.2 < 0.8 < np.median(lines)
