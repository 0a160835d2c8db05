"""Time and memory of restoration at the size of a camera's picture."""
import cv2
import numpy as np

from harness import Bench, heading, verdict


def large_photograph(bench: Bench) -> None:
    heading("A colour photograph tiled to 1.6 and 25 MP: time for each megapixel, and peak memory")
    tile = bench.picture("photos/kodak/kodim05.png")
    for job, *flags in ["denoise", "--sigma", "10"], ["dejpeg"], ["deblur", "--disc", "3"]:
        for repeats in 2, 8:
            tiled = np.tile(tile, (repeats, repeats, 1))
            cv2.imwrite("in.jpg", tiled, [cv2.IMWRITE_JPEG_QUALITY, 50])
            seconds = bench.gibbs(job, "in.jpg", *flags, repeats=3).solve_seconds
            megapixels = repeats ** 2 * tile.size / 3e6
            print(f"  {job:8} {megapixels:4.1f} MP {1000 * seconds / megapixels:6.1f} ms")
        peak = bench.peak_bytes(job, "in.jpg", *flags, "-o", "out.png")
        verdict(f"{job}, GB", peak / 1e9, most=2)


SUITES = (large_photograph,)
