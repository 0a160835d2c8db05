"""Default settings on shaken pictures, night scenes, hand-held bursts and JPEGs saved twice."""
import itertools

import cv2
import numpy as np
from scipy.signal import fftconvolve

from harness import Bench, heading, held_out, psnr, speed_verdict, to_bytes, verdict


def colour_photographs(bench: Bench) -> list[np.ndarray]:
    return [cv2.imread(str(path)) for path in held_out(bench.data.glob("photos/kodak/*.png"))]


def psnr_at_best_shift(result: np.ndarray, sharp: np.ndarray) -> float:
    """A blind result may lie anywhere within 12 pixels; a border of 20 does not count."""
    values, inner = to_bytes(result).astype(np.float32), sharp[20:-20, 20:-20].astype(np.float32)
    _, _, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(values[8:-8, 8:-8], inner, cv2.TM_SQDIFF))
    centre = np.add(corner, 8) + (np.array(inner.shape[::-1]) - 1) / 2
    return max(cv2.PSNR(cv2.getRectSubPix(values, inner.shape[::-1], tuple(centre + step)), inner)
               for step in itertools.product(np.linspace(-0.5, 0.5, 5), repeat=2))


def shake(bench: Bench) -> None:
    heading("Real camera shake with no kernel given, held-out half")
    # The even kernels of one scene and the odd ones of the other were fitted on.
    paths = sorted(bench.data.glob("field/shake/*_shake*.png"))
    rows = []
    for path in held_out(paths[:8]) + paths[8::2]:
        blurred = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        sharp = cv2.imread(str(path).rpartition("_")[0] + ".png", cv2.IMREAD_GRAYSCALE)
        np.save("f.npy", blurred)
        blind = bench.gibbs("deblur", "f.npy", repeats=3).solve_seconds
        scores = [psnr_at_best_shift(image, sharp) for image in (blurred, np.load("out.npy"))]
        kernel = np.loadtxt(bench.data / f"kernels/levin{path.stem[-1]}.txt")
        np.save("k.npy", kernel[::-1, ::-1])
        rows.append((*scores, blind,
                     bench.gibbs("deblur", "f.npy", "--kernel", "k.npy").solve_seconds))
    before, after, blind_seconds, given_seconds = np.transpose(rows)
    print(f"  {1000 * blind_seconds.mean():.0f} ms; the input has {before.mean():.2f} dB")
    verdict("shake, dB", after.mean(), least=32)
    verdict("shake, least dB gained", min(after - before), least=2)
    speed_verdict("time against a given kernel", sum(blind_seconds) / sum(given_seconds), most=15)


def night(bench: Bench) -> None:
    heading("Shake in linear light with clipped lamps, kernel given, held-out half")
    random = np.random.default_rng(0)
    gains = []
    for photo, path in zip(colour_photographs(bench),
                           held_out(bench.data.glob("kernels/levin?.txt"))):
        light = (photo / 255) ** 2.2 / 2
        for place in random.integers(40, 470, (8, 2)):
            cv2.circle(light, place.tolist(), 3, (25, 22, 15), cv2.FILLED)
        kernel = np.loadtxt(path)
        inner = slice(len(kernel) // 2, -(len(kernel) // 2))
        sharp, blurred = (255 * np.clip(values, 0, 1) ** (1 / 2.2) for values in (
            light[inner, inner], fftconvolve(light, kernel[..., None], "valid")))
        np.save("f.npy", to_bytes(blurred + random.normal(0, 1.5, blurred.shape)))
        bench.gibbs("deblur", "f.npy", "--kernel", path, repeats=1)
        ours, before = (psnr(np.load(name), to_bytes(sharp)) for name in ("out.npy", "f.npy"))
        gains.append(ours - before)
    verdict("night, dB gained", float(np.mean(gains)), least=4.5)


def burst(bench: Bench) -> None:
    heading("Eight frames with perspective and a moving patch, against Lanczos, held-out half")
    random = np.random.default_rng(0)
    corners = np.array(list(itertools.product((0, 511), repeat=2)), np.float32)
    gains = []
    for photo in colour_photographs(bench):
        views = []
        for frame in range(8):
            tremor = random.uniform(-9, 9, corners.shape).astype(np.float32) * min(frame, 1)
            view = cv2.warpPerspective(
                photo[:512, :512].astype(np.float32),
                cv2.getPerspectiveTransform(corners, corners + tremor), (512, 512),
                flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
            view[200:260, 30 * frame + 60:30 * frame + 120] = photo[:60, :60, ::-1]
            views.append(view)
            small = view.reshape(256, 2, 256, 2, 3).mean((1, 3))
            np.save(f"f{frame}.npy", to_bytes(small + random.normal(0, 3, small.shape)))
        bench.gibbs("superres", *(f"f{frame}.npy" for frame in range(8)), repeats=1)
        lanczos = cv2.resize(np.load("f0.npy"), (512, 512), interpolation=cv2.INTER_LANCZOS4)
        sharp = to_bytes(views[0])
        gains.append(psnr(np.load("out.npy"), sharp) - psnr(lanczos, sharp))
    verdict("burst, dB over Lanczos", float(np.mean(gains)), least=6)


def resaved(bench: Bench) -> None:
    heading("A JPEG of quality 30 that was saved again, held-out half")

    def gain(name: str, pixels: np.ndarray, clean: np.ndarray, quality: int) -> float:
        cv2.imwrite(name, pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
        bench.gibbs("dejpeg", name, repeats=1)
        return psnr(np.load("out.npy")[..., ::-1], clean) - psnr(cv2.imread(name), clean)

    rows = []
    for clean in colour_photographs(bench):
        once = gain("first.jpg", clean, clean, 30)
        first = cv2.imread("first.jpg")
        rows.append((once, gain("f.jpg", first, clean, 92), gain("f.png", first, clean, 92),
                     gain("f.jpg", first[3:, 5:], clean[3:, 5:], 92)))
    once, again, converted, cropped = np.mean(rows, axis=0)
    print(f"  the original file gains {once:.2f} dB")
    verdict("saved again, share of that gain", again / once, least=0.85)
    verdict("as PNG, share of that gain", converted / once, least=0.85)
    verdict("cropped and saved, share of that gain", cropped / once, least=0.7)


SUITES = (shake, night, burst, resaved)
