"""Synthetic inputs with ground truth."""
import io

import numpy as np
from PIL import Image


def stripes(shape=(60, 80), classes=3):
    """Slanted bands with labels from 1."""
    position = sum(np.indices(shape))
    return (1 + position * classes // (position.max() + 1)).astype(np.uint8)


def noisy(truth, step=60, sigma=15, channels=None, seed=0):
    clean = step * truth.astype(float)
    if channels:
        clean = np.stack([clean] * channels, -1)
    noise = np.random.default_rng(seed).normal(0, sigma, clean.shape)
    return np.clip(np.rint(clean + noise), 0, 255).astype(np.uint8)


def encode(array, format, **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, format, **options)
    return file.getvalue()


def read(path):
    return np.asarray(Image.open(path))
