"""Files that are slightly off, and formats that are not read."""
import pathlib
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from scenes import encode, noisy, read, stripes

TRUTH = stripes((45, 70))
PICTURE = noisy(TRUTH, channels=3)


def decoded(gibbs, content):
    pathlib.Path("in").write_bytes(content)
    gibbs("denoise in --lambda 0 -o same.npy")
    return np.load("same.npy")


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(gibbs, progressive):
    file = encode(PICTURE, "jpeg", progressive=progressive)
    assert np.array_equal(decoded(gibbs, file[:-2]), decoded(gibbs, file))
    pathlib.Path("cut.jpg").write_bytes(file[:-2])
    assert gibbs("dejpeg cut.jpg")["energy"] == gibbs("dejpeg in")["energy"]
    for end in -30, file.rindex(b"\xff\xc4"), file.rindex(b"\xff\xda"):
        pathlib.Path("cut.jpg").write_bytes(file[:end])
        for job in "denoise", "dejpeg":
            assert "cut short" in gibbs.error(f"{job} cut.jpg -o out.png")


def test_a_jpeg_may_have_a_zero_in_a_table(gibbs):
    file = bytearray(encode(PICTURE[..., 0], "jpeg", quality=95))
    file[file.index(b"\xff\xdb") + 9] = 0
    pathlib.Path("in.jpg").write_bytes(file)
    gibbs("dejpeg in.jpg --strength 0 -o out.png")
    assert np.abs(read("out.png") - read("in.jpg").astype(int)).max() <= 1


def test_cmyk_of_sixteen_bits(gibbs):
    inks = np.random.default_rng(0).integers(0, 65536, (9, 11, 4), "u2")
    tifffile.imwrite("in.tif", inks, photometric="separated")
    gibbs("denoise in.tif --lambda 0 -o out.tif")
    light = 1 - inks / 65535
    assert np.abs(tifffile.imread("out.tif") - 65535 * light[..., :3] * light[..., 3:]).max() < 0.51


def bitmap(header, extra, rows):
    start = 14 + len(header) + len(extra)
    return b"BM" + struct.pack("<IHHI", start + len(rows), 0, 0, start) + header + extra + rows


def test_bitmaps_with_gaps_old_palettes_and_unused_alpha(gibbs):
    random = np.random.default_rng(0)
    colours = random.integers(0, 256, (256, 4), "u1")
    pixels = colours.reshape(16, 16, 4)
    indices = np.arange(256, dtype="u1").tobytes()
    expected = pixels[::-1, :, 2::-1]

    def windows(bits, size=40, compression=0, rest=b""):
        return (struct.pack("<IiiHHI20x", size, 16, 16, 1, bits, compression) + rest).ljust(
            size, b"\0")

    masks = struct.pack("<4I", 0xff0000, 0xff00, 0xff, 0xff000000)
    for file in [
        bitmap(struct.pack("<IHHHH", 12, 16, 16, 1, 8), colours[:, :3].tobytes(), indices),
        bitmap(windows(8), colours.tobytes() + bytes(10), indices),
        bitmap(windows(24), bytes(6), pixels[..., :3].tobytes()),
        bitmap(windows(32), b"", pixels.tobytes()),
        bitmap(windows(32, 124, 3, masks), b"", (pixels * np.uint8([1, 1, 1, 0])).tobytes()),
    ]:
        assert np.array_equal(decoded(gibbs, file), expected)
    real = decoded(gibbs, bitmap(windows(32, 124, 3, masks), b"", pixels.tobytes()))
    assert np.allclose(real, pixels[::-1][..., [2, 1, 0, 3]], atol=1e-3)


def test_a_jpeg_inside_a_tiff_is_lossy_and_an_animation_an_error(gibbs):
    np.save("in.npy", PICTURE)
    Image.fromarray(60 * TRUTH).save("mask.tif", compression="jpeg")
    assert "lossy compression" in gibbs.error("label in.npy --train mask.tif -o out.png")
    Image.fromarray(PICTURE).save("moving.png", save_all=True,
                                  append_images=[Image.fromarray(PICTURE[::-1])])
    assert "it is an animation" in gibbs.error("denoise moving.png -o out.png")


def test_masks_in_black(gibbs):
    stroke = np.zeros(TRUTH.shape, bool)
    stroke[20:22, 10:60] = True
    np.save("in.npy", np.where(stroke, 255, 60.0 * TRUTH))
    Image.fromarray(stroke[..., None] * np.uint8([0, 0, 0, 255])).save("clear.png")
    gibbs("denoise in.npy --mask clear.png -o out.npy")
    assert np.abs(np.load("out.npy") - 60.0 * TRUTH)[stroke].mean() < 5
    Image.fromarray(~stroke).save("white.png")
    assert "probably inverted" in gibbs.error("denoise in.npy --mask white.png -o out.npy")
    np.save("in.npy", 60.0 * TRUTH)
    np.save("scattered.npy", np.random.default_rng(0).random(TRUTH.shape) > stroke.mean())
    gibbs("denoise in.npy --mask scattered.npy -o out.npy")
    assert np.abs(np.load("out.npy") - 60.0 * TRUTH).mean() < 15


@pytest.mark.parametrize("start, tool", [
    (bytes(128) + b"DICM", "dcm2niix"), (b"\0\0\0\x18ftypheic", "heif-convert"),
    (b"II*\0\x10\0\0\0CR\x02\0", "dcraw_emu"), (b"\x89HDF\r\n\x1a\n", "h5py"),
    (b"\0\0\0\x0cjP  \r\n\x87\n", "gdal_translate"), (b"\x1a\x45\xdf\xa3", "ffmpeg")])
def test_other_formats_name_their_converter(gibbs, start, tool):
    pathlib.Path("in").write_bytes(start + bytes(99))
    assert tool in gibbs.error("denoise in -o out.png")


def test_a_raw_file_does_not_pass_for_its_preview(gibbs):
    tifffile.imwrite("in.dng", PICTURE, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    assert "raw file" in gibbs.error("denoise in.dng -o out.png")
