"""Super-resolution against bicubic enlargement, and CT against scikit-image's SART."""
import cv2
import numpy as np
from scipy import ndimage
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon_sart, radon, resize

from harness import Bench, heading, psnr, speed_row, speed_verdict, timed, to_bytes, verdict


def superresolution(bench: Bench) -> None:
    heading("Super-resolution of set12 x3 from nine frames, against bicubic and our deblurring")
    random = np.random.default_rng(0)
    rows = []
    for index, path in enumerate(sorted(bench.data.glob("photos/set12/*.png"))):
        clean = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        side = len(clean) // 3
        clean = clean[:3 * side, :3 * side]
        for frame in range(9):
            shift = random.uniform(-3, 3, 2) * (frame > 0)
            moved = ndimage.shift(clean.astype(float), shift, mode="reflect")
            means = moved.reshape(side, 3, side, 3).mean((1, 3))
            np.save(f"f{frame}.npy", to_bytes(means + random.normal(0, 2, means.shape)))
        run = bench.gibbs("superres", *(f"f{frame}.npy" for frame in range(9)), "--scale", 3)
        ours = psnr(np.load("out.npy"), clean)
        cubic = cv2.resize(np.load("f0.npy"), clean.shape, interpolation=cv2.INTER_CUBIC)
        kernel = bench.data / f"kernels/levin{index % 8 + 1}.txt"
        blurred = ndimage.convolve(clean.astype(float), np.loadtxt(kernel))
        np.save("f.npy", to_bytes(blurred + random.normal(0, 2.55, clean.shape)))
        deblur = bench.gibbs("deblur", "f.npy", "--kernel", kernel).solve_seconds
        rows.append((run.solve_seconds, run.command_seconds, deblur, ours, psnr(cubic, clean)))
    solve, command, deblur, ours, peers = np.mean(rows, axis=0)
    ratio = speed_row("mean", solve, command, deblur, f"{ours:.2f} dB, bicubic's {peers:.2f} dB")
    speed_verdict("time against deblurring's", 1 / ratio, most=3)
    verdict("dB over bicubic", ours - peers, least=3)


def tomography(bench: Bench) -> None:
    heading("CT of the phantom from 60 views, against 10 passes of SART")
    phantom = resize(shepp_logan_phantom(), (256, 256))
    angles = np.arange(0.0, 180, 3)
    sinogram = radon(phantom, angles)
    sinogram += np.random.default_rng(0).normal(0, 0.01 * sinogram.max(), sinogram.shape)
    np.save("f.npy", sinogram)
    run = bench.gibbs("reconstruct", "f.npy", "--modality", "ct", "--angles", "0:180:3")

    def sart() -> np.ndarray:
        image = np.zeros_like(phantom)
        for _ in range(10):
            image = iradon_sart(sinogram, angles, image, clip=(0, 1))
        return image

    theirs, seconds = timed(sart)
    ours, peers = (cv2.PSNR(np.clip(image, 0, 1).astype(float), phantom, 1)
                   for image in (np.load("out.npy"), theirs))
    ratio = speed_row("phantom", run.solve_seconds, run.command_seconds, seconds,
                      f"{ours:.2f} dB, peer's {peers:.2f} dB")
    speed_verdict("speed", ratio, least=10)
    verdict("dB over SART", ours - peers, least=4)


SUITES = (superresolution, tomography)
