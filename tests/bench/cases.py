"""Every job, prior and solver, on pictures of scikit-image's that no default was tuned to."""
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import skimage.data
from skimage.transform import radon

from harness import to_bytes

# So that the largest size ends in seconds. Time is then compared by the iteration.
FEW = {"max_iterations": 8}
PRIORS = ("tv-anisotropic tikhonov huber smooth-l1 tgv lp l0 truncated-quadratic geman-mcclure "
          "hebert-leahy charbonnier geman-reynolds haar daubechies dct-l1 pca").split()
SOLVERS = {"admm": "tv", "fista": "tv", "artur": "charbonnier", "legend": "charbonnier",
           "mean-field": "truncated-quadratic"}
DISCRETE = "auto trws expansion swap bp sum-product icm annealing lifting".split()


@dataclass
class Case:
    name: str
    job: str
    inputs: dict[str, str]
    options: dict[str, Any] = field(default_factory=dict)
    # Where iterations are a pyramid's levels or work on a sample, time is compared by the pixel.
    iterative: bool = False


def restoration(name: str, **options: Any) -> Case:
    return Case(f"denoise {name}", "denoise", {"image": "grey.npy"}, {**options, **FEW}, True)


def discrete(solver: str, unary: str = "costs.npy", pairwise: str = "steps.npy") -> Case:
    return Case(f"mrf {solver}", "mrf", {"unary": unary, "pairwise": pairwise},
                {"solver": solver, **FEW}, solver != "maxflow")


CASES = [
    Case("denoise", "denoise", {"image": "colour.npy"}),
    Case("denoise dct", "denoise", {"image": "colour.npy"}, {"prior": "dct"}),
    Case("denoise nonlocal", "denoise", {"image": "grey.npy"}, {"prior": "nonlocal"}),
    Case("denoise tv", "denoise", {"image": "grey.npy"}, {"prior": "tv"}, True),
    *(restoration(prior, prior=prior) for prior in PRIORS),
    *(restoration(solver, solver=solver, prior=prior) for solver, prior in SOLVERS.items()),
    restoration("labels", solver="labels", prior="tv", levels=8),
    *(Case(f"denoise {noise}", "denoise", {"image": "grey.npy"}, {"noise": noise})
      for noise in ("impulse", "poisson", "speckle")),
    Case("deblur", "deblur", {"image": "grey.npy"}, {"disc": 3}),
    Case("dejpeg", "dejpeg", {"image": "colour.jpg"}),
    Case("superres", "superres", {"frames": "half.npy"}),
    *(Case(f"reconstruct {kind}", "reconstruct", {"image": path},
           {"modality": kind, **FEW, **({"allow_misfit": True} if kind == "ct" else {})}, True)
      for kind, path in (("ct", "views.npy"), ("pet", "views.npy"), ("mri", "kspace.npy"))),
    *map(discrete, DISCRETE),
    discrete("maxflow", "two.npy", "potts.npy"),
    Case("label", "label", {"bands": "colour.npy"}, {"classes": 4}),
    Case("grabcut", "grabcut", {"image": "colour.npy", "scribbles": "strokes.npy"}),
    Case("stereo", "stereo", {"left": "colour.npy", "right": "right.npy"},
         {"disparities": (0, 31)}),
    Case("flow", "flow", {"first": "colour.npy", "second": "right.npy"}),
    Case("flow tv-l1", "flow", {"first": "colour.npy", "second": "right.npy"}, {"model": "tv-l1"}),
    Case("register", "register", {"fixed": "colour.npy", "moving": "right.npy"}),
]


def save_inputs(width: int, height: int) -> None:
    """One photograph, mirrored over and over, so that every size has the same detail."""
    random = np.random.default_rng(0)
    clean = np.pad(skimage.data.coffee(), ((0, height), (0, width + 8), (0, 0)), "symmetric")

    def noisy(start: int) -> np.ndarray:
        part = clean[:height, start:start + width]
        return to_bytes(part + 10 * random.standard_normal(part.shape, np.float32))

    colour = noisy(0)
    grey = np.ascontiguousarray(colour[..., 1])
    cv2.imwrite("colour.jpg", clean[:height, :width, ::-1], [cv2.IMWRITE_JPEG_QUALITY, 30])
    strokes = np.zeros_like(grey)
    strokes[::50] = np.digitize(clean[:height:50, :width, 1], [60, 140]).choose([1, 0, 2])
    levels = np.arange(4)
    costs = np.abs(grey[..., None] - (30 + 60 * levels).astype(np.int16))
    side = round((width * height) ** 0.5)
    views = radon(cv2.resize(skimage.data.shepp_logan_phantom(), (256, 256)), np.arange(0, 180, 6))
    # A scanner's sizes suit the DFT, and end at 4096.
    even = min(4096, cv2.getOptimalDFTSize(side))
    kspace = np.fft.fft2(np.pad(grey, (0, even), "symmetric")[:even, :even]).astype(np.complex64)
    kspace *= random.random((even, 1)) < 0.5
    for name, array in {
            "colour": colour, "right": noisy(8), "grey": grey, "half": grey[::2, ::2],
            "strokes": strokes, "costs": costs, "steps": 20 * np.abs(levels[:, None] - levels),
            "two": costs[..., 1:3], "potts": 20 - 20 * np.eye(2), "kspace": kspace,
            "views": cv2.resize(views, (30, side)) + random.random((side, 30))}.items():
        np.save(name, array)
