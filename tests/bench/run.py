"""run.py BIN DATA [NAME...]: all the benchmarks, or the named ones."""
import contextlib
import sys
import tempfile
from pathlib import Path

from deblurring import deblurring
from denoising import denoising
from energies import cuts, large_cut, stereo_energies
from harness import Bench
from interfaces import everywhere, overheads
from inverse import superresolution, tomography
from jpeg import jpeg
from load import load
from motion import flow, registration
from photograph import large_photograph
from segmentation import grabcut, labeling
from stereo import large_stereo, stereo
from tv import service, tv

SUITES = {suite.__name__: suite for suite in (
    tv, service, denoising, deblurring, superresolution, tomography, jpeg, large_photograph,
    stereo_energies, cuts, large_cut, grabcut, labeling, stereo, large_stereo, flow, registration,
    load, overheads, everywhere)}


def main() -> None:
    bench = Bench(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
    names = sys.argv[3:] or list(SUITES)
    if not (bench.data / "photos").is_dir():
        sys.exit(f"{bench.data} is not the data folder that docs/benchmarks.md describes; set DATA")
    if not set(names) <= set(SUITES):
        sys.exit("The benchmarks are " + ", ".join(SUITES))
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in names:
            SUITES[name](bench)


if __name__ == "__main__":
    main()
