"""fit_processed_noise.py GIBBS DATA: the weights of engine/restoration/noise/processed_noise.cc.

Noisy pictures come from a simulated camera, and clean ones are only compressed; all are made from
the training photographs. Each is denoised at several sigmas, and the weights are those whose
predicted sigmas gain the most.
"""
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

import cv2
import numpy as np
from scipy.fft import dctn
from scipy.optimize import minimize

from harness import psnr, to_bytes

Pair = tuple[np.ndarray, np.ndarray]
SIGMAS = np.array([1, 3, 6, 10, 14])
SUBBANDS = ((2, 3), (4, 5), (6, 8), (9, 14))
QUANTILES = (0.1, 0.5, 0.85)
FLOOR = 1e-3
CEILING = 14
RIDGE = 0.01
NOISY_WEIGHT = 4  # Against a clean picture, which few people denoise.
SIDE = 224
SHOTS = 13  # The truth is the mean of the other shots.


def compressed(image: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)


def developed(light: np.ndarray, sharpening: float, coring: float) -> np.ndarray:
    """Sampled by a Bayer filter, demosaiced and encoded; weak detail is cored, strong sharpened."""
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 2], light[1::2, 1::2, 0]
    colour = cv2.cvtColor((65535 * mosaic.clip(0, 1)).astype(np.uint16), cv2.COLOR_BayerBG2BGR)
    shown = 255 * (colour / np.float32(65535)) ** (1 / 2.2)
    smooth = cv2.GaussianBlur(shown, (0, 0), 1.5)
    detail = shown - smooth
    activity = cv2.GaussianBlur(detail ** 2, (0, 0), 3)
    return smooth + (1 + sharpening) * detail * activity / (activity + coring ** 2 + 1e-6)


def pairs(data: Path) -> Iterator[Pair]:
    """Every third is clean."""
    random = np.random.default_rng(0)
    for path in sorted(data.glob("training/[cg]*.png")):
        photo = cv2.imread(str(path))
        crop = photo[-SIDE:, :SIDE]
        yield compressed(crop, int(random.integers(80, 97))), crop
        for _ in range(2):
            # A camera resolves less for each pixel than these reduced photographs do.
            side = int(SIDE / random.uniform(1, 4))
            top, left = random.integers(np.array(photo.shape[:2]) - side)
            scene = cv2.resize(photo[top:top + side, left:left + side], (SIDE, SIDE),
                               interpolation=cv2.INTER_CUBIC)
            light = (scene / np.float32(255)) ** 2.2
            gain = 10 ** random.uniform(-3.7, -2.3)
            deviation = np.sqrt(gain * (light + 0.01))
            style = random.uniform(0, 0.8), random.uniform(0, 150) * gain ** 0.5
            shots = [developed(light + deviation * random.standard_normal(light.shape, np.float32),
                               *style) for _ in range(SHOTS)]
            yield (compressed(to_bytes(shots[0]), int(random.integers(88, 97))),
                   to_bytes(np.mean(shots[1:], axis=0)))


def describe(image: np.ndarray) -> np.ndarray:
    """The logarithms of the subbands' quantiles, and a constant."""
    windows = np.lib.stride_tricks.sliding_window_view(image.sum(2) / np.sqrt(3) / 255, (8, 8))
    power = dctn(windows[::7, ::7].reshape(-1, 8, 8), axes=(1, 2), norm="ortho") ** 2
    order = np.add.outer(range(8), range(8))
    sizes = [np.quantile(power[:, (order >= first) & (order <= last)].mean(1), QUANTILES) ** 0.5
             for first, last in SUBBANDS]
    return np.append(np.log(np.ravel(sizes) + FLOOR), 1)


def gains(program: str, pair: Pair, folder: str) -> list[float]:
    np.save(f"{folder}/in.npy", pair[0])
    scores = []
    for sigma in SIGMAS:
        subprocess.run([program, "denoise", f"{folder}/in.npy", "--sigma", str(sigma), "-q", "-o",
                        f"{folder}/out.npy"], check=True, stdout=subprocess.DEVNULL)
        scores.append(psnr(np.load(f"{folder}/out.npy"), pair[1]) - psnr(*pair))
    return scores


def fit(features: np.ndarray, table: np.ndarray) -> np.ndarray:
    centre = np.append(features[:, :-1].mean(0), 0)
    shares = np.where(np.arange(len(table)) % 3, NOISY_WEIGHT, 1)

    def loss(weights: np.ndarray) -> float:
        logs = np.log(CEILING) - np.logaddexp(0, (centre - features) @ weights)
        gained = [np.interp(at, np.log(SIGMAS), row) for at, row in zip(logs, table)]
        return float(RIDGE * np.sum(weights[:-1] ** 2) - np.average(gained, weights=shares))

    weights = minimize(loss, np.zeros(len(centre))).x
    weights[-1] -= centre @ weights
    return np.asarray(weights)


def main() -> None:
    data = Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        rows = [(describe(pair[0]), gains(sys.argv[1], pair, folder)) for pair in pairs(data)]
    features, table = map(np.array, zip(*rows))
    print(np.round(fit(features, table), 2))


if __name__ == "__main__":
    main()
