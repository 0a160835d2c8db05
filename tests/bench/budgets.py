"""How soon jobs end once their time is up, and the memory of the largest images."""
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from cases import CASES, Case, save_inputs
from harness import Bench, heading, speed_verdict, timed, verdict
from interfaces import command_of

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/python"))
import gibbs  # noqa: E402

PAIR = {"left": "colour.npy", "right": "right.npy"}
FRAMES = {"first": "colour.npy", "second": "right.npy"}
IMAGES = {"fixed": "colour.npy", "moving": "right.npy"}
BEST = {"effort": "best"}
SLOW = [
    Case("denoise best", "denoise", {"image": "colour.npy"}, BEST),
    Case("denoise tgv", "denoise", {"image": "colour.npy"}, {"prior": "tgv"}),
    Case("denoise impulse", "denoise", {"image": "colour.npy"}, {"noise": "impulse", **BEST}),
    Case("dejpeg best", "dejpeg", {"image": "colour.jpg"}, BEST),
    Case("deblur large", "deblur", {"image": "colour.npy"}, {"disc": 60, **BEST}),
    Case("deblur blind", "deblur", {"image": "colour.npy"}),
    Case("deblur counts", "deblur", {"image": "grey.npy"}, {"gaussian": 9, "noise": "poisson"}),
    Case("superres burst", "superres", {"frames": "burst.npy"}, BEST),
    Case("ct", "reconstruct", {"image": "sinogram.npy"}, {"modality": "ct", "allow_misfit": True}),
    Case("pet", "reconstruct", {"image": "sinogram.npy"}, {"modality": "pet"}),
    Case("mri", "reconstruct", {"image": "kspace.npy"}, {"modality": "mri"}),
    Case("mrf 2048 labels", "mrf", {"unary": "many.npy", "pairwise": "matrix.npy"}),
    Case("mrf hard cut", "mrf", {"unary": "two.npy", "pairwise": "strong.npy"}),
    Case("mrf marginals", "mrf", {"unary": "costs.npy", "pairwise": "steps.npy"},
         {"solver": "sum-product"}),
    Case("label best", "label", {"bands": "colour.npy"}, {"classes": 12, **BEST}),
    Case("label trained", "label", {"bands": "colour.npy", "train": "strokes.npy"}),
    Case("grabcut best", "grabcut", {"image": "colour.npy"}, {"box": (99, 99, 1800, 1300), **BEST}),
    Case("stereo wide", "stereo", PAIR, {"disparities": (0, 255)}),
    Case("stereo best", "stereo", PAIR, BEST),
    Case("flow best", "flow", FRAMES, BEST),
    Case("register spline", "register", IMAGES, {"model": "spline"}),
]


def save_slow_inputs() -> None:
    save_inputs(2000, 1500)
    random = np.random.default_rng(0)
    small = cv2.resize(np.load("colour.npy"), (1000, 750), interpolation=cv2.INTER_AREA)
    matrix = random.integers(0, 50, (2048, 2048), np.uint8)
    for name, array in {
            "burst": np.stack([np.roll(small, shift, 1) for shift in range(8)]),
            "sinogram": cv2.resize(np.load("views.npy"), (900, 1732)),
            "many": random.integers(0, 255, (100, 100, 2048), np.uint8),
            "matrix": matrix + matrix.T, "strong": 9000 - 9000 * np.eye(2)}.items():
        np.save(name, array)


def overrun(case: Case, budget: float, address: str) -> tuple[float, float]:
    """The solve's seconds past its budget, and the longest time without progress."""
    inputs: dict[str, Any] = {name: np.load(path) if path.endswith(".npy") else path
                              for name, path in case.inputs.items()}
    if "frames" in inputs:
        inputs["frames"] = list(inputs["frames"])
    times = [0.0]
    result = getattr(gibbs, case.job)(**inputs, **case.options, time_budget=budget, server=address,
                                      progress=lambda progress: times.append(progress.seconds))
    return result.summary["solve_seconds"] - budget, max(np.diff(times))


def budgets(bench: Bench) -> None:
    heading("Slow jobs at 3 MP: seconds past budgets of 0.2 and 1 s, and without progress")
    save_slow_inputs()
    rows = []
    with bench.server() as server:
        for case in SLOW:
            rows.append(np.transpose([overrun(case, each, server["address"]) for each in (0.2, 1)]))
            print(f"  {case.name:18}", *(f"{each:6.2f}" for each in rows[-1].flat), flush=True)
    late, silent = np.max(rows, axis=(0, 2))
    speed_verdict("latest end", late, most=0.5)
    speed_verdict("longest silence", silent, most=1)


def pod(bench: Bench) -> None:
    heading("Each job at 24 MP on a server with the limits of a 4 GiB pod: GB reserved, seconds")
    save_inputs(6000, 4000)
    cases = [case for case in CASES if " " not in case.name or case.name in (
        "denoise poisson", "reconstruct ct", "mrf auto")]
    for case in cases:
        with bench.server(f"--memory_budget_bytes={4 * 2 ** 30 * 7 // 10}",
                          f"--max_upload_bytes={4 * 2 ** 30 // 10}") as server:
            run = bench.gibbs(*command_of(case), "--server", server["address"], repeats=1)
            status = Path(f"/proc/{server['pid']}/status").read_text()
        peak = 1024 * int(status.split("VmHWM:")[1].split()[0])
        reserved = int(run.summary["reserved_bytes"])
        print(f"  {case.name:18} {reserved / 1e9:5.2f} {run.solve_seconds:6.1f}")
        verdict(f"{case.name}, peak over reserved", peak / reserved, most=1)


def largest(bench: Bench) -> None:
    heading("A Sentinel-2 tile and a 512-cube through the embedded command")
    random = np.random.default_rng(0)
    side = 10980
    truth = cv2.resize(random.integers(1, 7, (150, 150), np.uint8), (side, side),
                       interpolation=cv2.INTER_NEAREST)
    means = random.integers(500, 3000, (7, 4)).astype(np.uint16)
    bands = means[truth] + random.integers(0, 1500, (side, side, 4), np.uint16)
    bands[np.tri(side, k=-7000, dtype=bool)] = 0
    tifffile.imwrite("tile.tif", bands, tile=(512, 512), photometric="minisblack",
                     planarconfig="contig", extratags=[(42113, "s", 0, "0")])
    tifffile.imwrite("train.tif", truth * (np.arange(side) % 500 < 20), compression="zlib")
    known = bands[..., 0] > 0
    np.save("cube.npy", random.standard_normal((512, 512, 512), np.float32) + truth[:512, :512])
    del bands
    for command in ("label tile.tif --classes 6", "label tile.tif --train train.tif",
                    "denoise cube.npy --volume"):
        words = [*command.split(), "-o", "out.tif"]
        peak, seconds = timed(lambda: bench.peak_bytes(*words))
        print(f"  {command}: {seconds:.0f} s")
        verdict("peak in GiB", peak / 2 ** 30, most=4)
        estimate = json.loads(subprocess.check_output([bench.bin / "gibbs", *words, "--dry-run",
                                                       "--json"]))
        verdict("estimate in GiB", int(estimate["reserved_bytes"]) / 2 ** 30, most=4)
        if "--train" in command:
            right = tifffile.imread("out.tif") == truth
            verdict("accuracy", right[known].mean(), least=0.99)


SUITES = (budgets, pod, largest)
