"""Stereo on the Middlebury pairs, against OpenCV's semi-global matching."""
from pathlib import Path

import cv2
import numpy as np

from harness import EFFORTS, Bench, heading, median_timed, speed_row, verdict

# The greatest disparity and, for the classic four, the scale of the ground truth.
CLASSIC = {"tsukuba": (15, 16), "venus": (19, 8), "teddy": (59, 4), "cones": (59, 4)}
NEWER = {"motorcycle": 69, "piano": 64}


def semi_global(left: Path, right: Path, greatest: int) -> tuple[np.ndarray, float]:
    """Holes take the lesser of the nearest disparities in their row; that is not timed."""
    labels = (greatest + 16) // 16 * 16
    matcher = cv2.StereoSGBM_create(0, labels, 3, 216, 864, mode=cv2.STEREO_SGBM_MODE_HH)
    pair = [cv2.imread(str(path)) for path in (left, right)]
    _, seconds = median_timed(lambda: matcher.compute(*pair))
    # A margin lets it match the leftmost columns too.
    found = matcher.compute(*(np.pad(view, ((0, 0), (labels, 0), (0, 0)), "edge") for view in pair))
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
    for effort, error, time in zip(EFFORTS, (5.41, 3.0, 2.4), (0.5, 5, 180)):
        verdict(f"{effort}, % wrong", results[effort][0], most=error)
        verdict(f"{effort}, time against SGBM's", results[effort][1], most=time)
    heading("Stereo on motorcycle and piano")
    error, time = score(bench, NEWER)["default"]
    verdict("default, % wrong", error, most=9)
    verdict("default, time against SGBM's", time, most=5)


def large_stereo(bench: Bench) -> None:
    heading("Stereo at 6000 x 4000 with 320 disparities: motorcycle, enlarged 4 times and tiled")
    for side in 0, 1:
        view = cv2.resize(bench.picture(f"stereo/motorcycle/im{side}.png"), (3000, 2000))
        cv2.imwrite(f"{side}.png", np.tile(view, (2, 2, 1)))
    peak, seconds = median_timed(lambda: bench.peak_bytes(
        "stereo", "0.png", "1.png", "--disparities", "0:319", "-o", "out.npy"), 1)
    print(f"  command {seconds:.0f} s")
    verdict("peak GB", peak / 1e9, most=4)
