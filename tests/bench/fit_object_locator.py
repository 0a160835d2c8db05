"""Fits the weights of engine/labeling/grabcut/object_locator.cc, whose cues it repeats in NumPy.

    fit_object_locator.py DATA

It learns from collages of the photographs in DATA/training, whose terms allow any use. Half have a
box 5% wider than the object, and half one of random margins up to 20%.
"""
import sys
from pathlib import Path
from typing import Callable, Iterator

import cv2
import numpy as np

SIDE, CONTEXT, BINS, ROUNDS, SAMPLES = 80, 0.2, 20, 3, 400
COLLAGES, CANVAS, OWN_SHARE = 240, 256, 0.5


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values.clip(-30, 30)))


def sweep(values: np.ndarray, edges: list[np.ndarray], repeats: int,
          carry: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Replaces each value by carry(own, previous, edge): rightwards, leftwards, down and up."""
    values = values.astype(np.float32)
    for _ in range(repeats):
        for lines, between in (values.T, edges[0].T), (values, edges[1]):
            for at in range(1, len(lines)):
                lines[at] = carry(lines[at], lines[at - 1], between[at - 1])
            for at in reversed(range(len(lines) - 1)):
                lines[at] = carry(lines[at], lines[at + 1], between[at])
    return values


class Example:
    def __init__(self, image: np.ndarray, truth: np.ndarray, margins: np.ndarray) -> None:
        rows, columns = np.nonzero(truth == 255)
        least, size = np.array([columns.min(), rows.min()]), np.ptp([columns, rows], axis=1)
        begin = np.maximum(least - size * margins[:2], 1).astype(int)
        end = np.minimum(least + 1 + size * (1 + margins[2:]),
                         np.array(truth.shape[::-1]) - 1).astype(int)
        side = np.sqrt(np.prod(end - begin))
        step, context = max(1, round(side / SIDE)), 1 + int(side * CONTEXT)
        corner = np.maximum(begin - context, 0)
        width, height = (np.minimum(end + context, truth.shape[::-1]) - corner) // step

        def reduce(planes: np.ndarray) -> np.ndarray:
            part = planes[corner[1]:, corner[0]:][:height * step, :width * step]
            return cv2.resize(part.astype(np.float32), (width, height), None, 0, 0, cv2.INTER_AREA)

        self.truth = reduce(truth == 255)
        u, v = np.meshgrid(*(2 * ((np.arange(count) + 0.5) * step + start) / length - 1
                             for count, start, length
                             in zip((width, height), corner - begin, end - begin)))
        self.inside = (abs(u) < 1) & (abs(v) < 1)
        self.position = [1 + 0 * u, u ** 2 + v ** 2, (u * v) ** 2, u ** 4 + v ** 4]
        self.odds: np.ndarray | None = None
        self.measure_colors(reduce(image), side / step)

    def measure_colors(self, image: np.ndarray, side: float) -> None:
        centred = image - image.mean((0, 1))
        variances, axes = np.linalg.eigh(np.cov(centred.reshape(-1, 3).T))
        variances = variances.clip(1e-4 * variances[-1])
        colors = centred @ axes / (variances ** 0.4 * variances[-1] ** 0.1)
        self.bins = ((colors / 5 + 0.5) * BINS).astype(int).clip(0, BINS - 1) @ [BINS**2, BINS, 1]
        steps = [np.linalg.norm(np.diff(colors, axis=axis, append=colors.take([-1], axis)), axis=2)
                 for axis in (1, 0)]
        steps = list(steps / np.mean(steps))
        self.ties = [np.exp(-8 / side - 0.1 * step ** 2) for step in steps]
        border = np.pad(np.zeros(np.subtract(self.inside.shape, 2), bool), 1, constant_values=True)
        distance = sweep(np.where(self.inside, np.where(border, 3, 1e3), 0),
                         [np.maximum(step - 0.5, 0) + 0.01 for step in steps], 3,
                         lambda own, previous, length: np.minimum(own, previous + length))
        self.enclosure = np.log(distance + 0.3) - np.log(distance + 0.3)[self.inside].mean()

    def smooth(self, values: np.ndarray) -> np.ndarray:
        return sweep(values, self.ties, 2, lambda own, previous, tie: own + tie * (previous - own))

    def log_density(self, weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.bins.ravel(), weights.ravel(), BINS ** 3).reshape([BINS] * 3)
        for axis in range(3):
            around = sum(counts.take(np.arange(BINS) + by, axis, mode="clip") for by in (-1, 1))
            counts = 0.7 * counts + 0.15 * around
        return np.log(counts / counts.sum() + 1e-4).ravel()[self.bins]

    def cues(self) -> np.ndarray:
        if self.odds is None:
            return np.dstack(self.position)
        share = sigmoid(self.odds) * self.inside
        color, region = self.log_density(share) - self.log_density(1 - share), self.smooth(share)
        best = sum(region / (region.max(axis, keepdims=True) + 0.05) for axis in (0, 1))
        return np.dstack([*self.position, self.odds, color, self.smooth(color), region, best,
                          np.full_like(share, share[self.inside].mean()), self.enclosure])


def outline(random: np.random.Generator) -> np.ndarray:
    """Up to eight thick and thin limbs, each of which starts within the earlier ones."""
    mask = np.zeros((CANVAS, CANVAS), np.uint8)
    stretch = random.permutation([1, random.uniform(0.4, 1)]) * CANVAS
    girth = random.uniform(0.05, 0.35) * CANVAS
    for _ in range(random.integers(2, 9)):
        start, end = CANVAS / 2 + random.uniform(-0.3, 0.3, (2, 2)) * stretch
        start = random.choice(np.argwhere(mask))[::-1] if mask.any() else start
        cv2.line(mask, start.astype(int).tolist(), end.astype(int).tolist(), 255,
                 int(girth * random.uniform(0.2, 1)))
    return mask


def collage(photos: list[np.ndarray], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An object of up to three materials on a background, and its mask. Half of the materials
    come from the background's own photograph, as things in one scene share their colours."""
    def piece(photo: np.ndarray, most: float) -> np.ndarray:
        side = int(min(photo.shape[:2]) * random.uniform(most / 3, most))
        y, x = (random.integers(0, length - side + 1) for length in photo.shape[:2])
        return cv2.resize(photo[y:y + side, x:x + side], (CANVAS, CANVAS), None, 0, 0,
                          cv2.INTER_AREA).astype(np.float32)

    scene = photos[random.integers(len(photos))]
    count = random.integers(1, 4)
    materials = np.array([piece(scene if random.random() < OWN_SHARE
                                else photos[random.integers(len(photos))], 0.4)
                          for _ in range(count)])
    fields = cv2.resize(random.normal(size=(4, 4, 3)), (CANVAS, CANVAS), None, 0, 0,
                        cv2.INTER_CUBIC)
    surface = np.choose(fields[..., :count].argmax(2)[..., None], materials)
    mask = outline(random)
    alpha = cv2.GaussianBlur(mask / 255, (0, 0), 0.7)[..., None]
    return alpha * surface + (1 - alpha) * piece(scene, 1), mask


def examples(data: Path, random: np.random.Generator) -> Iterator[Example]:
    photos = [cv2.imread(str(path)) for path in sorted(data.glob("training/*.png"))
              if not path.name.startswith("screen")]
    for index in range(COLLAGES):
        yield Example(*collage(photos, random),
                      random.uniform(0, 0.2, 4) if index % 2 else np.full(4, 0.05))


def logistic_regression(cues: np.ndarray, truth: np.ndarray, ridge: float = 5) -> np.ndarray:
    weights = np.zeros(cues.shape[1])
    for _ in range(8):
        p = sigmoid(cues @ weights)
        weights -= np.linalg.solve((cues.T * p * (1 - p)) @ cues + ridge * np.eye(len(weights)),
                                   cues.T @ (p - truth) + ridge * weights)
    return weights


def main() -> None:
    random = np.random.default_rng(0)
    scenes = list(examples(Path(sys.argv[1]), random))
    for _ in range(1 + ROUNDS):
        cues = [scene.cues() for scene in scenes]
        table = np.vstack([random.choice(np.dstack([own, scene.truth])[scene.inside], SAMPLES)
                           for scene, own in zip(scenes, cues)])
        weights = logistic_regression(table[:, :-1], table[:, -1])
        print("{" + ", ".join(f"{weight:.2f}F" for weight in weights) + "},")
        for scene, own in zip(scenes, cues):
            scene.odds = own @ weights


if __name__ == "__main__":
    main()
