"""What holds of all jobs: their traces, and that no shape brings one down."""
import csv
import itertools

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from scenes import noisy, stripes

JOBS = [
    "denoise a.png", "denoise a.png --effort best", "denoise a.png --prior tv --l-curve 3",
    "denoise a.png --prior geman-mcclure", "denoise a.png --noise impulse",
    "denoise a.png --noise poisson", "denoise a.png --mask mask.png",
    "denoise series.npy --axes TYX", "deblur a.png --gaussian 1", "dejpeg a.jpg",
    "superres a.png b.png", "reconstruct series.npy --axes TYX --modality ct --allow-misfit",
    "stereo a.png b.png", "stereo a.png b.png --effort fast", "stereo a.png b.png --effort best",
    "flow a.png b.png", "flow a.png b.png --radius 3", "register a.png b.png",
    "register a.png b.png --model spline", "label scan.png --classes 3",
    "label scan.png --train truth.png", "grabcut scan.png --box 60,30,128,96",
    "mrf --unary u.npy --pairwise v.npy"]


@pytest.mark.parametrize("job", JOBS)
def test_each_stage_descends_and_the_job_only_advances(gibbs, job):
    random = np.random.default_rng(0)
    scene = 128 + 300 * gaussian_filter(random.normal(size=(96, 132, 3)), (2, 2, 0))
    for names, part in ("a.png a.jpg", scene[:, :128]), ("b.png", scene[:, 3:131]):
        for name in names.split():
            Image.fromarray(random.normal(part, 4).clip(0, 255).astype("u1")).save(name)
    truth = stripes((96, 128))
    Image.fromarray(noisy(truth, sigma=25)).save("scan.png")
    Image.fromarray(truth * (random.random(truth.shape) < 0.2)).save("truth.png")
    Image.fromarray(np.eye(96, 128, dtype=bool)).save("mask.png")
    np.save("series.npy", noisy(stripes((2, 32, 24))))
    np.save("u.npy", random.random((20, 30, 4)))
    np.save("v.npy", 0.3 - 0.3 * np.eye(4))
    gibbs(f"{job} --trace trace.csv")
    rows = list(csv.DictReader(open("trace.csv")))
    fractions = [float(row["job_fraction"]) for row in rows]
    assert fractions == sorted(fractions) and fractions[0] < 0.5 and fractions[-1] == 1
    for _, stage in itertools.groupby(rows, lambda row: row["stage_index"]):
        stage = list(stage)
        first, last = float(stage[0]["energy"]), float(stage[-1]["energy"])
        assert len(stage) >= 2 and last <= first + 1e-6 * abs(first), stage[0]["stage"]


SHAPES = [(1, 1), (2, 3), (1, 40000), (40000, 1), (33000, 12), (12, 33000)]


@pytest.mark.parametrize("job", [
    "denoise in.npy", "denoise in.npy --prior tv --mask mask.npy", "deblur in.npy --gaussian 1",
    "deblur in.npy", "dejpeg in.jpg", "superres in.npy in.npy", "reconstruct in.npy --modality ct",
    "reconstruct complex.npy --modality mri", "stereo in.npy in.npy --picture look.png",
    "flow in.npy in.npy --picture look.png", "register in.npy in.npy",
    "label in.npy --classes 2 --overlay look.png", "grabcut in.npy --scribbles strokes.npy",
    "mrf --unary unary.npy --pairwise v.npy"])
def test_extreme_shapes_give_a_result_or_a_refusal(gibbs, server, job):
    random = np.random.default_rng(0)
    for shape in SHAPES:
        values = (128 + 100 * gaussian_filter(random.normal(size=shape), 1)).clip(0, 255)
        np.save("in.npy", values.astype("u1"))
        Image.fromarray(values.astype("u1")).save("in.jpg")
        np.save("complex.npy", values.astype("c8"))
        np.save("mask.npy", values > 200)
        np.save("strokes.npy", np.select([values < 100, values > 156], [1, 2]))
        np.save("unary.npy", np.dstack([values, 255 - values]).round())
        np.save("v.npy", 9 - 9 * np.eye(2))
        done = gibbs.run(f"{job} --effort fast -q -o out.npy --server {server.address} "
                         "--retry-seconds 0")
        assert done.returncode == 0 or done.stderr.startswith(
            ("gibbs: INVALID_ARGUMENT", "gibbs: RESOURCE_EXHAUSTED")), (shape, done.stderr)
        assert done.returncode != 0 or np.isfinite(np.load("out.npy")).all(), shape
