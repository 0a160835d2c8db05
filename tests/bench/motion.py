"""Optical flow against OpenCV's DIS and DeepFlow, and registration against known warps."""
import subprocess
from pathlib import Path

import cv2
import nibabel
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from harness import (EFFORTS, Bench, heading, held_out, median_timed, speed_row, speed_verdict,
                     timed, to_bytes, verdict)

SCENES = ("RubberWhale", "Hydrangea", "Grove2", "Urban2")
MODELS = ("translation", "rigid", "affine", "projective", "spline")
# The usual settings for a rigid fit of two modalities.
ELASTIX = {
    "Registration": "MultiResolutionRegistration", "Transform": "EulerTransform",
    "Metric": "AdvancedMattesMutualInformation", "Optimizer": "AdaptiveStochasticGradientDescent",
    "Interpolator": "LinearInterpolator", "ImageSampler": "RandomCoordinate",
    "FixedImagePyramid": "FixedSmoothingImagePyramid",
    "MovingImagePyramid": "MovingSmoothingImagePyramid", "NumberOfResolutions": 4,
    "MaximumNumberOfIterations": 250, "NumberOfSpatialSamples": 2048,
    "NewSamplesEveryIteration": "true", "AutomaticScalesEstimation": "true",
    "AutomaticTransformInitialization": "true", "Resampler": "DefaultResampler",
    "ResampleInterpolator": "FinalBSplineInterpolator", "WriteResultImage": "false"}


def flow(bench: Bench) -> None:
    heading("Flow: mean end-point error; fast against DIS medium, the others against DeepFlow")
    rows: dict[str, list[tuple[float, ...]]] = {effort: [] for effort in EFFORTS}
    for name in SCENES:
        frames = sorted(bench.data.glob(f"flow/{name}/frame1?.png"))
        truth = cv2.readOpticalFlow(str(bench.data / f"flow/{name}/flow10.flo"))
        known = abs(truth).max(2) < 1e9
        greys = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY) for path in frames]
        dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        quick = median_timed(lambda: dis.calc(*greys, None))
        deep = median_timed(lambda: cv2.optflow.createOptFlow_DeepFlow().calc(*greys, None), 3)
        for effort in EFFORTS:
            run = bench.gibbs("flow", *frames, "--effort", effort, repeats=7)
            theirs, seconds = quick if effort == "fast" else deep
            errors = [np.linalg.norm(found - truth, axis=2)[known].mean()
                      for found in (np.load("out.npy"), theirs)]
            rows[effort].append((run.solve_seconds, run.command_seconds, seconds, *errors))
    for effort, speed in zip(EFFORTS, (1, 8, 1 / 3)):
        solve, command, peer, ours, peers = np.mean(rows[effort], axis=0)
        each = " ".join(f"{row[3]:.3f}" for row in rows[effort])
        ratio = speed_row(effort, solve, command, peer, f"{ours:.3f} ({each}), peer's {peers:.3f}")
        speed_verdict("speed", ratio, least=speed)
        verdict("error", ours, most={"fast": 0.276, "default": 0.149, "best": 0.133}[effort])


def large_motion(bench: Bench) -> None:
    heading("Flow on KITTI, Sintel and Flying Chairs: pixels wrong by 3 and by 5%;"
            " fast against DIS medium, the others against DeepFlow")
    rows: dict[str, list[tuple[float, ...]]] = {effort: [] for effort in EFFORTS}
    for first in held_out(bench.data.glob("field/motion/*_first.png")):
        second, answer = (str(first).replace("_first.", end) for end in ("_second.", "_truth."))
        known, v, u = cv2.split(cv2.imread(answer, cv2.IMREAD_UNCHANGED))
        truth = np.dstack([u, v]) / 64 - 512
        limit = np.maximum(3, 0.05 * np.linalg.norm(truth, axis=2))
        greys = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in (str(first), second)]
        dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        quick = median_timed(lambda: dis.calc(*greys, None))
        deep = timed(lambda: cv2.optflow.createOptFlow_DeepFlow().calc(*greys, None))
        for effort in EFFORTS:
            run = bench.gibbs("flow", first, second, "--effort", effort,
                              repeats=1 if effort == "best" else 3)
            theirs, seconds = quick if effort == "fast" else deep
            errors = [100 * np.mean((np.linalg.norm(found - truth, axis=2) > limit)[known > 0])
                      for found in (np.load("out.npy"), theirs)]
            rows[effort].append((run.solve_seconds, run.command_seconds, seconds, *errors))
    for effort, most, least_speed in zip(EFFORTS, (None, 17, 14), (1, 6, None)):
        solve, command, peer, ours, peers = np.mean(rows[effort], axis=0)
        speed = speed_row(effort, solve, command, peer, f"{ours:.1f}%, peer's {peers:.1f}%")
        verdict(f"{effort}, % wrong", ours, most=most or peers)
        if least_speed:
            speed_verdict(f"{effort}, speed", speed, least=least_speed)


def pan(bench: Bench) -> None:
    heading("Flow of pans by 100 and 250 pixels over street scenes: pixels wrong by 3")
    for effort, most in ("fast", 5), ("default", 2):
        wrong = []
        for path in held_out(bench.data.glob("field/driving/*_left.png")):
            scene = cv2.imread(str(path))
            for shift in 100, 250:
                np.save("first.npy", scene[:, :900])
                np.save("second.npy", scene[:, shift:900 + shift])
                bench.gibbs("flow", "first.npy", "second.npy", "--effort", effort, repeats=1)
                u, v = np.load("out.npy")[:, shift:].transpose(2, 0, 1)
                wrong.append(100 * np.mean(np.hypot(u + shift, v) > 3))
        verdict(f"{effort}, % wrong in the worst pair", max(wrong), most=most)


def known_warp(model: str, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Where each fixed pixel lies in the moving image, as x and y."""
    size = np.array(shape[1::-1])[:, None, None]
    centred = np.indices(shape[:2])[::-1] - size / 2
    angle = random.normal(0, 0.1) * (model != "translation")
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear += random.normal(0, 0.03, (2, 2)) * (model not in ("translation", "rigid"))
    tilt = random.normal(0, 1e-4, 2) * (model == "projective")
    moved = np.tensordot(linear, centred, 1) / (1 + np.tensordot(tilt, centred, 1))
    bend = 4 * np.sin(5 * (centred / size)[::-1] + 1) * (model == "spline")
    return np.asarray(moved + bend + size / 2 + random.normal(0, 12, (2, 1, 1)))


def registration(bench: Bench) -> None:
    heading("Registration of set12 and Kodak to known warps, with noise of sigma 5 in both")
    random = np.random.default_rng(0)
    paths = sorted(path for folder in ("set12", "kodak")
                   for path in bench.data.glob(f"photos/{folder}/*.png"))
    for model in MODELS:
        rows = []
        for path in paths:
            clean = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)).astype(float)
            x, y = known_warp(model, clean.shape, random)
            warped = np.dstack([ndimage.map_coordinates(plane, [y, x])
                                for plane in clean.transpose(2, 0, 1)])
            for name, image in ("fixed.npy", warped), ("moving.npy", clean):
                np.save(name, to_bytes(image + random.normal(0, 5, image.shape)))
            run = bench.gibbs("register", "fixed.npy", "moving.npy", "--model", model,
                              "--flow", "flow.npy", repeats=1)
            found = np.load("flow.npy").transpose(2, 0, 1) + np.indices(x.shape)[::-1]
            seen = (x > 0) & (y > 0) & (x < x.shape[1] - 1) & (y < x.shape[0] - 1)
            rows.append((np.hypot(found[0] - x, found[1] - y)[seen].mean(), run.solve_seconds))
        errors, seconds = np.transpose(rows)
        print(f"  {model:12} {1000 * seconds.mean():5.0f} ms, worst image {errors.max():.3f} px")
        verdict("mean error in pixels", errors.mean(), most=0.05)


def try_rigid(bench: Bench, fixed: Path, moving: np.ndarray) -> np.ndarray:
    """The matrix's upper rows, which are NaN if the pair is refused."""
    np.save("moving.npy", moving)
    try:
        run = bench.gibbs("register", fixed, "moving.npy", "--model", "rigid", repeats=1)
    except subprocess.CalledProcessError as refusal:
        if "too little in common" not in refusal.stdout:
            raise
        return np.full((2, 3), np.nan)
    return np.reshape(run.summary["matrix"][:6], (2, 3))


def infrared(bench: Bench) -> None:
    heading("Rigid registration of thermal to visible images, moved by up to 3 degrees and 10 px")
    random = np.random.default_rng(0)
    paths = held_out(bench.data.glob("field/infrared/*_visible.jpg"))
    errors, strangers = [], []
    for path, other in zip(paths, paths[1:] + paths[:1]):
        thermal = cv2.imread(str(path).replace("_visible.", "_infrared."), cv2.IMREAD_GRAYSCALE)
        size = thermal.shape[::-1]
        truth = cv2.getRotationMatrix2D(np.divide(size, 2), random.uniform(-3, 3), 1)
        truth[:, 2] += random.uniform(-10, 10, 2)
        moved = cv2.warpAffine(thermal, truth, size, borderMode=cv2.BORDER_REFLECT)
        corners = np.array([(x, y, 1) for x in (0.2, 0.8) for y in (0.2, 0.8)]) * [*size, 1]
        errors.append(np.hypot(*(try_rigid(bench, path, moved) - truth) @ corners.T).mean())
        strangers.append(np.isfinite(try_rigid(bench, other, moved)).all())
    verdict("% within 3 pixels", 100 * sum(error < 3 for error in errors) / len(errors), least=85)
    verdict("pairs accepted beyond 10 pixels", sum(error > 10 for error in errors), most=0)
    verdict("unrelated pairs accepted", sum(strangers), most=0)


def volumes(bench: Bench) -> None:
    heading("Rigid registration of a T1 volume to a moved copy of other contrast, against elastix")
    scan = nibabel.load(held_out(bench.data.glob("field/brain/*_t1.nii.gz"))[0])
    fixed = np.squeeze(scan.get_fdata(dtype=np.float32))
    centre = nibabel.affines.apply_affine(scan.affine, np.array(fixed.shape) / 2)
    turn = Rotation.from_rotvec([5, -4, 7], degrees=True).as_matrix()
    motion = nibabel.affines.from_matvec(turn, centre + [6, -4, 5] - turn @ centre)
    truth = np.linalg.inv(scan.affine) @ motion @ scan.affine
    moved = ndimage.affine_transform(fixed, np.linalg.inv(truth), order=1)
    white = np.percentile(fixed[fixed > 0], 99)
    moved = np.interp(moved / white, [0, 0.15, 0.4, 0.7, 1], [0, 200, 100, 160, 40])
    moved += np.random.default_rng(0).normal(0, 3, moved.shape)
    for name, values in ("fixed.nii", fixed), ("moving.nii", moved):
        nibabel.save(nibabel.Nifti1Image(values.astype(np.float32), scan.affine), name)
    run = bench.gibbs("register", "fixed.nii", "moving.nii", "--model", "rigid", repeats=3)
    Path("rigid.txt").write_text("".join(
        f"({key} {value!r})\n".replace("'", '"') for key, value in ELASTIX.items()))
    _, seconds = timed(lambda: subprocess.run(
        "elastix -f fixed.nii -m moving.nii -p rigid.txt -out .".split(), check=True,
        stdout=subprocess.DEVNULL))
    brain = np.argwhere(fixed > 0)[::101]
    miss = nibabel.affines.apply_affine(np.reshape(run.summary["matrix"], (4, 4)) - truth, brain)
    speed_verdict("speed", speed_row("rigid", run.solve_seconds, run.command_seconds, seconds),
                  least=10)
    verdict("mean error in voxels", np.linalg.norm(miss, axis=1).mean(), most=0.1)


SUITES = (flow, large_motion, pan, registration, infrared, volumes)
