"""Stereo on Middlebury's and KITTI's pairs, against OpenCV's semi-global matching."""
from pathlib import Path
from typing import Callable

import cv2
import numpy as np

from harness import (EFFORTS, Bench, heading, held_out, median_timed, speed_row, speed_verdict,
                     verdict)

# The greatest disparity and, for the classic four, the scale of the ground truth.
CLASSIC = {"tsukuba": (15, 16), "venus": (19, 8), "teddy": (59, 4), "cones": (59, 4)}
NEWER = {"motorcycle": 69, "piano": 64}


def semi_global(left: Path, right: Path, greatest: int,
                field: bool = False) -> tuple[np.ndarray, float]:
    """Holes take the lesser of the nearest disparities in their row; that is not timed."""
    labels = (greatest + 16) // 16 * 16
    pair = [cv2.imread(str(path)) for path in (left, right)]
    # A margin lets it match the leftmost columns too.
    padded = [np.pad(view, ((0, 0), (labels, 0), (0, 0)), "edge") for view in pair]
    if field:
        matcher = cv2.StereoSGBM_create(
            0, labels, blockSize=5, P1=600, P2=2400, disp12MaxDiff=1, preFilterCap=15,
            uniquenessRatio=10, speckleWindowSize=150, speckleRange=2,
            mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    else:
        matcher = cv2.StereoSGBM_create(0, labels, 3, 216, 864, mode=cv2.STEREO_SGBM_MODE_HH)
    _, seconds = median_timed(lambda: matcher.compute(*(padded if field else pair)), 3)
    found = matcher.compute(*padded)
    found = np.where(found < 0, np.inf, found / 16)[:, labels:]
    fills = []
    for step in 1, -1:
        view = found[:, ::step]
        known = np.where(np.isfinite(view), np.arange(view.shape[1]), 0)
        fills.append(np.take_along_axis(view, np.maximum.accumulate(known, 1), 1)[:, ::step])
    return np.minimum(*fills), seconds


def ground_truth(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The disparity, and where it is scored."""
    if folder.name in CLASSIC:
        truth = cv2.imread(str(folder / "groundtruth.png"), 0) / CLASSIC[folder.name][1]
        return truth, cv2.imread(str(folder / "nonocc.png"), 0) == 255
    scored = cv2.imread(str(folder / "mask0nocc.png"), 0) == 255
    samples = (folder / "disp0GT.pfm").read_bytes()[-4 * scored.size:]
    return np.frombuffer(samples, "<f4").reshape(scored.shape)[::-1], scored


def score(bench: Bench, scenes: dict[str, int]) -> dict[str, tuple[float, float]]:
    """For each effort, the mean share of bad pixels and the time against the peer's."""
    rows: dict[str, list[tuple[float, ...]]] = {effort: [] for effort in EFFORTS}
    for name, greatest in scenes.items():
        left, right = sorted(bench.data.glob(f"stereo/{name}/im?.png"))
        truth, scored = ground_truth(left.parent)
        theirs, seconds = semi_global(left, right, greatest)
        for effort in EFFORTS:
            run = bench.gibbs("stereo", left, right, "--disparities", f"0:{greatest}",
                              "--effort", effort, repeats=1 if effort == "best" else 7)
            errors = [100 * np.mean(abs(found - truth)[scored] > 1)
                      for found in (np.load("out.npy"), theirs)]
            rows[effort].append((run.solve_seconds, run.command_seconds, seconds, *errors))
    results = {}
    for effort, values in rows.items():
        solve, command, peer, ours, peers = np.mean(values, axis=0)
        each = " ".join(f"{row[3]:.2f}" for row in values)
        speed_row(effort, solve, command, peer, f"{ours:.2f}% ({each}), peer's {peers:.2f}%")
        results[effort] = ours, solve / peer
    return results


def stereo(bench: Bench) -> None:
    heading("Stereo on the classic four: non-occluded pixels wrong by more than 1, against SGBM")
    results = score(bench, {name: greatest for name, (greatest, _) in CLASSIC.items()})
    for effort, error, time in zip(EFFORTS, (2.83, 2.75, 2.03), (0.5, 5, 180)):
        verdict(f"{effort}, % wrong", results[effort][0], most=error)
        speed_verdict(f"{effort}, time against SGBM's", results[effort][1], most=time)
    heading("Stereo on motorcycle and piano")
    error, time = score(bench, NEWER)["default"]
    verdict("default, % wrong", error, most=9)
    speed_verdict("default, time against SGBM's", time, most=5)


def kitti_limit(truth: np.ndarray) -> np.ndarray:
    return np.maximum(3, 0.05 * truth)


def field_score(bench: Bench, folder: str, effort: str, limit: Callable[[np.ndarray], np.ndarray],
                drop: float = 0) -> tuple[float, float, float, float]:
    """With no range given, and the right image `drop` rows low: our and the peer's percentages of
    wrong pixels, our speed against the peer's, and our least disparity."""
    rows = []
    for left in held_out(bench.data.glob(f"field/{folder}/*_left.png")):
        right, coded = (cv2.imread(str(left).replace("_left.", f"_{part}."), cv2.IMREAD_UNCHANGED)
                        for part in ("right", "truth"))
        cv2.imwrite("right.png", cv2.warpAffine(right, np.array([[1.0, 0, 0], [0, 1, drop]]),
                                                coded.shape[::-1], borderMode=cv2.BORDER_REPLICATE))
        truth = coded / 256
        greatest = max(int(truth.max()), 127 if folder == "driving" else 0)
        theirs, seconds = semi_global(left, Path("right.png"), greatest, field=True)
        run = bench.gibbs("stereo", left, "right.png", "--effort", effort,
                          repeats=1 if effort == "best" else 3)
        ours = np.load("out.npy")
        errors = [100 * np.mean((abs(found - truth) > limit(truth))[coded > 0])
                  for found in (ours, theirs)]
        rows.append((run.solve_seconds, run.command_seconds, seconds, *errors, ours.min()))
    solve, command, peer, error, peers, _ = np.mean(rows, axis=0)
    speed = speed_row(effort, solve, command, peer, f"{error:.2f}%, peer's {peers:.2f}%")
    return error, peers, speed, min(row[-1] for row in rows)


def driving(bench: Bench) -> None:
    heading("Stereo on KITTI: pixels wrong by 3 and by 5%, against three-way SGBM")
    for effort, most, least_speed in zip(EFFORTS, (None, 3.9, 3.3), (2, 0.5, None)):
        error, peers, speed, least = field_score(bench, "driving", effort, kitti_limit)
        verdict(f"{effort}, % wrong", error, most=most or peers)
        verdict(f"{effort}, least disparity", least, least=0)
        if least_speed:
            speed_verdict(f"{effort}, speed", speed, least=least_speed)
    heading("The same with the right image 1.5 rows low")
    verdict("% wrong", field_score(bench, "driving", "default", kitti_limit, 1.5)[0], most=5.5)


def indoor(bench: Bench) -> None:
    heading("Stereo on hard Middlebury 2014 pairs: pixels wrong by 1, against three-way SGBM")
    for effort, most in ("default", 20), ("best", 16):
        verdict(f"{effort}, % wrong", field_score(bench, "indoor", effort, np.ones_like)[0],
                most=most)


def large_stereo(bench: Bench) -> None:
    heading("Stereo at 6000 x 4000 with 320 disparities: motorcycle, enlarged 4 times and tiled")
    for side in 0, 1:
        view = cv2.resize(bench.picture(f"stereo/motorcycle/im{side}.png"), (3000, 2000))
        cv2.imwrite(f"{side}.png", np.tile(view, (2, 2, 1)))
    peak, seconds = median_timed(lambda: bench.peak_bytes(
        "stereo", "0.png", "1.png", "--disparities", "0:319", "-o", "out.npy"), 1)
    print(f"  command {seconds:.0f} s")
    verdict("peak GB", peak / 1e9, most=4)


SUITES = (stereo, driving, indoor, large_stereo)
