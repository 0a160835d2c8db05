"""Unwraps a phase that is known only modulo 2 pi (Bioucas-Dias and Valadao 2007).

    unwrap_phase.py WRAPPED.npy TURNS RESULT.npy

TURNS is more than the number of whole turns between the lowest and the highest phase.
"""
import sys

import numpy as np

import gibbs


def unwrap(wrapped: np.ndarray, turns: int) -> np.ndarray:
    # A pixel's label is its number of turns, and an edge costs the squared step of the result.
    offsets = 2 * np.pi * np.arange(turns)
    steps = np.stack([np.roll(wrapped, -1, axis) - wrapped for axis in (1, 0)], -1)
    tables = (steps.reshape(-1, 1, 1) + offsets - offsets[:, None]) ** 2
    # Only differences of turns matter, so a slight cost picks the lowest of the equal solutions.
    unary = np.broadcast_to(1e-4 * offsets, (*wrapped.shape, turns))
    return wrapped + offsets[gibbs.mrf(unary, tables, solver="qpbo")]


if __name__ == "__main__":
    np.save(sys.argv[3], unwrap(np.load(sys.argv[1]), int(sys.argv[2])))
