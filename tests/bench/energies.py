"""Discrete energies against libmaxflow."""
import csv
from typing import Iterator

import cv2
import numpy as np
from scipy.spatial import Delaunay
from skimage.segmentation import slic

from harness import Bench, geometric_mean, heading, speed_row, speed_verdict, verdict

FILES = ("u.npy", "v.npy", "w.npy")
MRF = ("mrf", "--unary", "u.npy", "--pairwise", "v.npy", "--weights", "w.npy")
# labels, k, T, M, lambda, g, P, and the sum of all data costs as a check.
STEREO = {"tsukuba": (16, 1, 765, 2, 20, 8, 2, 78_196_440),
          "venus": (20, 2, 256, 7, 50, 0, 1, 322_468_866),
          "teddy": (60, 1, 48, 1, 10, 10, 3, 300_656_498)}


def save(*arrays: np.ndarray) -> None:
    for name, array in zip(FILES, arrays):
        np.save(name, array.astype(np.int32))


def squared_differences(image: np.ndarray, directions: int) -> np.ndarray:
    """To the right, down, down-right and down-left neighbour; NaN where there is none."""
    padded = np.pad(image.astype(np.float32), ((0, 1), (1, 1), (0, 0)), constant_values=np.nan)
    others = [padded[:-1, 2:], padded[1:, 1:-1], padded[1:, 2:], padded[1:, :-2]]
    return np.stack([((other - image) ** 2).sum(2) for other in others[:directions]], -1)


def outside_interval(values: np.ndarray, image: np.ndarray, columns: slice) -> np.ndarray:
    """How far the values lie outside the image's half-pixel intervals (Birchfield and Tomasi)."""
    padded = np.pad(image, ((0, 0), (1, 1), (0, 0)), "edge")
    around = np.stack([image, (image + padded[:, :-2]) // 2, (image + padded[:, 2:]) // 2])
    around = around[:, :, columns]
    return np.maximum(0, np.maximum(values - around.max(0), around.min(0) - values))


def save_stereo(bench: Bench, name: str) -> None:
    labels, power, ceiling, limit, weight, contrast, boost, checksum = STEREO[name]
    left, right = (bench.picture(f"stereo/{name}/im{side}.png").astype(int) for side in "LR")
    height, width, _ = left.shape
    unary = np.full((height, width, labels), ceiling)
    for shift in range(labels):
        here, there = slice(shift, width), slice(0, width - shift)
        cost = np.minimum(outside_interval(left[:, here], right, there),
                          outside_interval(right[:, there], left, here))
        unary[:, here, shift] = np.minimum((cost ** power).sum(2), ceiling)
    assert unary.sum() == checksum
    distance = np.abs(np.subtract.outer(range(labels), range(labels)))
    save(unary, weight * np.minimum(distance ** power, limit),
         np.where(squared_differences(left, 2) < 3 * contrast ** 2, boost, 1))


def seconds_to_pass(bench: Bench, energy: float) -> tuple[float, float]:
    """When TRW-S's trace first reaches the energy, and a command that stops there."""
    def crossing() -> dict[str, str]:
        bench.gibbs(*MRF, "--solver", "trws", "--trace", "trace.csv", repeats=1)
        with open("trace.csv") as trace:
            return next(row for row in csv.DictReader(trace) if float(row["energy"]) <= energy)
    row = sorted((crossing() for _ in range(5)), key=lambda found: float(found["seconds"]))[2]
    stopped = bench.gibbs(*MRF, "--solver", "trws", "--max-iterations", row["iteration"])
    return float(row["seconds"]), stopped.command_seconds


def stereo_energies(bench: Bench) -> None:
    heading("Multi-label energies, against plain alpha-expansion over libmaxflow")
    ratios: dict[str, list[float]] = {"trws": [], "auto": [], "expansion": []}
    excess = []
    for name in STEREO:
        save_stereo(bench, name)
        plain, seconds = bench.numbers("gibbs_bench_peer", "plain", *FILES)
        if name != "teddy":
            ours, command = seconds_to_pass(bench, plain)
            ratios["trws"].append(speed_row(f"{name} trws", ours, command, seconds,
                                            f"passes plain's {plain:.0f}"))
        # Venus's matrix is no metric, and plain truncates its moves too.
        for solver in "auto", "expansion":
            run = bench.gibbs(*MRF, "--solver", solver, "--truncate-moves")
            excess.append(100 * (run.summary["energy"] / plain - 1))
            ratios[solver].append(speed_row(
                f"{name} {solver}", run.solve_seconds, run.command_seconds, seconds,
                f"energy {run.summary['energy']}, {excess[-1]:+.2f}% of plain's {plain:.0f}"))
    speed_verdict("trws, least", min(ratios["trws"]), least=20)
    speed_verdict("auto, geometric mean", geometric_mean(ratios["auto"]), least=25)
    speed_verdict("auto, least", min(ratios["auto"]), least=4)
    speed_verdict("expansion, geometric mean", geometric_mean(ratios["expansion"]), least=4)
    verdict("most energy above plain's, in %", max(excess), most=0.1)


def save_cut(bench: Bench, name: str, scale: int) -> None:
    image = cv2.resize(bench.picture(f"segmentation/{name}.*"), None, fx=scale, fy=scale)
    box = (bench.data / f"segmentation/{name}_box.txt").read_text()
    x0, y0, x1, y1 = (scale * int(word) for word in box.split())
    inside = np.zeros(image.shape[:2], bool)
    inside[y0:y1, x0:x1] = True
    bins = (image // 16).astype(np.int32) @ np.array([256, 16, 1], np.int32)

    def cost(side: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins[side], minlength=4096)
        return np.rint(-10 * np.log((counts + 1) / (side.sum() + 4096))).astype(np.int32)[bins]

    terminal = np.where(inside, cost(~inside) - cost(inside), -4500)
    squares = squared_differences(image, 4).astype(float)
    weights = np.rint(500 * np.exp(squares / (-2 * np.nanmean(squares))) / np.sqrt([1, 1, 2, 2]))
    save(np.stack([terminal.clip(0), (-terminal).clip(0)], -1), 1 - np.eye(2),
         np.nan_to_num(weights))


def cuts(bench: Bench) -> None:
    heading("Two-label cuts with 8 neighbours, against libmaxflow")
    ratios, scalings = [], []
    for name, scale in ("flower", 1), ("banana1", 1), ("flower", 4), ("banana1", 4):
        save_cut(bench, name, scale)
        cut, seconds = bench.numbers("gibbs_bench_peer", "cut", *FILES)
        run = bench.gibbs(*MRF)
        assert run.summary["energy"] == cut
        ratios.append(speed_row(f"{name} x{scale}", run.solve_seconds, run.command_seconds,
                                seconds, f"cut {cut:.0f}"))
        scalings.append(bench.gibbs(*MRF, "--threads", 1).solve_seconds
                        / bench.gibbs(*MRF, "--threads", 2).solve_seconds)
    speed_verdict("two threads over one", geometric_mean(scalings), least=1.7)
    speed_verdict("geometric mean", geometric_mean(ratios), least=6.5)
    with_costs, solver = bench.numbers("gibbs_bench_engine", "cut-memory", "u.npy", "w.npy")
    print(f"  {with_costs:.1f} bytes a pixel with the caller's cost arrays")
    verdict("bytes a pixel that the solver takes", solver, most=48)


def graphs(bench: Bench) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The colours of the nodes and the edges of two graphs over one photograph."""
    image = cv2.resize(bench.picture("segmentation/llama.*"), None, fx=2, fy=2)
    cells = slic(image, 40_000, max_num_iter=3, start_label=0)
    pairs = np.vstack([np.c_[cells[1:].ravel(), cells[:-1].ravel()],
                       np.c_[cells[:, 1:].ravel(), cells[:, :-1].ravel()]])
    sums = np.transpose([np.bincount(cells.ravel(), band.ravel()) for band in cv2.split(image)])
    yield ("superpixels", sums / np.bincount(cells.ravel())[:, None],
           np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0))
    points = np.random.default_rng(0).uniform(0, image.shape[:2], (150_000, 2))
    points = points[np.argsort(points[:, 0])]
    corners = Delaunay(points).simplices
    yield ("mesh", image[tuple(points.astype(int).T)].astype(float),
           np.unique(np.sort(corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0))


def edge_lists(bench: Bench) -> None:
    heading("Cuts and expansions on lists of edges, against libmaxflow")
    for name, colors, edges in graphs(bench):
        squares = (np.subtract(*colors[edges.T]) ** 2).sum(1)
        weights = np.rint(10 + 150 * np.exp(-squares / (2 * squares.mean())))
        by_brightness = colors[np.argsort(colors.sum(1))]
        for labels, peer, solver in (2, "cut", "maxflow"), (8, "plain", "expansion"):
            means = [part.mean(0) for part in np.array_split(by_brightness, labels)]
            unary = np.rint(np.linalg.norm(colors[:, None] - means, axis=2))
            save(unary[None], 1 - np.eye(labels), weights[None])
            np.save("e.npy", edges[None].astype(np.int32))
            theirs, seconds = np.median(
                [bench.numbers("gibbs_bench_peer", peer, *FILES, "e.npy") for _ in range(3)], 0)
            save(unary, 1 - np.eye(labels), weights)
            np.save("e.npy", edges.astype(np.int32))
            run = bench.gibbs(*MRF, "--edges", "e.npy", "--solver", solver)
            ratio = speed_row(f"{name} {solver}", run.solve_seconds, run.command_seconds, seconds,
                              f"{len(colors)} nodes")
            speed_verdict("speed", ratio, least=2)
            verdict("energy over the peer's", run.summary["energy"] / theirs, most=1.001)


def large_cut(bench: Bench) -> None:
    heading("A 39 MP two-label cut with 8 neighbours, in one process")
    save_cut(bench, "flower", 12)
    verdict("peak GB", bench.peak_bytes(*MRF, "-o", "out.npy") / 1e9, most=3)


SUITES = (stereo_energies, cuts, edge_lists, large_cut)
