"""Deblurring at each effort, against scikit-image's Richardson-Lucy."""
import itertools

import cv2
import numpy as np
from scipy.signal import fftconvolve
from skimage.restoration import richardson_lucy

from harness import (EFFORTS, Bench, heading, psnr, speed_row, speed_verdict, timed, to_bytes,
                     verdict)

LEAST_DB = {"fast": 30, "default": 30.6, "best": 31}
LEAST_SPEED = {"fast": 5, "default": 2}


def deblurring(bench: Bench) -> None:
    heading("Deblurring set12 under the 8 Levin kernels, against 25 Richardson-Lucy iterations")
    random = np.random.default_rng(0)
    rows: dict[str, list[tuple[float, ...]]] = {effort: [] for effort in EFFORTS}
    for picture, path in itertools.product(sorted(bench.data.glob("photos/set12/*.png")),
                                           sorted(bench.data.glob("kernels/levin?.txt"))):
        clean = cv2.imread(str(picture), cv2.IMREAD_GRAYSCALE)
        kernel = np.loadtxt(path)
        kernel /= kernel.sum()
        blurred = fftconvolve(clean.astype(float), kernel, "valid")
        blurred = to_bytes(blurred + random.normal(0, 2.55, blurred.shape))
        np.save("f.npy", blurred)
        side = len(kernel)
        margin = 2 * side  # Keeps the ringing from the peer's zero border out of the picture.
        padded = np.pad(blurred / np.float32(255), margin, "edge")
        theirs, seconds = timed(lambda: richardson_lucy(padded, kernel, 25))
        centre = clean[side // 2:-(side // 2), side // 2:-(side // 2)]
        for effort in EFFORTS:
            run = bench.gibbs("deblur", "f.npy", "--kernel", path, "--effort", effort, repeats=1)
            rows[effort].append((run.solve_seconds, run.command_seconds, seconds,
                                 psnr(np.load("out.npy"), centre),
                                 psnr(255 * theirs[margin:-margin, margin:-margin], centre)))
    for effort in EFFORTS:
        solve, command, peer, ours, peers = np.mean(rows[effort], axis=0)
        ratio = speed_row(effort, solve, command, peer, f"{ours:.2f} dB, peer's {peers:.2f} dB")
        if effort in LEAST_SPEED:
            speed_verdict(f"{effort}, speed", ratio, least=LEAST_SPEED[effort])
        verdict(f"deblurring at {effort}, dB", ours, least=LEAST_DB[effort])


SUITES = (deblurring,)
