"""Denoising with default settings, against OpenCV's non-local means."""
import cv2
import numpy as np

from harness import Bench, heading, median_timed, psnr, speed_row, speed_verdict, to_bytes, verdict

SETTINGS = {"default": ["--effort", "default"], "fast": ["--effort", "fast"],
            "best": ["--effort", "best"], "dct": ["--prior", "dct"], "tv": ["--prior", "tv"]}


def denoising(bench: Bench) -> None:
    heading("Denoising set12 at sigma 25, not given, against OpenCV's non-local means")
    random = np.random.default_rng(0)
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in SETTINGS}
    for path in sorted(bench.data.glob("photos/set12/*.png")):
        clean = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        noisy = to_bytes(clean + random.normal(0, 25, clean.shape))
        np.save("f.npy", noisy)
        theirs, seconds = median_timed(lambda: cv2.fastNlMeansDenoising(noisy, None, 27, 5, 11), 3)
        for name, flags in SETTINGS.items():
            run = bench.gibbs("denoise", "f.npy", *flags, repeats=3)
            rows[name].append((run.solve_seconds, run.command_seconds, seconds,
                               psnr(np.load("out.npy"), clean), psnr(theirs, clean)))
    results = {}
    for name, values in rows.items():
        solve, command, peer, ours, peers = np.mean(values, axis=0)
        ratio = speed_row(name, solve, command, peer, f"{ours:.2f} dB, peer's {peers:.2f} dB")
        results[name] = ratio, ours
    speed_verdict("default, speed", results["default"][0], least=2)
    verdict("default, dB", results["default"][1], least=29.8)
    speed_verdict("best, speed", results["best"][0], least=0.2)
    verdict("best, dB", results["best"][1], least=30.15)


SUITES = (denoising,)
