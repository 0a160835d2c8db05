"""Optical flow against OpenCV's DIS and DeepFlow, and registration against known warps."""
import cv2
import numpy as np
from scipy import ndimage

from harness import EFFORTS, Bench, heading, median_timed, speed_row, to_bytes, verdict

SCENES = ("RubberWhale", "Hydrangea", "Grove2", "Urban2")
MODELS = ("translation", "rigid", "affine", "projective", "spline")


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
        verdict("speed", ratio, least=speed)
        verdict("error", ours, most={"fast": 0.36, "default": 0.9 * peers, "best": 0.137}[effort])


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
