"""The commands and Python of the manual and of --help, on files of the names that they use."""
import pathlib
import re
import shutil
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.transform import radon

from conftest import ROOT, STUBS
from scenes import noisy, stripes

# The other two name servers and certificates of the reader's.
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
         if page.stem not in ("converting", "deployment", "operations")
         and re.search(r"^gibbs |```python", page.read_text(), re.MULTILINE)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    random = np.random.default_rng(0)
    truth = stripes((64, 80))
    texture = np.clip(128 + 300 * gaussian_filter(random.normal(size=(64, 80)), 1.5), 1, 255)
    photo = random.normal(60, 5, (380, 440, 3))
    photo[100:300, 120:320, 0] += 130
    strokes = np.zeros((380, 440))
    strokes[10], strokes[200, 150:200] = 1, 2
    (folder / "photos").mkdir()
    (folder / "frames").mkdir()
    for names, pixels in {
        "noisy.png shaken.png soft.png wide.png small.png scratched.png scan.png b1.png b2.png "
        "b3.png c1.png c2.png c3.png photos/a.png photos/b.jpg": noisy(truth),
        "left.png im0.png first.png fixed.png frame1.png frames/1.png": texture,
        "right.png im1.png second.png moving.png frame2.png frames/2.png": np.roll(texture, -2, 1),
        "mask.png roi.png sampled.png": truth, "scratches.png": np.eye(64, 80),
        "mosaic.png": np.ones((9, 15)), "photo.jpg": photo, "strokes.png": strokes,
    }.items():
        for name in names.split():
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
    volume = noisy(stripes((6, 20, 30)))
    views = radon(texture[:, :64], np.arange(0, 180, 3), circle=False)
    tifffile.imwrite(folder / "cells.tif", volume)
    tifffile.imwrite(folder / "bead.tif", np.ones((5, 5, 5), "f4"))
    for names, array in {
        "stack brain roi": volume, "psf": np.ones((3, 3, 3)), "radar": texture,
        "sinogram counts": views, "projections": 1e4 * np.exp(-views.T[:, None] / [[9e3], [8e3]]),
        "flats": np.full((2, len(views)), 1e4), "darks": np.zeros((2, len(views))),
        "kspace": np.fft.fft2(texture),
        "U": random.random((9, 8, 3)), "V": 1 - np.eye(3), "W": random.random((9, 8, 2)),
    }.items():
        for name in names.split():
            np.save(folder / name, array)
    tifffile.imwrite(folder / "scene.tif", noisy(truth, channels=5), planarconfig="contig")
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), folder / "brain.nii.gz")
    (folder / "kernel.txt").write_text("1 2 1\n")
    (folder / "calib.txt").write_text("cam0=[99 0 40; 0 99 32; 0 0 1]\ndoffs=1\nbaseline=9\n")
    return folder


@pytest.fixture(autouse=True)
def copies(gibbs, samples):
    shutil.copytree(samples, ".", dirs_exist_ok=True)


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, (command, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, start_server):
    text = page.read_text()
    if "127.0.0.1:50051" in text:
        text = text.replace("127.0.0.1:50051", start_server("--metrics=").address)
    commands = [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
                for line in block.splitlines() if line.startswith(("gibbs ", "echo "))]
    programs = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert commands or programs
    for command in commands:
        run(command, shell=True)
    run([sys.executable, "-B", "-c", "\n".join([f"import sys; sys.path.append({STUBS.name!r})",
                                                *programs])])


def test_the_examples_in_help(gibbs):
    for job in [*gibbs("info")["jobs"], "run", "compare"]:
        pathlib.Path("job.txtpb").write_text("denoise {}")
        example, = re.findall(rf"Example: (gibbs {job} .*)", gibbs.run(f"{job} --help").stdout)
        run(example, shell=True)


def test_links_lead_somewhere():
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            heading = f"# {anchor.replace('-', ' ')}\n"
            assert not anchor or heading in target.read_text().lower(), (page, anchor)


def test_the_gallery():
    run([sys.executable, "-B", ROOT / "docs/gallery.py", "gallery.jpg"])
    made, shown = (np.asarray(Image.open(path), int)
                   for path in ("gallery.jpg", ROOT / "docs/gallery.jpg"))
    assert np.abs(made - shown).mean() < 1
