"""dejpeg against the original pixels and against plain decoding."""
import pathlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy.fft import dctn

from scenes import read


def drawing():
    image = Image.new("RGB", (101, 75), "white")
    pen = ImageDraw.Draw(image)
    pen.ellipse((8, 9, 55, 60), (220, 40, 30), "black", 2)
    pen.polygon([(60, 5), (95, 30), (50, 70)], (20, 60, 200))
    return image.filter(ImageFilter.SMOOTH)


def error(pixels, original):
    return np.mean((np.asarray(pixels, float) - np.asarray(original)) ** 2)


@pytest.mark.parametrize("mode, options", [
    ("L", {}), ("RGB", {"subsampling": 0}), ("RGB", {"subsampling": 1}),
    ("RGB", {"subsampling": 2, "progressive": True}), ("CMYK", {})])
def test_every_layout_comes_closer_to_the_original(gibbs, mode, options):
    original = drawing().convert("L" if mode == "L" else "RGB")
    for quality, share in (15, 0.8), (70, 0.9), (100, 1):
        original.convert(mode).save("in.jpg", quality=quality, **options)
        gibbs("dejpeg in.jpg -o out.png")
        plain = Image.open("in.jpg").convert(original.mode)
        assert error(read("out.png"), original) <= share * error(plain, original)


@pytest.mark.parametrize("flags", ["--prior tv", "--prior haar", "--prior huber --solver admm",
                                   "--effort best"])
def test_other_priors_stay_within_the_intervals(gibbs, flags):
    drawing().save("in.jpg", quality=20)
    gibbs(f"dejpeg in.jpg {flags} -o out.png")
    assert error(read("out.png"), drawing()) < 0.8 * error(read("in.jpg"), drawing())
    Image.fromarray(64 + read("out.png")[:72, :96, 1] // 2).save("grey.jpg", quality=20)
    gibbs(f"dejpeg grey.jpg {flags} --lambda 100 -o out.npy")
    change = (np.load("out.npy") - read("grey.jpg")).reshape(9, 8, 12, 8).transpose(0, 2, 1, 3)
    steps = np.reshape(Image.open("grey.jpg").quantization[0], (8, 8))
    assert np.all(abs(dctn(change, axes=(2, 3), norm="ortho")) < steps / 2 + 4)


def test_no_strength_is_plain_decoding(gibbs, server):
    drawing().save("in.jpg", quality=30, subsampling=0)
    gibbs(f"dejpeg in.jpg --strength 0 -o out.npy --server {server.address}")
    assert np.percentile(np.abs(np.load("out.npy") - read("in.jpg")), 50) < 1


@pytest.mark.parametrize("size", [(1, 1), (2, 17), (33, 3)])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_any_size_and_orientation(gibbs, size, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    drawing().crop((20, 0, 20 + size[0], size[1])).save("in.jpg", quality=95, exif=exif)
    gibbs("dejpeg in.jpg -o out.png")
    upright = np.asarray(ImageOps.exif_transpose(Image.open("in.jpg")))
    assert read("out.png").shape == upright.shape and error(read("out.png"), upright) < 60


def test_bad_files_are_named(gibbs):
    drawing().save("in.jpg")
    whole = bytearray(pathlib.Path("in.jpg").read_bytes())
    pathlib.Path("cut.jpg").write_bytes(whole[:-300])
    whole[whole.index(b"\xff\xdb") + 9] = 0
    pathlib.Path("zero.jpg").write_bytes(whole)
    assert "cut short" in gibbs.error("dejpeg cut.jpg -o out.png")
    gibbs("dejpeg zero.jpg -o out.png")  # As plain decoders do.
    assert error(read("out.png"), read("zero.jpg")) < 30
