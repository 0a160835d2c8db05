"""Time, depth, channels and voxel sizes, as tifffile and nibabel write and read them."""
import gzip
import pathlib
import struct

import nibabel
import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import gibbs as package
from scenes import noisy, stripes

# Each plane has a level of its own, so that no two can be confused.
LEVELS = 100 + 150 * np.arange(24).reshape(3, 4, 2, 1, 1)
TZCYX = np.random.default_rng(0).normal(LEVELS, 5, (3, 4, 2, 20, 30)).astype("u2")
SAME = "--lambda 0"


def series(name):
    with tifffile.TiffFile(name) as file:
        return file.series[0].axes, file.series[0].asarray()


def as_axes(axes):
    index = tuple(slice(None) if letter in axes else 0 for letter in "TZCYX")
    kept = [letter for letter in "TZCYX" if letter in axes]
    return TZCYX[index].transpose([kept.index(letter) for letter in axes])


@pytest.mark.parametrize("kind, axes", [
    *[("imagej", axes) for axes in ("TZCYX", "TYX", "ZCYX", "CYX")],
    *[(kind, axes) for kind in ("ome", "shaped") for axes in ("TZCYX", "CTZYX", "ZTYX", "CYX")]])
def test_stacks_come_back_in_their_own_convention(gibbs, kind, axes):
    tifffile.imwrite("in.tif", as_axes(axes), photometric="minisblack", metadata={"axes": axes},
                     **{kind: True})
    gibbs(f"denoise in.tif {SAME} -o out.tif")
    assert series("out.tif")[0] == axes and np.array_equal(series("out.tif")[1], as_axes(axes))
    assert getattr(tifffile.TiffFile("out.tif"), f"is_{kind}")
    gibbs(f"denoise in.tif {SAME} -o out.npy")
    assert np.allclose(np.load("out.npy"), as_axes([each for each in "TZYXC" if each in axes]))


def test_spacing_and_frame_interval_are_kept(gibbs):
    tifffile.imwrite("fiji.tif", TZCYX, imagej=True, resolution=(5, 5), metadata={
        "axes": "TZCYX", "spacing": 0.8, "unit": "um", "finterval": 2.5})
    gibbs(f"denoise fiji.tif {SAME} -o out.tif")
    with tifffile.TiffFile("out.tif") as file:
        assert file.imagej_metadata.items() >= {
            "spacing": 0.8, "unit": "um", "finterval": 2.5, "hyperstack": True}.items()
        assert file.pages[0].tags["XResolution"].value == (5, 1)
    gibbs(f"denoise fiji.tif {SAME} -o out.nii")
    result = nibabel.load("out.nii")
    assert np.allclose(result.header.get_zooms()[:4], [2e-4, 2e-4, 8e-4, 2.5])
    assert np.array_equal(result.get_fdata(), as_axes("XYZTC"))

    tifffile.imwrite("in.ome.tif", TZCYX, metadata={
        "axes": "TZCYX", "PhysicalSizeX": 200, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.2,
        "PhysicalSizeZ": 0.8, "TimeIncrement": 2.5, "Channel": {"Name": ["DAPI", "a<b"]}})
    gibbs(f"denoise in.ome.tif {SAME} -o out.tif")
    pixels = tifffile.xml2dict(tifffile.TiffFile("out.tif").ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in "XYZ"] == [0.2, 0.2, 0.8]
    assert pixels["TimeIncrement"] == 2.5 and pixels["Channel"][1]["Name"] == "a<b"


def test_time_points_are_solved_one_by_one(gibbs):
    np.save("series.npy", as_axes("TZYX"))
    np.save("last.npy", as_axes("TZYX")[-1])
    for job in "denoise", "deblur --gaussian 0.7":
        summary = gibbs(f"{job} series.npy --axes TZYX -o all.npy")
        alone = gibbs(f"{job} last.npy --volume -o one.npy")
        assert np.array_equal(np.load("all.npy")[-1], np.load("one.npy"))
        assert summary["time_points"][-1]["energy"] == alone["energy"]
        assert summary["energy"] == pytest.approx(sum(t["energy"] for t in summary["time_points"]))
    assert "use NPY or TIFF" in gibbs.error("denoise last.npy --axes TYX -o out.png")


def test_a_series_is_registered_to_one_picture(gibbs):
    scene = gaussian_filter(np.random.default_rng(0).normal(0, 1, (90, 100)), 2).astype("f4")
    np.save("fixed.npy", scene[10:80, 10:90])
    np.save("moving.npy", [scene[10:80, 10 + shift:90 + shift] for shift in (1, -3)])
    summary = gibbs("register fixed.npy moving.npy --axes TYX --model translation -o out.npy")
    assert [t["matrix"][2] for t in summary["time_points"]] == pytest.approx([-1, 3], abs=0.05)
    assert np.abs(np.load("out.npy") - np.load("fixed.npy"))[:, 5:-5, 5:-5].max() < 0.02


def test_channels_are_not_blurred_into_each_other(gibbs):
    stack = as_axes("ZCYX") % 150 + np.uint16([[[0]], [[2900]]])
    stack[:, 1, :, 15:] += 2000
    tifffile.imwrite("in.ome.tif", stack, metadata={"axes": "ZCYX"})
    for job in "denoise", "deblur --gaussian 1":
        gibbs(f"{job} in.ome.tif -o out.tif")
        assert np.abs(series("out.tif")[1][:, 0] - 100.0).max() < 25


def test_arrays_name_their_axes(gibbs):
    result = package.denoise(as_axes("XYZC"), axes="xyzc", lambda_=0)
    assert np.array_equal(result, as_axes("XYZC"))
    mask = np.zeros((30, 20, 4), bool)
    mask[7, 5, 2] = True
    scratched = np.where(mask, 0, as_axes("XYZ"))
    assert package.denoise(scratched, axes="XYZ", mask=mask, prior="tv")[7, 5, 2] > 300
    tifffile.imwrite("plain.tif", as_axes("TZYX"), photometric="minisblack")
    assert "does not say what its pages are" in gibbs.error("denoise plain.tif -o out.tif")
    gibbs(f"denoise plain.tif --axes TZYX {SAME} -o out.tif")
    assert series("out.tif")[0] == "TZYX"
    for axes, expected in [("ZYX", "but axes is ZYX"), ("TTYX", "each once"),
                           ("YXZT", "rows and columns elsewhere")]:
        assert expected in gibbs.error(f"denoise plain.tif --axes {axes} -o out.tif")


@pytest.mark.parametrize("options", [{"imagej": True, "byteorder": ">"}, {}])
def test_a_stack_behind_one_page(gibbs, options):
    tifffile.imwrite("in.tif", as_axes("ZYX"), truncate=True, photometric="minisblack",
                     metadata={"axes": "ZYX"}, **options)
    assert len(tifffile.TiffFile("in.tif").pages) == 1
    gibbs(f"denoise in.tif {SAME} -o out.npy")
    assert np.allclose(np.load("out.npy"), as_axes("ZYX"))
    pathlib.Path("cut.tif").write_bytes(pathlib.Path("in.tif").read_bytes()[:-500])
    assert "cut short" in gibbs.error("denoise cut.tif -o out.npy")


def test_a_stack_cut_at_a_page_pointer_is_an_error(gibbs):
    with tifffile.TiffWriter("in.tif") as file:
        for page in as_axes("ZYX"):
            file.write(page, metadata=None, contiguous=False)
    third = tifffile.TiffFile("in.tif").pages[2]
    for end in third.offset, third.offset + 2 + 12 * len(third.tags) + 1:
        pathlib.Path("cut.tif").write_bytes(pathlib.Path("in.tif").read_bytes()[:end])
        assert "bad TIFF" in gibbs.error("denoise cut.tif -o out.npy")


def test_nifti_has_time_only_with_a_unit_of_time(gibbs, server):
    image = nibabel.Nifti1Image(as_axes("XYZT"), np.eye(4))
    nibabel.save(image, "bands.nii")
    image.header.set_xyzt_units("mm", "msec")
    image.header.set_zooms((1, 1, 1, 800))
    nibabel.save(image, "series.nii.gz")
    assert np.array_equal(package.denoise("bands.nii", lambda_=0), as_axes("ZYXT"))
    assert np.array_equal(package.denoise("series.nii.gz", lambda_=0), as_axes("TZYX"))
    file = package.denoise("series.nii.gz", lambda_=0, outputs="image.nifti").outputs["image.nifti"]
    result = nibabel.Nifti1Image.from_bytes(file)
    assert np.array_equal(result.dataobj, image.dataobj)
    assert result.header.get_zooms()[3] == 800 and result.header.get_xyzt_units() == ("mm", "msec")
    assert gibbs("label series.nii.gz --classes 2 -o out.nii")["energy"] == gibbs(
        "label bands.nii --classes 2")["energy"]
    assert nibabel.load("out.nii").shape == (30, 20, 4)


def test_nifti_keeps_higher_axes_and_intent(gibbs):
    image = nibabel.Nifti1Image(as_axes("XYZC")[:, :, :, None].astype("f4"), np.eye(4))
    image.header.set_intent("vector", name="shift")
    whole = image.to_bytes()
    pathlib.Path("in.nii.gz").write_bytes(gzip.compress(whole[:999]) + gzip.compress(whole[999:]))
    gibbs(f"denoise in.nii.gz {SAME} -o out.nii.gz")
    result = nibabel.load("out.nii.gz")
    assert result.shape == image.shape and np.allclose(result.dataobj, image.dataobj)
    assert result.header.get_intent() == ("vector", (), "shift")
    damaged = bytearray(gzip.compress(whole))
    damaged[-8:-4] = struct.pack("I", 1)
    pathlib.Path("bad.nii.gz").write_bytes(damaged)
    assert "damaged" in gibbs.error("denoise bad.nii.gz -o out.nii")


@pytest.mark.parametrize("job", ["denoise --prior tv --lambda 20", "deblur --gaussian 1",
                                 "label --classes 3 --weight 2"])
def test_thick_slices_are_coupled_less(gibbs, job):
    volume = noisy(stripes((8, 20, 30)), sigma=25)
    np.save("in.npy", volume)
    energies = []
    for thickness in 1, 5:
        nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([0.5, 0.5, thickness / 2, 1])), "in.nii")
        energies.append(gibbs(f"{job} in.nii")["energy"])
        assert energies[-1] == gibbs(
            f"{job} in.npy --volume --voxel-size 1,1,{thickness}")["energy"]
    assert energies[0] == gibbs(f"{job} in.npy --volume")["energy"] != energies[1]
    assert job.startswith("deblur") or energies[1] < energies[0]
