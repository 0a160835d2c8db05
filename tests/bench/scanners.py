"""Real CT, multi-coil MRI and widefield data, against scikit-image, BART and Richardson-Lucy."""
import subprocess
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy import fft, ndimage
from skimage.data import shepp_logan_phantom
from skimage.filters import threshold_otsu
from skimage.transform import iradon, radon, resize

from harness import Bench, heading, median_timed, speed_row, speed_verdict, timed, verdict


def decibels(image: np.ndarray, truth: np.ndarray, peak: float) -> float:
    return float(20 * np.log10(peak / np.sqrt(np.mean((image - truth) ** 2))))


def tooth(bench: Bench) -> None:
    heading("CT of a tooth, against back-projection about the true axis, both smoothed")
    folder = bench.data / "field/scanners"
    counts, flats, darks = (tifffile.imread(folder / f"tooth_{name}.tif")
                            for name in ("projections", "flats", "darks"))
    angles = np.loadtxt(folder / "tooth_angles.txt")
    integrals = np.log((flats.mean(0) - darks.mean(0)) / (counts - darks.mean(0)))
    middle = integrals.shape[2] // 2
    offset = middle - float(np.loadtxt(folder / "tooth_axis.txt"))

    def smoothed(image: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(image, 1.5)[middle - 190:middle + 190,
                                                   middle - 190:middle + 190]

    for row, name in enumerate(("first row", "held-out row")):
        sinogram = integrals[:, row].T
        truth = smoothed(iradon(ndimage.shift(sinogram, (offset, 0), mode="nearest"), angles))
        for step, least in (1, 33), (6, 29):
            np.save("f.npy", sinogram[:, ::step])
            np.savetxt("angles.txt", angles[::step])
            bench.gibbs("reconstruct", "f.npy", "--modality", "ct", "--angle-list", "angles.txt",
                        repeats=1)
            verdict(f"dB, {name}, 1 view in {step}",
                    decibels(smoothed(np.load("out.npy")), truth, 0.008), least=least)


def large_slice(bench: Bench) -> None:
    heading("CT of the phantom at 1024 x 1024 from 900 views, against iradon")
    phantom = resize(shepp_logan_phantom(), (1024, 1024))
    angles = np.arange(900) / 5
    sinogram = radon(phantom, angles)
    sinogram += np.random.default_rng(0).normal(0, 0.01 * sinogram.max(), sinogram.shape)
    np.save("f.npy", sinogram)
    theirs, seconds = timed(lambda: iradon(sinogram, angles))
    for effort, least in ("fast", 150), ("default", 2):
        run = bench.gibbs("reconstruct", "f.npy", "--modality", "ct", "--effort", effort, repeats=3)
        note = (f"{decibels(np.load('out.npy'), phantom, 1):.2f} dB, "
                f"peer's {decibels(theirs, phantom, 1):.2f} dB")
        speed_verdict("speed", speed_row(effort, run.solve_seconds, run.command_seconds, seconds,
                                         note), least=least)


def fan(bench: Bench) -> None:
    heading("Fan-beam CT of a disc with holes from 60 degrees, against its mask")
    folder = bench.data / "field/scanners"
    bench.gibbs("reconstruct", folder / "fan_sinogram.npy", "--modality", "ct", "--size", 512,
                "--angles", "0:60.5:0.5", "--source-distance", 410.66, "--detector-distance",
                553.74, "--detector-pitch", 0.2, repeats=1)
    image = np.load("out.npy")
    truth = cv2.imread(str(folder / "fan_truth.png"), cv2.IMREAD_GRAYSCALE) > 0
    found = image > threshold_otsu(image)
    print(f"  {100 * np.mean(found == truth):.1f}% of the pixels agree; Matthews correlation "
          f"{np.corrcoef(found.ravel(), truth.ravel())[0, 1]:.3f}")


def coils(bench: Bench) -> None:
    heading("MRI of a brain from 8 coils at 2 x 2 undersampling, against BART's ESPIRiT")
    full = np.load(bench.data / "field/scanners/kspace.npy")
    rows, columns, count = full.shape
    truth = np.linalg.norm(fft.fftshift(fft.ifft2(full, axes=(0, 1)), (0, 1)), axis=2)
    kept = np.zeros((rows, columns, 1), bool)
    kept[::2, ::2] = True
    kept[rows // 2 - 12:rows // 2 + 12, columns // 2 - 12:columns // 2 + 12] = True
    np.save("k.npy", full * kept)
    Path("k.hdr").write_text(f"# Dimensions\n{rows} {columns} 1 {count}\n")
    Path("k.cfl").write_bytes((full * kept).astype("c8").tobytes("F"))

    def bart() -> np.ndarray:
        for step in "ecalib -m1 k maps", "pics -S -l1 -r0.005 k maps image":
            subprocess.run(["bart", *step.split()], check=True, capture_output=True)
        return abs(np.fromfile("image.cfl", "c8").reshape(columns, rows).T)

    def score(image: np.ndarray) -> float:
        """Within the head, at the scale that fits best."""
        values, wanted = image[truth > truth.max() / 10], truth[truth > truth.max() / 10]
        return decibels(values * (values @ wanted) / (values @ values), wanted, truth.max())

    run = bench.gibbs("reconstruct", "k.npy", "--modality", "mri")
    theirs, seconds = median_timed(bart)
    ours, peers = score(np.load("out.npy")), score(theirs)
    speed_verdict("speed", speed_row("brain", run.solve_seconds, run.command_seconds, seconds,
                                     f"{ours:.2f} dB, peer's {peers:.2f} dB"), least=2)
    verdict("dB", ours, least=max(37, peers))


def widefield(bench: Bench) -> None:
    heading("Widefield stack of hollow bars, against 100 iterations of Richardson-Lucy")
    folder = bench.data / "field/widefield"
    blurred, psf, truth = (tifffile.imread(folder / f"{name}.tif")
                           for name in ("blurred", "psf", "truth"))
    padded = 2 * np.array(blurred.shape)

    def richardson_lucy() -> np.ndarray:
        wrapped = np.pad(psf / psf.sum(), [(0, side) for side in padded - psf.shape])
        transfer = fft.rfftn(np.roll(wrapped, -(np.array(psf.shape) // 2), (0, 1, 2)))

        def convolve(volume: np.ndarray, by: np.ndarray) -> np.ndarray:
            whole = fft.irfftn(by * fft.rfftn(volume, padded, workers=2), padded, workers=2)
            return whole[tuple(map(slice, blurred.shape))]

        seen = convolve(np.ones_like(blurred), transfer.conj())
        scene = blurred.copy()
        for _ in range(100):
            ratios = blurred / convolve(scene, transfer).clip(1e-6)
            scene *= convolve(ratios, transfer.conj()) / seen
        return scene

    run = bench.gibbs("deblur", folder / "blurred.tif", "--kernel", folder / "psf.tif",
                      "--noise", "poisson", repeats=3)
    theirs, seconds = timed(richardson_lucy)
    ours, peers = (np.corrcoef(volume.ravel(), truth.ravel())[0, 1]
                   for volume in (np.load("out.npy"), theirs))
    speed_verdict("speed", speed_row("bars", run.solve_seconds, run.command_seconds, seconds,
                                     f"correlation {ours:.3f}, peer's {peers:.3f}"), least=1)
    verdict("correlation over the peer's", ours - peers, least=0.03)


SUITES = (tooth, large_slice, fan, coils, widefield)
