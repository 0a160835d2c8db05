"""Files as other programs write and read them."""
import gzip
import itertools
import pathlib
import struct
import subprocess

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageDraw, ImageOps

from scenes import noisy, read, stripes

PICTURE = noisy(stripes((45, 70)), channels=3)
GREY = PICTURE[..., 0]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def decoded(gibbs, name):
    gibbs(f"denoise {name} --lambda 0 -o same.npy")
    return np.load("same.npy")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_tiff_layouts_and_types_are_read_and_kept(gibbs, dtype):
    bands = (noisy(stripes((45, 70)), channels=5) // 2 - 20.25 * (dtype[0] != "u")).astype(dtype)
    for options in [{"planarconfig": "contig", "rowsperstrip": 7, "byteorder": ">"},
                    {"planarconfig": "contig", "tile": (16, 32), "compression": "zlib"},
                    {"planarconfig": "separate", "tile": (32, 16), "bigtiff": True},
                    {"planarconfig": "separate", "compression": "zlib", "byteorder": ">"}]:
        stored = bands.transpose(2, 0, 1) if options["planarconfig"] == "separate" else bands
        tifffile.imwrite("in.png", stored, photometric="minisblack", **options)
        gibbs("denoise in.png --lambda 0 -o out.tif")
        result = tifffile.imread("out.tif")
        assert np.array_equal(result, bands) and result.dtype == dtype.replace("f2", "f4")


@pytest.mark.parametrize("mode, name, options", [
    *[(mode, "in.tif", {"compression": "tiff_lzw"}) for mode in ("1", "L", "LA", "P", "RGBA")],
    ("1", "in.tif", {"compression": "group4"}), ("RGB", "in.tif", {"compression": "packbits"}),
    ("CMYK", "in.tif", {}), ("YCbCr", "in.tif", {"compression": "jpeg"}),
    ("RGB", "in.webp", {"quality": 80}), ("RGBA", "in.webp", {"lossless": True}),
    *[(mode, "in.bmp", {}) for mode in ("1", "L", "P", "RGB")],
    *[(mode, "in.ppm", {}) for mode in ("1", "L", "RGB")]])
def test_pictures_read_as_pillow_reads_them(gibbs, mode, name, options):
    image = Image.fromarray(np.dstack([PICTURE, GREY[::-1] | 1]))
    (image if "A" in mode else image.convert("RGB")).convert(mode).save(name, **options)
    expected = Image.open(name).convert(
        {"1": "L", "P": "RGB", "CMYK": "RGB", "YCbCr": "RGB"}.get(mode, mode))
    pathlib.Path(name).rename("nameless")
    gibbs("denoise nameless --lambda 0 -o out.png")
    assert np.abs(read("out.png") - np.asarray(expected, int)).max() <= (mode == "CMYK")
    pathlib.Path("cut").write_bytes(pathlib.Path("nameless").read_bytes()[:300])
    assert "cut: denoise.image: bad" in gibbs.error("denoise cut -o out.png")


def test_tiff_samples_mean_what_their_tags_say(gibbs):
    tifffile.imwrite("white.tif", GREY, photometric="miniswhite")
    assert np.array_equal(decoded(gibbs, "white.tif"), 255 - GREY)
    tifffile.imwrite("half.tif", np.dstack([PICTURE // 5, np.full_like(GREY, 51)]),
                     extrasamples=["assocalpha"])
    assert np.array_equal(decoded(gibbs, "half.tif")[..., :3], PICTURE // 5 * 5)
    with tifffile.TiffWriter("pyramid.tif") as file:
        file.write(GREY)
        file.write(GREY[::2, ::2], subfiletype=1)
    assert np.array_equal(decoded(gibbs, "pyramid.tif"), GREY)
    tifffile.imwrite("pyramid.tif", GREY[:9], append=True)
    assert "page 3 differs from the first" in gibbs.error("denoise pyramid.tif -o out.npy")


def test_netpbm_as_text_and_in_sixteen_bits_and_pfm(gibbs):
    deep = (PICTURE.astype(int) * 15).astype(">u2")
    real = (GREY / 7).astype("f4")
    for content, expected in [
        (b"P2\r\n# note\r\n3 2\r\n255\r\n1 2 3\r\n4 5 6\r\n", [[1, 2, 3], [4, 5, 6]]),
        (b"P1 3 1 010", [[255, 0, 255]]), (b"P3 1 1 15 0 5 15", [[[0, 85, 255]]]),
        (b"P5 2 1 255\r\n\n\r", [[10, 13]]), (b"P6 70 45 4095\n" + deep.tobytes(), deep),
        (b"Pf\n70 45\n-0.003922\n" + real[::-1].tobytes(), real),
        (b"Pf\n70 45\n2.0\n" + real[::-1].astype(">f4").tobytes(), real),
    ]:
        pathlib.Path("in").write_bytes(content)
        assert np.array_equal(decoded(gibbs, "in"), expected)
    np.save("deep.npy", deep)
    gibbs("denoise deep.npy --lambda 0 -o out.ppm")
    assert pathlib.Path("out.ppm").read_bytes() == b"P6\n70 45\n65535\n" + deep.tobytes()


def test_large_and_incompressible_pngs_decode_elsewhere(gibbs):
    for shape in (700, 900), (1, 300_000), (200_000, 1):
        values = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
        np.save("in.npy", values)
        gibbs("denoise in.npy --lambda 0 -o out.png")
        assert np.array_equal(read("out.png"), values)


@pytest.mark.parametrize("orientation", [2, 3, 4, 5, 6, 7, 8, 77])
def test_orientation_is_the_same_in_every_format(gibbs, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).save("in.png", exif=exif)
    Image.fromarray(PICTURE).save("in.webp", exif=exif, lossless=True)
    tifffile.imwrite("in.tif", PICTURE, extratags=[(274, "H", 1, orientation)])
    for name in "in.png", "in.webp", "in.tif":
        assert np.array_equal(decoded(gibbs, name), ImageOps.exif_transpose(Image.open("in.png")))


@pytest.mark.parametrize("source", ["png", "jpg", "tif", "webp"])
def test_profiles_are_kept_and_bad_metadata_is_passed_over(gibbs, source):
    Image.fromarray(PICTURE).save(f"in.{source}", icc_profile=PROFILE)
    for target in "png", "jpg", "tif":
        job = "dejpeg" if source == target == "jpg" else "denoise"
        gibbs(f"{job} in.{source} -o out.{target}")
        assert Image.open(f"out.{target}").info["icc_profile"] == PROFILE
    gibbs(f"label in.{source} --classes 3 -o labels.tif")
    assert "icc_profile" not in Image.open("labels.tif").info
    junk = {} if source == "tif" else {"exif": b"Exif\0\0II*\0" + b"\xff" * 30}
    Image.fromarray(PICTURE).save(f"in.{source}", icc_profile=b"junk" * 50, **junk)
    gibbs(f"denoise in.{source} -o out.png")
    assert read("out.png").shape == PICTURE.shape


def save_geotiff(name, values, point=False, no_data=None):
    keys = [1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1 + point, 3072, 0, 1, 32633]
    tags = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
            (34735, "H", len(keys), keys), (34737, "s", 0, "UTM 33N|")]
    tifffile.imwrite(name, values, extratags=tags + [(42113, "s", 0, no_data)] * bool(no_data))


def geo_tags(name):
    with tifffile.TiffFile(name) as file:
        return {tag.code: tag.value for tag in file.pages[0].tags if tag.code > 33000}


def test_georeferencing_follows_every_result(gibbs):
    save_geotiff("in.tif", GREY)
    for job in ("denoise in.tif", "deblur in.tif --gaussian 1", "label in.tif --classes 3",
                "grabcut in.tif --box 30,5,70,45 --weight 1", "stereo in.tif in.tif",
                "flow in.tif in.tif"):
        gibbs(f"{job} -o out.tif")
        unlabelled = {42113: "0"} if job.startswith("label") else {}
        assert geo_tags("out.tif") == geo_tags("in.tif") | unlabelled
    for point, corner in (False, 0), (True, 1):
        save_geotiff("in.tif", GREY, point)
        gibbs("superres in.tif --scale 3 -o out.tif")
        assert geo_tags("out.tif")[33550] == (10, 10, 0)
        assert geo_tags("out.tif")[33922] == (corner, corner, 0, 5e5, 4e6, 0)


@pytest.mark.parametrize("blank", ["-9999", "nan"])
def test_pixels_without_data_are_left_out_and_kept(gibbs, blank):
    values = GREY.astype("f4")
    values[:20, :30] = float(blank)
    known = values > -1
    save_geotiff("in.tif", values, no_data=blank)
    for job in "denoise", "deblur --gaussian 0.5":
        gibbs(f"{job} in.tif -o out.tif")
        result = tifffile.imread("out.tif")
        assert np.array_equal(result[~known], values[~known], equal_nan=True)
        assert np.std((result - 60.0 * stripes((45, 70)))[known]) < 9
        assert geo_tags("out.tif")[42113] == blank
    gibbs("label in.tif --classes 3 -o out.tif")
    assert np.mean(tifffile.imread("out.tif") == stripes((45, 70)) * known) > 0.97
    gibbs("flow in.tif in.tif --warped out.tif")
    assert np.allclose(tifffile.imread("out.tif"), values, atol=0.1, equal_nan=True)


def test_superres_fills_gaps_from_other_frames_and_grabcut_leaves_them_out(gibbs):
    clean = 60.0 * stripes((45, 70))
    for name, gap in ("a.tif", np.s_[:20, :30]), ("b.tif", np.s_[:20, :10]):
        values = GREY.astype("f4")
        values[gap] = np.nan
        save_geotiff(name, values, no_data="nan")
    pathlib.Path("shifts.txt").write_text("0 0\n0 0\n")
    gibbs("superres a.tif b.tif --shifts shifts.txt -o out.tif")
    result = tifffile.imread("out.tif")[::2, ::2]
    assert np.array_equal(np.isnan(result), np.isnan(values))
    assert np.abs(result - clean)[:20, 10:30].mean() < 10

    values = np.full((45, 70), 20, "f4")
    values[10:35, 20:50] = 200
    values += GREY % 5
    values[20:24, 30:34] = values[:, :5] = -9999
    save_geotiff("in.tif", values, no_data="-9999")
    summary = gibbs("grabcut in.tif --box 15,5,55,40 -o mask.tif --cutout cut.tif")
    assert np.array_equal(tifffile.imread("mask.tif") > 0, values >= 200)
    assert summary["object_pixels"] == np.sum(values >= 200)
    assert np.array_equal(tifffile.imread("cut.tif")[..., 0], values)


@pytest.mark.parametrize("dtype, blank, low", [("u1", 0, 1), ("u1", 255, 54), ("i2", 0, -100)])
def test_no_result_is_rounded_to_the_no_data_value(gibbs, dtype, blank, low):
    values = np.full((45, 70), low, dtype)
    values[:, 35:] += 200
    values[20:, :] = np.linspace(low, low + 200, 70).round()
    values[:4, :4] = blank
    save_geotiff("in.tif", values, no_data=str(blank))
    gibbs("deblur in.tif --gaussian 1.5 --sigma 1 -o out.tif")
    gibbs("deblur in.tif --gaussian 1.5 --sigma 1 -o out.npy")
    result = tifffile.imread("out.tif")
    assert np.array_equal(result == blank, values == blank)
    limits = np.iinfo(dtype)
    assert np.abs(result - np.load("out.npy").clip(limits.min, limits.max)).max() <= 1


@pytest.mark.parametrize("source", ["png", "jpg", "tif"])
def test_resolution_is_kept(gibbs, source):
    Image.fromarray(PICTURE).save(f"in.{source}", dpi=(300, 150))
    jobs = [("denoise", 1), ("superres", 2)] + [("dejpeg", 1)] * (source == "jpg")
    for (job, scale), target in itertools.product(jobs, ["png", "jpg", "tif"]):
        gibbs(f"{job} in.{source} -o out.{target}")
        dpi = [float(each) for each in Image.open(f"out.{target}").info["dpi"]]
        assert np.allclose(dpi, (300 * scale, 150 * scale), atol=0.1)


def test_tiles_that_gdal_left_out_have_no_data(gibbs):
    tiles = iter([None, np.full((16, 16), 7, "i2")])
    tifffile.imwrite("in.tif", tiles, shape=(16, 32), dtype="i2", tile=(16, 16), compression="zlib",
                     extratags=[(42113, "s", 0, "-9999")])
    assert np.allclose(decoded(gibbs, "in.tif"), np.kron([[-9999, 7]], np.ones((16, 16))))


def test_pages_are_a_volume(gibbs):
    volume = noisy(stripes((6, 20, 30)))
    np.save("in.npy", volume)
    tifffile.imwrite("in.tif", volume, compression="zlib")
    for job in "denoise", "label --classes 3", "deblur --gaussian 0.7":
        assert gibbs(f"{job} in.tif -o out.tif")["energy"] == gibbs(
            f"{job} in.npy --volume -o out.npy")["energy"]
        assert np.abs(tifffile.imread("out.tif") - np.load("out.npy").clip(0, 255)).max() < 0.501
    assert "6 pages are a volume" in gibbs.error("flow in.tif in.tif -o out.flo")
    assert "use NPY or TIFF" in gibbs.error("denoise in.tif -o out.png")
    tifffile.imwrite("fiji.tif", volume.reshape(3, 2, 20, 30), imagej=True)
    assert np.allclose(decoded(gibbs, "fiji.tif"), np.moveaxis(volume.reshape(3, 2, 20, 30), 1, 3))


@pytest.mark.parametrize("kind, order", [(nibabel.Nifti1Image, "<"), (nibabel.Nifti2Image, ">")])
def test_nifti_keeps_its_type_and_geometry(gibbs, server, kind, order):
    volume = noisy(stripes((6, 20, 30))).astype("i2")
    affine = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])
    image = kind(volume.T, affine, kind.header_class(endianness=order), dtype="i2")
    image.set_qform(affine, 1)
    pathlib.Path("scan").write_bytes(gzip.compress(image.to_bytes()))
    np.save("in.npy", volume)
    for job, dtype in ("denoise", "i2"), ("label --classes 3", "u1"):
        gibbs(f"{job} scan -o out.nii.gz --server {server.address}")
        gibbs(f"{job} in.npy --volume --voxel-size 1.5,2,3 -o out.npy")
        result = nibabel.load("out.nii.gz")
        assert np.abs(result.get_fdata().T - np.load("out.npy")).max() < 0.51
        assert result.get_data_dtype() == dtype and result.header.get_zooms() == (1.5, 2, 3)
        assert np.allclose([result.get_sform(), result.get_qform()], affine, atol=1e-5)
    nibabel.save(kind(np.ones_like(volume.T), affine * [-1, 1, 1, 1]), "flipped.nii")
    assert "reorient" in gibbs.error("label scan --classes 3 --mask flipped.nii -o out.nii")
    pathlib.Path("cut").write_bytes(image.to_bytes()[:-1])
    assert "cut: denoise.image: bad NIfTI" in gibbs.error("denoise cut -o out.nii")


def test_nifti_scaling_and_frames(gibbs):
    frames = np.random.default_rng(0).integers(0, 99, (7, 6, 5, 2), "i2")
    file = bytearray(nibabel.Nifti1Image(frames, np.eye(4)).to_bytes())
    file[112:120] = struct.pack("<ff", 0.5, -3)
    pathlib.Path("in.nii").write_bytes(file)
    gibbs("denoise in.nii --lambda 0 -o out.nii")
    assert np.allclose(nibabel.load("out.nii").get_fdata(), frames / 2 - 3)
    assert np.allclose(decoded(gibbs, "in.nii"), frames.transpose(2, 1, 0, 3) / 2 - 3)
    nibabel.save(nibabel.Nifti1Image(GREY.T, np.diag([2, 2, 1, 1])), "flat.nii")
    gibbs("superres flat.nii --scale 2 -o out.nii")
    assert np.allclose(nibabel.load("out.nii").affine[:2], [[1, 0, 0, -0.5], [0, 1, 0, -0.5]])


def paint(canvas, strokes, name="paint.png"):
    """With soft edges, as a brush leaves them."""
    image = Image.new("RGBA" if canvas is None else "RGB", (280, 180), canvas)
    for colour, line in strokes.items():
        ImageDraw.Draw(image).line([4 * at for at in line], colour, 26)
    image.resize((70, 45), Image.BOX).save(name)


@pytest.mark.parametrize("canvas", [None, "black", "white"])
def test_masks_painted_in_colours(gibbs, canvas):
    np.save("in.npy", PICTURE)
    paint(canvas, {"blue": (4, 18, 18, 4), "lime": (20, 38, 50, 8), "red": (52, 40, 66, 28)})
    summary = gibbs("label in.npy --train paint.png -o out.png")
    assert summary["class_colors"] == ["#0000ff", "#00ff00", "#ff0000"]
    assert np.mean(read("out.png") == stripes((45, 70))) > 0.98
    np.save("wide.npy", np.int64([[0, 0, 0], [90, 0, 0], [200, 0, 0]])[stripes((45, 70)) - 1])
    assert gibbs("label in.npy --train wide.npy")["class_colors"] == ["#5a0000", "#c80000"]
    gibbs("label in.npy --classes 3 --mask paint.png -o out.png")
    assert read("out.png")[11, 11] == 1 and read("out.png")[40, 5] == 0
    assert "which strokes are the object" in gibbs.error(
        "grabcut in.npy --scribbles paint.png -o out.png")
    for behind, front in ("blue", "lime"), ("red", "lime"), ("blue", "red"):
        paint(canvas, {behind: (4, 18, 18, 4), front: (52, 40, 66, 28)})
        gibbs("grabcut in.npy --scribbles paint.png -o out.png")
        assert (read("out.png")[0, 0], read("out.png")[-1, -1]) == (0, 255)
    assert "many shades" in gibbs.error("label in.npy --train in.npy -o out.png")


def test_a_palette_gives_a_mask_its_indices_in_tiff_too(gibbs):
    np.save("in.npy", PICTURE)
    mask = Image.fromarray(7 * stripes((45, 70)), "P")
    mask.putpalette(np.arange(255, 189, -1, np.uint8).tobytes())
    mask.save("mask.tif")
    subprocess.run(["tiffcp", "-t", "-c", "zip:2", "mask.tif", "tiled.tif"], check=True)
    assert gibbs("label in.npy --train tiled.tif")["class_labels"] == [7, 14, 21]


def test_nothing_is_lost_in_silence(gibbs):
    Image.fromarray(np.dstack([PICTURE, GREY])).save("alpha.png")
    np.save("step.npy", np.kron([[0, 255]], np.ones((30, 20))).astype("u1"))
    gibbs("deblur step.npy --gaussian 2 --sigma 1 -o out.npy")
    beyond = np.sum(np.abs(np.load("out.npy") - 127.5) > 128)
    summary = gibbs("deblur step.npy --gaussian 2 --sigma 1 -o out.png")
    assert summary["clipped_samples"] == beyond > 0
    Image.fromarray(GREY).save("mask.jpg")
    for command, expected in [
        ("denoise alpha.png -o out.jpg", "use NPY or TIFF"),
        ("denoise alpha.png -o out.ppm", "use NPY or TIFF"),
        ("label alpha.png --classes 2 -o out.jpg", "use PNG, TIFF or NPY"),
        ("label alpha.png --train mask.jpg -o out.png", "lossy compression"),
    ]:
        assert expected in gibbs.error(command)
