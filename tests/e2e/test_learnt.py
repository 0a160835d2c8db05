"""The learnt prior against a plain evaluation of its weights, and what it must not invent."""
import numpy as np
import pytest
from PIL import Image
from scipy.fft import dct, dctn, idctn
from scipy.ndimage import gaussian_filter, uniform_filter
from skimage import data

from conftest import ROOT

BLOCKS = {"luma": (1, 1, 2, 1, 2), "chroma": (0, 0, 1, 1, 1)}


def to_cells(x):
    height, width, channels = x.shape
    return x.reshape(height // 2, 2, width // 2, 2, channels).transpose(0, 2, 1, 3, 4)


def from_cells(cells):
    height, width = cells.shape[:2]
    return cells.transpose(0, 2, 1, 3, 4).reshape(2 * height, 2 * width, -1)


def predict(name, planes, levels):
    """The changes to the first two planes, whose sides are multiples of 8."""
    weights = np.fromfile(ROOT / f"engine/restoration/learnt/{name}.f16", "<f2").astype(float)

    def apply(x, outputs):
        nonlocal weights
        x = x.reshape(*x.shape[:2], -1)
        matrix, weights = np.split(weights, [x.shape[2] * outputs])
        return x @ matrix.reshape(-1, outputs)

    def convolve(x, outputs):
        padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
        return apply(np.stack([padded[dy:dy + len(x), dx:dx + x.shape[1]]
                               for dy in range(3) for dx in range(3)], 2), outputs)

    def blocks(x):
        for _ in range(next(counts)):
            x = x + convolve(np.maximum(convolve(x, x.shape[2]), 0), x.shape[2])
        return x

    def doubled(x, outputs):
        return from_cells(apply(x, 4 * outputs).reshape(*x.shape[:2], 2, 2, outputs))

    counts = iter(BLOCKS[name.split("_")[1]])
    cells = to_cells(np.dstack(planes + [0 * planes[0]] * (3 - len(planes))))
    means = uniform_filter(cells.mean((2, 3)), (3, 3, 1), mode="nearest")
    detail = (cells - means[:, :, None, None]).transpose(0, 1, 4, 2, 3)
    detail = detail.reshape(*means.shape[:2], 12).clip(-100 * max(levels), 100 * max(levels))
    fine = blocks(convolve(np.dstack([detail, np.ones((*means.shape[:2], 1)) * levels]), 32))
    middle = blocks(apply(to_cells(fine), 64))
    middle = blocks(middle + doubled(blocks(apply(to_cells(middle), 64)), 64))
    out = convolve(blocks(fine + doubled(middle, 32)), 16)
    assert weights.size == 0
    return from_cells(out[..., :8].reshape(*out.shape[:2], 2, 2, 2).transpose(0, 1, 3, 4, 2))


def with_noise(clean, sigma):
    return clean + sigma * np.random.default_rng(1).standard_normal(clean.shape)


def denoised(gibbs, noisy, flags=""):
    np.save("in.npy", noisy)
    summary = gibbs(f"denoise in.npy -o out.npy {flags}")
    return np.load("out.npy"), summary


def test_denoising_is_the_networks_result(gibbs):
    noisy = with_noise(data.astronaut()[100:172, 200:288].astype(float), 20)
    result, summary = denoised(gibbs, noisy, "--sigma 20 --prior learnt")
    parts = dct(noisy, norm="ortho")
    parts[..., 0] += predict("noise_luma", [parts[..., 0]], [0.98 * 20] * 4)[..., 0]
    parts[..., 1:] += predict("noise_chroma", [parts[..., k] for k in (1, 2, 0)], [0.98 * 20] * 4)
    assert np.abs(dct(result, norm="ortho") - parts).max() < 0.02
    assert summary["data_energy"] == pytest.approx(np.sum((result - noisy) ** 2) / 2, rel=1e-3)


def test_decoding_is_the_networks_result(gibbs):
    Image.fromarray(64 + data.astronaut()[100:172, 200:288] // 2).save(
        "in.jpg", quality=20, subsampling=0)
    gibbs("dejpeg in.jpg --prior learnt -o out.npy")
    file = Image.open("in.jpg")
    file.draft("YCbCr", file.size)
    frequency = np.add.outer(range(8), range(8))

    def to_blocks(plane):
        return dctn(plane.reshape(9, 8, 11, 8).swapaxes(1, 2), axes=(2, 3), norm="ortho")

    def from_blocks(blocks):
        return idctn(blocks, axes=(2, 3), norm="ortho").swapaxes(1, 2).reshape(72, 88)

    steps = [np.reshape(file.quantization[min(k, 1)], (8, 8)) for k in range(3)]
    levels = [np.rint(to_blocks(np.asarray(file)[..., k] - 128.0) / steps[k]) for k in range(3)]
    plain = [from_blocks(own * step) for own, step in zip(levels, steps)]

    def errors(k):
        return [0.25 / np.mean(1 / steps[k][(frequency >= first) & (frequency <= last)])
                for first, last in ((0, 1), (2, 4), (5, 14))] + [0]

    def projected(k, change):
        return plain[k] + from_blocks(to_blocks(change).clip(-steps[k] / 2, steps[k] / 2))

    signs = from_blocks(0.25 * np.sign(levels[0]) * steps[0] * (frequency > 0))
    luma = projected(0, predict("jpeg_luma", [plain[0], signs], errors(0))[..., 0])
    changes = predict("jpeg_chroma", [plain[1], plain[2], luma], errors(1))
    blue, red = (projected(k, changes[..., k - 1]) for k in (1, 2))
    expected = 128 + np.dstack([luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red,
                                luma + 1.772 * blue])
    assert np.abs(np.load("out.npy") - expected).max() < 0.02


def test_units_and_a_constant_do_not_matter(gibbs):
    noisy = with_noise(data.camera()[100:197, 200:303].astype(float), 12)
    expected, _ = denoised(gibbs, noisy, "--prior learnt")
    for gain, offset in (257, 0), (1 / 255, -0.5), (4, 20000):
        result, _ = denoised(gibbs, gain * noisy + offset, "--prior learnt")
        assert np.abs((result - offset) / gain - expected).max() < 0.1


@pytest.mark.parametrize("shape", [(256, 256), (256, 256, 3), (1100, 900)])
def test_flat_noise_comes_out_flat(gibbs, shape):
    noisy = with_noise(np.full(shape, 100.0), 10)
    ours, usual = (denoised(gibbs, noisy, f"--prior {prior}")[0] for prior in ("learnt", "dct"))
    assert ours.std() < usual.std() and np.abs(ours - 100).max() < 10
    assert np.sum(np.abs(ours - 100) > 3) < np.sum(np.abs(usual - 100) > 3)


@pytest.mark.parametrize("kind", ["spots", "lines"])
def test_faint_things_survive_as_under_dct(gibbs, kind):
    clean = np.zeros((400, 400))
    if kind == "spots":
        clean[13::25, 13::25] = 1
    else:
        clean[13::50] = clean[:, 13::50] = 1
    clean = gaussian_filter(clean, 1.5 if kind == "spots" else 0.6)
    clean *= (30 if kind == "spots" else 12) / np.median(clean[13::50, 13::25][:, 1::2])
    kept = {prior: np.sum(denoised(gibbs, with_noise(clean, 10), f"--prior {prior}")[0] * clean)
            for prior in ("learnt", "dct")}
    assert kept["learnt"] >= kept["dct"] > 0.3 * np.sum(clean ** 2)


def test_it_beats_dct_in_every_job_that_takes_it(gibbs):
    clean = data.coffee()[100:292, 200:392].astype(float)
    holes = np.random.default_rng(2).random(clean.shape[:2]) < 0.5
    np.save("noisy.npy", with_noise(clean, 20))
    np.save("holes.npy", holes.astype(np.uint8))
    np.save("holed.npy", np.where(holes[..., None], 0, clean))
    np.save("blurred.npy", with_noise(gaussian_filter(clean, (1.5, 1.5, 0)), 3))
    np.save("small.npy", with_noise(to_cells(clean).mean((2, 3)), 3))
    Image.fromarray(clean.astype(np.uint8)).save("in.jpg", quality=25)
    for job in ("denoise noisy.npy", "dejpeg in.jpg", "inpaint holed.npy --mask holes.npy",
                "deblur blurred.npy --gaussian 1.5", "superres small.npy --scale 2"):
        errors = []
        for prior in "learnt", "dct":
            gibbs(f"{job} --prior {prior} -o out.npy")
            errors.append(np.mean((np.load("out.npy") - clean) ** 2))
        assert errors[0] < errors[1], job


def test_volumes_and_many_bands_keep_priors_without_training(gibbs):
    for shape, flags in ((40, 40, 5), ""), ((6, 40, 40), "--volume"):
        _, summary = denoised(gibbs, with_noise(np.zeros(shape), 1), flags)
        assert summary["prior"] == "dct"
        assert "knows only flat pictures" in gibbs.error(f"denoise in.npy {flags} --prior learnt"
                                                         " -o refused.npy")


def test_the_default_suits_the_noise(gibbs):
    clean = data.camera()[100:356, 150:406].astype(float)
    correlated = gaussian_filter(with_noise(0 * clean, 40), 0.8)
    for noisy, prior in ((with_noise(clean, 15), "learnt"), (with_noise(clean, 1), "dct"),
                         (clean + correlated, "dct")):
        assert denoised(gibbs, noisy)[1]["prior"] == prior
