"""Joins aligned pictures along the seams where they agree best (Agarwala et al. 2004).

    photomontage.py PICTURES.npy STROKES.npy RESULT.npy

PICTURES is L x H x W x channels. STROKES is H x W: k + 1 where picture k must show, and else 0.
"""
import sys

import numpy as np

import gibbs


def photomontage(pictures: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    count = len(pictures)
    unary = np.where((strokes[..., None] == 0) | (strokes[..., None] == 1 + np.arange(count)),
                     0, np.inf)
    # A seam between pictures a and b costs their difference at both of its pixels.
    stack = np.moveaxis(pictures, 0, 2).astype(np.float32)
    differences = np.linalg.norm(stack[:, :, :, None] - stack[:, :, None], axis=-1)
    tables = np.stack([differences + np.roll(differences, -1, axis) for axis in (1, 0)], 2)
    labels = gibbs.mrf(unary, tables.reshape(-1, count, count))
    return pictures[(labels, *np.indices(strokes.shape))]


if __name__ == "__main__":
    np.save(sys.argv[3], photomontage(np.load(sys.argv[1]), np.load(sys.argv[2])))
