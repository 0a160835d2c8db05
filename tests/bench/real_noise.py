"""Denoising with default settings, of noise that is not white or hardly there."""
from typing import Callable

import cv2
import numpy as np
from scipy import ndimage

from harness import (Bench, heading, held_out, median_timed, psnr, speed_row, speed_verdict,
                     to_bytes, verdict)


def against_long_exposures(bench: Bench, folder: str, peer_name: str,
                           peer: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
    """Our gain over the input in dB, and the peer's time over ours."""
    rows = []
    for path in held_out(bench.data.glob(f"field/{folder}/*_noisy.*")):
        noisy, clean = (cv2.imread(str(path).replace("_noisy", kind), cv2.IMREAD_UNCHANGED)
                        for kind in ("_noisy", "_clean"))
        np.save("f.npy", noisy)
        run = bench.gibbs("denoise", "f.npy", repeats=1)
        theirs, seconds = median_timed(lambda: peer(noisy), 1)
        rows.append((run.solve_seconds, run.command_seconds, seconds,
                     *(psnr(image, clean) for image in (noisy, np.load("out.npy"), theirs))))
    solve, command, seconds, before, ours, peers = np.mean(rows, axis=0)
    note = f"{ours:.2f} dB from {before:.2f}, {peer_name} {peers:.2f}"
    return ours - before, speed_row("held-out half", solve, command, seconds, note)


def camera(bench: Bench) -> None:
    heading("Real camera noise, against OpenCV's non-local means")
    gain, speed = against_long_exposures(
        bench, "camera", "non-local means",
        lambda noisy: cv2.fastNlMeansDenoisingColored(noisy, None, 5, 5, 5, 11))
    verdict("camera, dB gained", gain, least=2.54)
    speed_verdict("camera, speed", speed, least=1.5)


def microscope(bench: Bench) -> None:
    heading("Fluorescence microscopy, against a Gaussian blur")
    gain, _ = against_long_exposures(bench, "microscope", "Gaussian blur",
                                     lambda noisy: cv2.GaussianBlur(noisy, (0, 0), 1.5))
    verdict("microscope, dB gained", gain, least=7.1)


def white_noise(bench: Bench) -> None:
    heading("White noise of 3 and 25 on grey and colour photographs, held-out half")
    random = np.random.default_rng(0)
    for sigma in 3, 25:
        for folder in "set12", "kodak":
            rows = []
            for path in held_out(bench.data.glob(f"photos/{folder}/*.png")):
                clean = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
                noisy = to_bytes(clean + random.normal(0, sigma, clean.shape))
                np.save("f.npy", noisy)
                bench.gibbs("denoise", "f.npy", repeats=1)
                rows.append((psnr(noisy, clean), psnr(np.load("out.npy"), clean)))
            before, after = np.transpose(rows)
            print(f"  {folder}, sigma {sigma}: {after.mean():.2f} dB from {before.mean():.2f}")
            verdict(f"{folder} at {sigma}, least dB gained", min(after - before), least=-0.1)


def speckle(bench: Bench) -> None:
    heading("Correlated single-look speckle on set12, against a 7 x 7 box, held-out half")
    random = np.random.default_rng(0)
    rows = []
    for path in held_out(bench.data.glob("photos/set12/*.png")):
        clean = np.square(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) + 10.0)
        power = sum(ndimage.gaussian_filter(random.normal(size=clean.shape), 0.62) ** 2
                    for _ in ("real", "imaginary"))
        noisy = clean * power / np.mean(power)
        np.save("f.npy", noisy)
        bench.gibbs("denoise", "f.npy", "--noise", "speckle", repeats=1)
        ours = np.load("out.npy")
        errors = [np.sqrt(np.mean(np.log10(estimate.clip(1) / clean) ** 2))
                  for estimate in (ours, ndimage.uniform_filter(noisy, 7))]
        rows.append((ours.mean() / clean.mean(), *errors))
    kept, our_error, box_error = np.mean(rows, axis=0)
    verdict("speckle, mean kept", kept, least=0.98, most=1.02)
    verdict("speckle, share of the box's error", our_error / box_error, most=0.65)


SUITES = (camera, microscope, white_noise, speckle)
