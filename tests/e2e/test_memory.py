"""Every kind of job and every solver stays within the memory that was reserved for it."""
import pathlib
import re

import numpy as np
import pytest
import tifffile
from PIL import Image

from scenes import noisy, stripes

FEW = "--max-iterations 2"
DISCRETE = "auto", "trws", "expansion", "swap", "bp", "sum-product", "icm", "annealing", "lifting"
JOBS = [
    "denoise grey.png", "denoise tiled.tif --effort fast -o out.tif",
    "denoise grey.png --prior nonlocal",
    "denoise colour.webp --prior tv -o out.png", "denoise grey.png --noise impulse --effort fast",
    "denoise grey.png --noise poisson --effort fast",
    "denoise grey.png --mask few.png --effort fast",
    *[f"denoise grey.png {FEW} --prior {prior} --solver {solver}" for prior, solver in [
        ("tgv", "primal-dual"), ("haar", "admm"), ("huber", "fista"), ("charbonnier", "artur"),
        ("hebert-leahy", "legend"), ("lp", "gnc"), ("truncated-quadratic", "mean-field"),
        ("tv", "labels --levels 8"), ("pca", "admm")]],
    "deblur grey.png --disc 9 --effort fast", f"deblur colour.webp --gaussian 2 --prior tv {FEW}",
    "dejpeg colour.jpg -o out.jpg", f"dejpeg colour.jpg --prior tv {FEW}",
    "superres half.png half.png --effort fast",
    f"reconstruct views.npy --modality ct --allow-misfit {FEW}",
    f"reconstruct views.npy --modality ct --allow-misfit {FEW} --source-distance 2000 "
    "--detector-distance 2000", "reconstruct views.npy --modality ct --allow-misfit --effort fast",
    f"reconstruct coils.npy --modality mri {FEW}",
    f"deblur grey.png --gaussian 9 --noise poisson {FEW}",
    f"reconstruct views.npy --modality pet {FEW}",
    f"reconstruct kspace.npy --modality mri {FEW}",
    *[f"mrf --unary costs.npy --pairwise steps.npy {FEW} --solver {solver}" for solver in DISCRETE],
    *[f"mrf --unary short.npy --pairwise {matrix}.npy {FEW}" for matrix in ("steps", "walls")],
    "mrf --unary two.npy --pairwise potts.npy --solver maxflow",
    "label colour.webp --classes 4 --effort fast --overlay out.png",
    "label grey.png --train few.png --likelihood crf --effort fast",
    "grabcut colour.webp --box 100,100,700,700 --cutout out.png",
    "stereo grey.png moved.png", "stereo half.png half.png --disparities 0:15 --effort best",
    f"stereo grey.png moved.png --disparities 0:15 --model classic {FEW}",
    "flow grey.png moved.png --occlusion out.png", "flow grey.png moved.png --model tv-l1",
    f"flow half.png half.png --model discrete --radius 2 {FEW}",
    "register grey.png moved.png --model spline", "register grey.png moved.png",
    "register strip.png strip.png", "register post.png post.png --model spline"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    truth = stripes((1000, 1200))
    colour = noisy(truth, channels=3)
    grey = colour[..., 0]
    few = truth * (np.indices(truth.shape)[0] % 20 == 0)
    for name, pixels in {"grey.png": grey, "moved.png": np.roll(grey, -3, 1), "few.png": few,
                         "half.png": grey[:500, :600], "colour.webp": colour,
                         "colour.jpg": colour, "strip.png": grey.reshape(30, -1),
                         "post.png": grey.reshape(30, -1).T}.items():
        Image.fromarray(pixels).save(folder / name)
    tifffile.imwrite(folder / "tiled.tif", colour.astype("f8"), photometric="rgb", tile=(256, 256))
    levels = np.arange(4)
    costs = np.abs(grey[..., None] - 60.0 * levels)
    for name, array in {"views": grey[:, :40], "kspace": np.fft.fft2(grey), "costs": costs,
                        "coils": np.fft.fft2(colour[:500, :600], axes=(0, 1)),
                        "steps": 9 * np.abs(levels[:, None] - levels), "two": costs[..., 1:3],
                        "short": costs.astype("i2"),
                        "walls": np.array([0, 9, 18, np.inf])[np.abs(levels[:, None] - levels)],
                        "potts": 9 - 9 * np.eye(2)}.items():
        np.save(folder / name, array)
    return folder


def resident(server, key):
    status = pathlib.Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(key + r":\s*(\d+)", status)[1])


@pytest.mark.parametrize("job", JOBS)
def test_the_peak_is_within_the_estimate(gibbs, inputs, start_server, monkeypatch, job):
    server = start_server("--metrics=")  # That port takes a second or two to close.
    monkeypatch.chdir(inputs)
    idle = resident(server, "VmRSS")
    summary = gibbs(f"{job} --server {server.address}")
    assert resident(server, "VmHWM") - idle < summary["reserved_bytes"]
