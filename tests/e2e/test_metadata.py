"""What outputs keep of their inputs, as Pillow, tifffile and GDAL read it."""
import itertools
import pathlib
import re
import struct
import subprocess
import zlib

import numpy as np
import pytest
import tifffile
from osgeo import gdal
from PIL import Image

import rasters
from conftest import ROOT
from scenes import encode, noisy, read, stripes

TRUTH = stripes((45, 70))
PICTURE = noisy(TRUTH, channels=3)
PHOTO, GPS = 0x8769, 0x8825
XMP = ('<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="r"><rdf:Description '
       'xmp:Rating="4" tiff:Orientation="6" exif:GPSLatitude="48,51N"><xmp:Thumbnails>old'
       '</xmp:Thumbnails><photoshop:City>Paris</photoshop:City></rdf:Description></rdf:RDF>'
       '</x:xmpmeta>')


def save_photograph():
    """As a camera does, with a thumbnail at the end of its EXIF."""
    exif = Image.Exif()
    exif.endian = ">"
    exif.update({0x0112: 6, 0x010f: "Maker", GPS: {1: "N", 2: (48.0, 51.0, 30.0)},
                 PHOTO: {0x9003: "2020:01:02 03:04:05", 0x829a: 0.25, 0x927c: b"secret"}})
    file = encode(PICTURE, "jpeg", exif=exif.tobytes() + encode(PICTURE[:8, :8], "jpeg"))
    segment = b"http://ns.adobe.com/xap/1.0/\0" + XMP.encode()
    pathlib.Path("in.jpg").write_bytes(
        file[:20] + b"\xff\xe1" + struct.pack(">H", len(segment) + 2) + segment + file[20:])


@pytest.mark.parametrize("first, second", [
    ("jpg", "png"), ("png", "tif"), ("tif", "webp"), ("webp", "jpg")])
def test_exif_and_xmp_pass_through_every_format(gibbs, first, second):
    save_photograph()
    gibbs(f"dejpeg in.jpg --metadata all -o kept.{first}")
    for option, located in ("--metadata all", True), ("", False):
        gibbs(f"denoise kept.{first} {option} -o out.{second}")
        image, file = Image.open(f"out.{second}"), pathlib.Path(f"out.{second}").read_bytes()
        exif = image.getexif()
        assert image.size == (45, 70) and exif.get(0x0112, 1) == 1 and exif[0x010f] == "Maker"
        assert exif.get_ifd(PHOTO) == {0x9003: "2020:01:02 03:04:05", 0x829a: 0.25}
        assert exif.get_ifd(GPS) == {1: "N", 2: (48, 51, 30)} if located else GPS not in exif
        assert b'Rating="4"' in file and (b"Paris" in file) == (b"GPSLat" in file) == located
        assert not re.search(b"Orientation|Thumbnails|secret", file) and file.count(b"JFIF") <= 1
    gibbs(f"denoise kept.{first} --metadata none -o out.{second}")
    assert not re.search(b"Maker|Rating|2020", pathlib.Path(f"out.{second}").read_bytes())
    gibbs(f"label kept.{first} --classes 2 -o labels.png")
    assert b"Maker" not in pathlib.Path("labels.png").read_bytes()


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def test_png_keeps_cicp_and_honours_late_exif(gibbs):
    exif = Image.Exif()
    exif.update({0x0112: 3, 0x010f: "Maker"})
    file = encode(PICTURE, "png")
    colour = chunk(b"cICP", bytes([9, 16, 0, 1]))
    pathlib.Path("in.png").write_bytes(
        file[:33] + colour + file[33:-12] + chunk(b"eXIf", exif.tobytes()[6:]) + file[-12:])
    gibbs("denoise in.png --lambda 0 -o out.png")
    assert np.array_equal(read("out.png"), PICTURE[::-1, ::-1])
    assert colour in pathlib.Path("out.png").read_bytes()
    assert Image.open("out.png").getexif()[0x010f] == "Maker"


def test_a_pgm_keeps_its_greatest_value(gibbs):
    step = np.kron([[0, 1023]], np.ones((30, 20))).astype(">u2")
    pathlib.Path("in.pgm").write_bytes(b"P5 40 30 1023\n" + step.tobytes())
    summary = gibbs("deblur in.pgm --gaussian 2 --sigma 1 -o out.pgm")
    header, samples = pathlib.Path("out.pgm").read_bytes().split(b"1023\n", 1)
    assert header == b"P5\n40 30\n" and np.frombuffer(samples, ">u2").max() == 1023
    assert summary["clipped_samples"] > 0


@pytest.mark.parametrize("bands, options", [
    (4, ["PHOTOMETRIC=RGB", "ALPHA=UNSPECIFIED"]), (3, ["PHOTOMETRIC=MINISBLACK"])])
def test_band_roles_are_kept_and_statistics_dropped(gibbs, bands, options):
    def describe(raster):
        raster.GetRasterBand(bands).SetDescription("near infrared")
        raster.GetRasterBand(1).SetScale(1e-4)
        raster.GetRasterBand(1).SetStatistics(1, 2, 3, 4)

    def notes(name):
        return [(band["colorInterpretation"], band.get("description"), band.get("scale"))
                for band in gdal.Info(name, format="json")["bands"]]

    rasters.save("in.tif", noisy(TRUTH, channels=bands).astype("u2"), options=options,
                 edit=describe)
    gibbs("denoise in.tif -o out.tif")
    assert notes("out.tif") == notes("in.tif")
    assert "STATISTICS" in gdal.Info("in.tif") and "STATISTICS" not in gdal.Info("out.tif")
    assert "COMPRESSION=DEFLATE" in gdal.Info("out.tif")
    gibbs("denoise in.tif --metadata none -o out.tif")
    assert not re.search("UTM|infrared", gdal.Info("out.tif"))


def test_a_label_geotiff_has_no_data_and_colours(gibbs):
    rasters.save("in.tif", PICTURE, mask=TRUTH > 1)
    gibbs("label in.tif --classes 2 -o out.tif")
    raster = gdal.Open("out.tif")
    band = raster.GetRasterBand(1)
    assert band.GetNoDataValue() == 0 and np.mean(band.ReadAsArray() == TRUTH - 1) > 0.98
    assert len({band.GetColorTable().GetColorEntry(label) for label in (0, 1, 2)}) == 3
    assert gibbs("label in.tif --train out.tif")["class_labels"] == [1, 2]


def test_inputs_that_lie_apart_are_refused(gibbs):
    rasters.save("scene.tif", PICTURE)
    rasters.save("near.tif", TRUTH, east=5e5 + 1)
    gibbs("label scene.tif --train near.tif")
    commands = ["label scene.tif --train far.tif", "label scene.tif far.tif --classes 2",
                "denoise scene.tif --mask far.tif", "flow scene.tif far.tif"]
    for place, command in itertools.product([{"east": 5.1e5}, {"epsg": 32634}], commands):
        rasters.save("far.tif", TRUTH, **place)
        assert re.search(r"far.tif: .* but scene.tif at \(500000, 4000000\)",
                         gibbs.error(f"{command} -o out.tif"))


def test_quality_and_webp(gibbs):
    alpha = np.dstack([PICTURE, PICTURE[::-1, :, 0] | 1])
    Image.fromarray(alpha).save("alpha.png")
    gibbs("denoise alpha.png --lambda 0 -o out.webp")
    assert np.array_equal(read("out.webp"), alpha)
    np.save("in.npy", PICTURE[..., 0])
    for name in "out.jpg", "out.webp":
        errors = []
        for quality in 30, 98:
            gibbs(f"denoise in.npy --lambda 0 --quality {quality} -o {name}")
            errors.append(np.std(np.atleast_3d(read(name))[..., 0] - PICTURE[..., 0].astype(float)))
        assert errors[0] > 3 * errors[1] > 0
    assert "not from 1 to 100" in gibbs.error("denoise in.npy --quality 0 -o out.jpg")
    assert "change the values" in gibbs.error("label in.npy --classes 2 --quality 50 -o out.webp")


def test_tiffs_are_compressed(gibbs):
    np.save("in.npy", np.kron(TRUTH, np.ones((20, 20), "u2")))
    gibbs("denoise in.npy --lambda 0 -o out.tif")
    assert np.array_equal(tifffile.imread("out.tif"), np.load("in.npy"))
    assert np.array_equal(read("out.tif"), np.load("in.npy"))
    assert "Predictor" not in tifffile.TiffFile("out.tif").pages[0].tags  # ImageJ ignores it.
    assert pathlib.Path("out.tif").stat().st_size < np.load("in.npy").nbytes / 20


def test_the_recipes_of_the_manual(gibbs):
    rasters.save("scene.tif", noisy(TRUTH))
    gdal.Warp("coarse.tif", "scene.tif", xRes=60, yRes=60)
    squares = [f"""{{"type": "Feature", "properties": {{"class": {label}}}, "geometry": {{"type":
               "Polygon", "coordinates": [[[{x}, {y}], [{x + 300}, {y}], [{x + 300}, {y - 300}],
               [{x}, {y - 300}], [{x}, {y}]]]}}}}"""
               for label, x, y in [(1, 500030, 3999970), (3, 501750, 3999000)]]
    gdal.VectorTranslate("fields.shp", f'{{"type": "FeatureCollection", "features": '
                         f'[{", ".join(squares)}]}}', dstSRS="EPSG:32633", reproject=False)
    subprocess.run("ffmpeg -v error -f lavfi -i testsrc=size=64x48:rate=3:duration=1 clip.mp4",
                   shell=True, check=True)
    assert "gdal_rasterize" in gibbs.error("label scene.tif --train fields.shp -o out.tif")
    assert "ffmpeg" in gibbs.error("denoise clip.mp4 -o out.png")
    recipes = (ROOT / "docs/converting.md").read_text()
    for script in re.findall(r"```bash\n(.*?)```", recipes, re.DOTALL):
        subprocess.run(["bash", "-e", "-c", script], check=True, capture_output=True)
    classes = rasters.load("classes.tif")[0][..., 0]
    assert np.mean(classes[TRUTH != 2] == TRUTH[TRUTH != 2]) > 0.97
    assert rasters.load("groups.tif")[0].shape == (45, 70, 1)
    assert len(list(pathlib.Path("cleaned").glob("*.png"))) == 3
    assert pathlib.Path("cleaned.mp4").stat().st_size > 0
