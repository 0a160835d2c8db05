"""stereo, flow and register through the command line, on scenes with known motion."""
import pathlib

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from scenes import read

ROWS, COLUMNS = np.mgrid[:120, :160]
CALIBRATION = ("cam0=[500 0 80; 0 500 60; 0 0 1]\ncam1=[500 0 84; 0 500 60; 0 0 1]\n"
               "doffs=4\nbaseline=100\nwidth=160\nheight=120\nndisp=24\n")


def texture(seed, x=COLUMNS, y=ROWS):
    """Detail of several sizes, sampled at any positions."""
    random = np.random.default_rng(seed)
    layers = sum(size * ndimage.gaussian_filter(random.normal(size=(256, 256)), size, mode="wrap")
                 for size in (1, 3, 9))
    return 128 + 70 * ndimage.map_coordinates(layers, [y, x], mode="grid-wrap")


def save(name, values):
    Image.fromarray(np.clip(np.rint(values), 0, 255).astype(np.uint8)).save(name)


def box(dx=0, dy=0):
    return (abs(COLUMNS - 70 - dx) < 22) & (abs(ROWS - 60 - dy) < 22)


def save_layers(back, front):
    """A bright box before a wall, each moved by its (u, v); the second picture is darker."""
    save("a.png", np.where(box(), 40 + texture(2), texture(1) - 20))
    wall = texture(1, COLUMNS - back[0], ROWS - back[1]) - 20
    save("b.png", 0.7 * np.where(box(*front), 40 + texture(2, COLUMNS - front[0], ROWS - front[1]),
                                 wall))
    return np.where(box()[..., None], front, back)


def read_pfm(path):
    kind, size, scale, samples = pathlib.Path(path).read_bytes().split(b"\n", 3)
    assert kind == b"Pf" and float(scale) < 0
    return np.frombuffer(samples, "<f4").reshape(*map(int, size.split()[::-1]))[::-1]


@pytest.mark.parametrize("flags", [
    "", "--effort fast", "--effort best", "--disparities -8:20 --solver expansion --prior potts",
    "--disparities -8:20 --solver lifting --isotropic --effort fast"])
def test_stereo_finds_both_layers_and_what_is_hidden(gibbs, flags):
    truth = -save_layers((4, 0), (-10, 0))[..., 0]
    gibbs(f"stereo a.png b.png {flags} -o d.pfm --occlusion o.png --confidence c.npy")
    assert np.mean(abs(read_pfm("d.pfm") - truth) > 1) < 0.03
    hidden = (box(-14) & ~box()) | (COLUMNS > 155)
    assert np.mean((read("o.png") > 0) != hidden) < 0.03
    confidence = np.load("c.npy")
    assert confidence[hidden].mean() < confidence[~hidden].mean() / 3


def test_an_estimated_range_holds_a_small_near_object(gibbs):
    y, x = np.mgrid[:256, :256]
    for name, back, front in ("a.png", 0, 0), ("b.png", 3, 60):
        near = (abs(x + front - 150) < 7) & (abs(y - 100) < 7)
        save(name, np.where(near, texture(2, 2 * (x + front), 2 * y) + 90, texture(1, x + back, y)))
    gibbs("stereo a.png b.png -o d.npy")
    assert np.allclose(np.load("d.npy")[[100, 200], 150], [60, 3], atol=0.5)


def test_planes_follow_a_steep_floor(gibbs):
    truth = 2 + 0.4 * np.clip(ROWS - 30, 0, None)
    save("a.png", texture(1))
    save("b.png", texture(1, COLUMNS + truth))
    assert gibbs("stereo a.png b.png --disparities 0:40 -o d.npy")["model"] == "planes"
    assert np.mean(abs(np.load("d.npy") - truth) > 0.5) < 0.04


def test_a_misalignment_is_removed_and_the_summary_repeats_the_run(gibbs):
    save("a.png", texture(1))
    save("b.png", texture(1, COLUMNS + 5, ROWS - 2))
    summary = gibbs("stereo a.png b.png -o d.npy")
    assert np.allclose(summary["misalignment"], [2, 0, 0], atol=0.05)
    assert np.mean(abs(np.load("d.npy") - 5) > 0.5) < 0.01
    gibbs("stereo a.png b.png -o again.npy --model {model} --lambda {lambda} --disparities"
          " {min_disparity}:{max_disparity} --misalignment ".format(**summary)
          + ",".join(map(repr, summary["misalignment"])))
    assert np.allclose(np.load("again.npy"), np.load("d.npy"), atol=1e-3)


@pytest.mark.parametrize("prior, power", [("linear", 1), ("quadratic", 2)])
def test_the_classic_energy_is_the_published_one(gibbs, prior, power):
    left, right = np.random.default_rng(0).integers(100, 130, (2, 9, 21, 3))
    save("a.png", left)
    save("b.png", right)
    summary = gibbs(f"stereo a.png b.png --disparities -2:4 --prior {prior} --lambda 5 -o d.npy"
                    " --truncation 3 --cost-limit 40 --contrast 9 --contrast-boost 2")
    found = np.load("d.npy").astype(int)

    def outside(value, image, y, x):
        ends = [(image[y, x] + image[y, np.clip(x + step, 0, 20)]) // 2 for step in (-1, 0, 1)]
        return np.maximum(0, np.maximum(value - np.max(ends, 0), np.min(ends, 0) - value))

    energy = 0
    for (y, x), d in np.ndenumerate(found):
        energy += 40 if not 0 <= x - d < 21 else min(40, np.sum(np.minimum(
            outside(left[y, x], right, y, x - d), outside(right[y, x - d], left, y, x)) ** power))
    for axis in 0, 1:
        weights = np.where((np.diff(left, axis=axis) ** 2).sum(2) < 3 * 81, 2, 1)
        energy += np.sum(weights * 5 * np.minimum(abs(np.diff(found, axis=axis)) ** power, 3))
    assert summary["energy"] == energy >= summary["lower_bound"]


def test_a_calibration_gives_depth_and_a_mesh(gibbs, server):
    save_layers((-4, 0), (-16, 0))
    pathlib.Path("calib.txt").write_text("\ufeff" + CALIBRATION.replace("\n", " \r\n "))
    summary = gibbs("stereo a.png b.png --calibration calib.txt -o d.png --depth z.npy"
                    f" --cloud c.ply --mesh m.ply --picture p.png --server {server.address}")
    assert summary["max_disparity"] == 23 and read("p.png").shape == (120, 160, 3)
    depth = np.load("z.npy")
    assert np.allclose(depth, 50000 / (read("d.png") / 256 + 4), rtol=1e-3)
    header, body = pathlib.Path("m.ply").read_bytes().split(b"end_header\n", 1)
    vertices = np.frombuffer(body, [("at", "<f4", 3), ("rgb", "u1", 3)], 19200)
    faces = np.frombuffer(body[vertices.nbytes:], [("count", "u1"), ("at", "<i4", 3)])
    assert f"element face {len(faces)}\n".encode() in header and len(faces) > 36000
    assert np.allclose(vertices["at"][:, 0], ((COLUMNS - 80) * depth / 500).ravel())
    assert np.array_equal(vertices["rgb"][:, 1], read("a.png").ravel())
    assert np.ptp(vertices["at"][faces["at"], 2], axis=1).max() < 1500
    assert pathlib.Path("c.ply").read_bytes().endswith(vertices.tobytes())


def projection(name, position):
    return f"{name}: 5.0e+02 0 80 {-500 * position} 0 500 60 0 0 0 1 0\n"


@pytest.mark.parametrize("text, flags, colour, baseline", [
    ("".join(map(projection, ("P0", "P1", "P2", "P3"), (0, 2, -1, 3))), "", False, 2),
    ("".join(map(projection, ("P0", "P1", "P2", "P3"), (0, 2, -1, 3))), "", True, 4),
    ("calib_time: 09-Jan-2012 13:57:47\nS_rect_00: 1.6e+02 1.2e+02\nR_00: 1 0 0 0 1 0 0 0 1\n"
     + projection("P_rect_00", 0) + projection("P_rect_01", 3), "", False, 3),
    ("", "--focal-length 500 --baseline 7", False, 7)])
def test_kitti_files_and_plain_numbers_give_depth(gibbs, text, flags, colour, baseline):
    for name, shift in ("a.png", 0), ("b.png", 10):
        view = texture(1, COLUMNS + shift)
        save(name, np.dstack([view] * 3) if colour else view)
    pathlib.Path("calib.txt").write_text(text)
    gibbs(f"stereo a.png b.png {flags or '--calibration calib.txt'} --depth z.npy")
    assert np.median(np.load("z.npy")) == pytest.approx(50 * baseline, rel=0.005)


OPENCV_FORMS = {
    "yml": ("%YAML:1.0\n---\n{}", "{0}: !!opencv-matrix\n   rows: {1}\n   cols: 1\n   dt: d\n"
            "   data: [ {2} ]\n", ",\n       "),
    "xml": ('<?xml version="1.0"?>\n<opencv_storage>\n{}</opencv_storage>\n',
            '<{0} type_id="opencv-matrix"><rows>{1}</rows><cols>1</cols><dt>d</dt>\n'
            "<data>\n{2}</data></{0}>\n", " "),
    "json": ('{{{}"rms": 0.2}}', '"{0}": {{"type_id": "opencv-matrix", "rows": {1}, "cols": 1,'
             ' "dt": "d", "data": [{2}]}},\n', ", ")}


@pytest.mark.parametrize("form", OPENCV_FORMS)
def test_an_opencv_calibration_rectifies_a_raw_pair(gibbs, form):
    """Two distorting cameras, one of them turned, see a wall at a depth of 200."""
    camera = np.array([[200, 0, 80], [0, 200, 60], [0, 0, 1]])
    turn, shift = Rotation.from_rotvec([0.04, 0.02, 0.03]).as_matrix(), np.array([-10, 0, 0])
    for name, rotation, origin in ("a.png", np.eye(3), 0 * shift), ("b.png", turn, shift):
        ideal = seen = np.dstack([COLUMNS - 80, ROWS - 60]) / 200
        for _ in range(20):
            ideal = seen / (1 - 0.3 * np.sum(ideal ** 2, 2, keepdims=True))
        rays, centre = np.dstack([ideal, ROWS * 0 + 1]) @ rotation, -origin @ rotation
        points = centre + rays * (200 - centre[2]) / rays[..., 2:]
        save(name, texture(1, points[..., 0], points[..., 1]))
    whole, entry, comma = OPENCV_FORMS[form]
    lens = [-0.3, 0, 0, 0, 0]

    def write(**matrices):
        pathlib.Path(f"rig.{form}").write_text(whole.format("".join(
            entry.format(name, np.size(values), comma.join(map(str, np.ravel(values))))
            for name, values in {"M1": camera, "D1": lens, "M2": camera, "D2": lens, "R": turn,
                                 "T": shift, **matrices}.items())))
        return f"stereo a.png b.png --calibration rig.{form} --depth z.npy --warped left.png"

    summary = gibbs(write())
    assert summary["rectified"] and abs(summary["misalignment"][0]) < 0.1
    assert np.mean(abs(np.load("z.npy") - 200) > 6) < 0.02 and read("left.png").shape == ROWS.shape
    assert "swap the cameras" in gibbs.error(write(T=-shift))
    assert "side by side" in gibbs.error(write(T=shift[[1, 0, 2]]))
    assert "R is not a rotation" in gibbs.error(write(R=2 * turn))
    assert "D2 has 3 finite numbers" in gibbs.error(write(D2=lens[:3]))


@pytest.mark.parametrize("flags, most", [
    ("", 0.3), ("--effort best", 0.3), ("--effort fast", 0.8), ("--model tv-l1", 0.6),
    ("--model horn-schunck", 1.5), ("--model discrete --radius 4 --solver expansion", 0.3)])
def test_flow_finds_both_layers(gibbs, flags, most):
    truth = save_layers((2, -1), (-3, 2))
    gibbs(f"flow a.png b.png {flags} -o w.npy")
    assert np.linalg.norm(np.load("w.npy") - truth, axis=2).mean() < most


def test_flow_follows_a_fast_object_and_writes_every_format(gibbs, server):
    truth = save_layers((1, 0), (15, -13))
    gibbs("flow a.png b.png -o w.flo --warped back.npy --occlusion o.png --picture p.png"
          f" --server {server.address}")
    flo = pathlib.Path("w.flo").read_bytes()
    assert flo[:12] == b"PIEH" + np.array([160, 120], "<i4").tobytes()
    flow = np.frombuffer(flo[12:], "<f4").reshape(120, 160, 2)
    assert np.median(abs(flow - truth)[box()]) < 0.1
    hidden = box(14, -13) & ~box()
    assert read("o.png")[hidden].mean() > 200 and np.median(read("o.png")) == 0
    assert np.median(abs(np.load("back.npy") - 0.7 * read("a.png"))) < 1
    assert read("p.png")[5, 5].min() > 230 and read("p.png")[60, 70, 1] < 60
    save("same.png", read("a.png"))
    gibbs("flow a.png same.png -o w.png")
    assert np.all(read("w.png") == [128, 128, 0])  # Pillow keeps the high bytes.


@pytest.mark.parametrize("name", ["start.npy", "start.png", "start.flo"])
def test_flow_refines_an_earlier_flow(gibbs, name):
    save("a.png", texture(1))
    save("b.png", texture(1, COLUMNS - 50))
    save("c.png", texture(1, COLUMNS - 53, ROWS + 2))
    gibbs(f"flow a.png b.png -o {name}")
    gibbs(f"flow a.png c.png --model tv-l1 --initial {name} -o w.npy")
    assert np.mean(abs(np.load("w.npy") - [53, -2])[:, :100]) < 0.05


@pytest.mark.parametrize("model, matrix", [
    ("similarity", [[1.1, -0.2, 5], [0.2, 1.1, -25], [0, 0, 1]]),
    ("translation", [[1, 0, 40.3], [0, 1, -20.6], [0, 0, 1]]),
    ("rigid", [[0.6, -0.8, 85], [0.8, 0.6, -35], [0, 0, 1]]),
    ("affine", [[1.1, 0.1, -9], [-0.05, 0.95, 6], [0, 0, 1]]),
    ("projective", [[1.05, 0.05, 3], [0, 1.02, -4], [4e-4, -3e-4, 1]]),
    ("spline", [[1, 0.02, 3], [0, 1, -4], [0, 0, 1]])])
def test_register_recovers_a_known_warp(gibbs, model, matrix):
    x, y, depth = np.tensordot(matrix, [COLUMNS, ROWS, ROWS * 0 + 1], 1)
    x, y = x / depth + (model == "spline") * 2 * np.sin(ROWS / 25), y / depth
    save("fixed.png", texture(1, x, y) + np.random.default_rng(0).normal(0, 2, x.shape))
    save("moving.png", np.stack([0.8 * texture(1)[:110]] * 3, -1))
    summary = gibbs(f"register fixed.png moving.png --model {model} -o out.npy --flow w.npy")
    seen = (x > 1) & (x < 158) & (y > 1) & (y < 108)
    assert np.mean(np.linalg.norm(np.load("w.npy") - np.dstack([x - COLUMNS, y - ROWS]),
                                  axis=2)[seen]) < 0.05
    assert np.std((np.load("out.npy")[..., 1] - 0.8 * read("fixed.png"))[seen]) < 3
    assert model == "spline" or np.allclose(summary["matrix"], np.ravel(matrix), 0.01, 0.05)
    save("other.png", texture(2))
    assert "too little in common" in gibbs.error(
        f"register fixed.png other.png --model {model} -o no.png")


def test_a_mask_or_transparency_keeps_a_still_part_out(gibbs):
    save("fixed.png", texture(1, COLUMNS + 6 * (COLUMNS < 60)))
    save("moving.png", texture(1))
    save("mask.png", 255 * (COLUMNS < 60))
    save("cut.png", np.dstack([read("fixed.png"), read("mask.png")]))
    for inputs, shift in [("fixed.png", 0), ("--mask mask.png fixed.png", 6), ("cut.png", 6)]:
        summary = gibbs(f"register {inputs} moving.png --model translation")
        assert summary["matrix"][2] == pytest.approx(shift, abs=0.1) and summary["significance"] > 6


def test_a_result_applies_to_labels(gibbs, server):
    save("fixed.png", texture(1, COLUMNS + 7.3, ROWS - 4.2))
    save("moving.png", texture(1))
    save("labels.png", 1 + 8 * box())
    matrix = ",".join(map(repr, gibbs("register fixed.png moving.png --flow w.npy")["matrix"]))
    for given in f"--matrix {matrix}", "--transform w.npy":
        gibbs(f"register fixed.png labels.png {given} --interpolation nearest -o out.png"
              f" --server {server.address}")
        assert np.array_equal(read("out.png"), (1 + 8 * box(-7, 4)) * (COLUMNS < 153) * (ROWS > 3))


def test_nifti_volumes_align_in_millimetres(gibbs):
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64,) * 3), 2, mode="wrap")
    motion = nibabel.affines.from_matvec(Rotation.from_rotvec([0.05, -0.04, 0.06]).as_matrix(),
                                         [2, -3, 1])
    upright = nibabel.affines.from_matvec(np.diag([1, 1, 2]), [-22, -20, -24])
    flipped = nibabel.affines.from_matvec([[0, -1, 0], [1, 0, 0], [0, 0, 1.5]], [28, -28, -30])

    def sample(affine, shape):
        return ndimage.affine_transform(scene, affine, output_shape=shape, mode="grid-wrap")

    fixed = sample(motion @ upright, (44, 40, 24))
    for name, values, affine in [("fixed", fixed, upright),
                                 ("moving", -sample(flipped, (56, 56, 40)), flipped)]:
        nibabel.save(nibabel.Nifti1Image(np.float32(values), affine), f"{name}.nii")
    summary = gibbs("register fixed.nii moving.nii --model rigid -o out.nii --flow w.nii")
    assert np.allclose(summary["world_matrix"], motion.ravel(), atol=0.03)
    result = nibabel.load("out.nii")
    assert np.allclose(result.affine, upright)
    assert np.median(abs(result.get_fdata() + fixed)) < 0.1 * fixed.std()
    gibbs("register fixed.nii moving.nii --transform w.nii -o again.nii")
    assert np.array_equal(nibabel.load("again.nii").get_fdata(), result.get_fdata())


@pytest.mark.parametrize("shape", [(1, 70000), (70000, 1), (40000, 20), (2, 2, 5000), (5000, 2, 2)])
def test_extreme_shapes_give_a_result_or_a_clear_error(gibbs, shape):
    np.save("a.npy", np.random.default_rng(0).integers(0, 255, shape, np.uint8))
    if len(shape) == 3:
        assert "too little in common" in gibbs.error("register a.npy a.npy --volume -o o.npy")
        return
    for job in "stereo", "flow --effort fast":
        gibbs(f"{job} a.npy a.npy -o out.npy")
        assert np.median(abs(np.load("out.npy"))) < 0.5
    if min(shape) == 1:
        assert "too little in common" in gibbs.error("register a.npy a.npy -o out.npy")
    else:
        assert abs(gibbs("register a.npy a.npy --model translation")["matrix"][5]) < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (40, 3), (50, 60)])
def test_blank_and_tiny_images_do_not_move(gibbs, shape):
    save("a.png", np.full(shape, 77))
    for job in ("stereo", "stereo --effort best", "stereo --model classic", "flow",
                "flow --model tv-l1", "flow --model discrete", "register --model spline"):
        output = "--flow" if "register" in job else "-o"
        assert np.isfinite(gibbs(f"{job} a.png a.png {output} out.npy")["energy"])
        assert np.abs(np.load("out.npy")).max() < (1e-3 if shape[1] > 3 else 1.01)


def test_register_ends_early_with_a_rough_result(gibbs):
    y, x = np.mgrid[:500, :700] / 3
    save("a.png", texture(1, x, y))
    save("b.png", texture(1, x - 2, y + 1))
    for model in "affine", "spline":
        whole = gibbs(f"register a.png b.png --model {model}")
        rough = gibbs(f"register a.png b.png --model {model} --time-budget 1e-9 --flow f.npy")
        assert rough["stop_reason"] == "time-budget" and rough["iterations"] < whole["iterations"]
        assert np.allclose(np.load("f.npy")[250, 350], [6, -3], atol=0.3)


def test_refusals_name_their_cause(gibbs):
    save_layers((4, 0), (4, 0))
    save("small.png", texture(1)[:50])
    pathlib.Path("calib.txt").write_text(CALIBRATION.replace("160", "640"))
    for command, expected in [
        ("stereo a.png small.png -o d.npy", "right: it is 50 x 160 but left is 120 x 160"),
        ("flow a.png small.png -o d.npy", "second: it is 50 x 160 but first is 120 x 160"),
        ("stereo a.png b.png --disparities 9:3 -o d.npy", "9:3 is empty"),
        ("stereo a.png b.png --disparities 200:210 -o d.npy", "matches no pixel"),
        ("stereo a.png b.png -o d.png", "use PFM or NPY"),
        ("stereo a.png b.png -o d.flo", "FLO holds a flow"),
        ("stereo a.png b.png --cloud c.ply", "calibration: depth, a cloud and a mesh need one"),
        ("stereo a.png b.png --calibration calib.txt -o d.npy", "its width is 640"),
        ("stereo a.png b.png --baseline 3 -o d.npy", "give both focal_length and baseline"),
        ("stereo a.png b.png --misalignment 1,2,3 -o d.npy", "roll and scale at most 0.2"),
        ("flow a.png b.png --initial a.png -o w.flo", "a flow has 2 channels"),
        ("register a.png b.png --matrix 1,0,0 -o r.png", "images need 9"),
        ("flow a.png b.png --model tv-l1 --radius 3 -o w.flo", "only discrete takes radius"),
    ]:
        assert expected in gibbs.error(command)
