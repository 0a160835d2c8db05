"""fit_processed_noise.py GIBBS DATA: the weights of engine/restoration/noise/processed_noise.cc.

Noisy pictures come from the even half of the camera set and from a simulated camera, and clean ones
are compressed photographs. Each is denoised at several sigmas, and the weights are those whose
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
SIGMAS = np.array([0.5, 2, 4, 8, 13, 20])
SUBBANDS = ((2, 3), (4, 5), (6, 8), (9, 14))
QUANTILES = (0.1, 0.5, 0.85)
FLOOR = 1e-3
CEILING = 14
RIDGE = 0.002
REAL_WEIGHT = 6  # Of a real photograph, against a simulated one.


def compressed(image: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)


def developed(light: np.ndarray, sharpening: float) -> np.ndarray:
    """Sampled by a Bayer filter, demosaiced, encoded and sharpened."""
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 2], light[1::2, 1::2, 0]
    colour = cv2.cvtColor((65535 * mosaic.clip(0, 1)).astype(np.uint16), cv2.COLOR_BayerBG2BGR)
    shown = 255 * (colour / 65535) ** (1 / 2.2)
    return to_bytes(shown + sharpening * (shown - cv2.GaussianBlur(shown, (0, 0), 1.2)))


def pairs(data: Path) -> Iterator[Pair]:
    for path in sorted(data.glob("field/camera/*_noisy.jpg"))[::2]:
        yield cv2.imread(str(path)), cv2.imread(str(path).replace("_noisy", "_clean"))
    random = np.random.default_rng(0)
    for index, path in enumerate(sorted(data.glob("training/*.png"))):
        photo = cv2.imread(str(path))
        top, left = (np.array(photo.shape[:2]) - 320) // 2
        photo = photo[top:top + 320, left:left + 320]
        if index % 2 == 0:
            yield compressed(photo, int(random.integers(80, 97))), photo
            continue
        light = cv2.GaussianBlur((photo / 255) ** 2.2, (0, 0), random.uniform(0.5, 1.2))
        gain, sharpening = 10 ** random.uniform(-4.3, -2.3), random.uniform(0, 1)
        noise = np.sqrt(gain * (light + 0.01)) * random.standard_normal(light.shape)
        yield (compressed(developed(light + noise, sharpening), int(random.integers(85, 97))),
               developed(light, sharpening))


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


def fit(features: np.ndarray, table: np.ndarray, real: int) -> np.ndarray:
    centre = np.append(features[:, :-1].mean(0), 0)
    shares = np.where(np.arange(len(table)) < real, REAL_WEIGHT, 1)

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
    real = len(list(data.glob("field/camera/*_noisy.jpg"))[::2])
    features, table = map(np.array, zip(*rows))
    print(np.round(fit(features, table, real), 2))


if __name__ == "__main__":
    main()
