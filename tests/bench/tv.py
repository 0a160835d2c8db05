"""Total variation against scikit-image, and the cost of the server."""
import re
import statistics
import subprocess
import time
import urllib.request

import cv2
import numpy as np
from skimage.restoration import denoise_tv_chambolle

from harness import (Bench, geometric_mean, heading, speed_row, speed_verdict, timed, to_bytes,
                     verdict)

LAMBDA = 0.07
# What scikit-image's iteration needs for a relative gap of 1e-4.
PEER_ITERATIONS = 395


def save_noisy(bench: Bench, side: int) -> np.ndarray:
    clean = np.tile(bench.picture("photos/set12/10_boat.png", cv2.IMREAD_GRAYSCALE),
                    (side // 512, side // 512))
    noise = np.random.default_rng(0).normal(0, 25, clean.shape)
    noisy = (to_bytes(clean + noise) / 255).astype(np.float32)
    np.save("f.npy", noisy)
    return noisy


def energy(u: np.ndarray, f: np.ndarray) -> float:
    u = u.astype(float)
    slope = np.hypot(np.diff(u, axis=0, append=u[-1:]), np.diff(u, axis=1, append=u[:, -1:]))
    return ((u - f) ** 2).sum() / 2 + LAMBDA * slope.sum()


def tv(bench: Bench) -> None:
    heading("TV to a relative gap of 1e-4, against scikit-image")
    ratios = []
    for side in 512, 2048:
        noisy = save_noisy(bench, side)
        run = bench.gibbs("denoise", "f.npy", "--prior", "tv", "--lambda", LAMBDA,
                          "--tolerance", 1e-4, repeats=15)
        theirs, seconds = timed(
            lambda: denoise_tv_chambolle(noisy, LAMBDA, eps=0, max_num_iter=PEER_ITERATIONS))
        note = f"energy {energy(np.load('out.npy'), noisy):.2f}, peer's {energy(theirs, noisy):.2f}"
        ratios.append(speed_row(f"{side} x {side}", run.solve_seconds, run.command_seconds,
                                seconds, note))
    speed_verdict("geometric mean", geometric_mean(ratios), least=100)
    with_input, _ = bench.numbers("gibbs_bench_engine", "tv-memory", "f.npy", LAMBDA)
    verdict("bytes a pixel, input included", with_input, most=32)


def running_jobs(address: str) -> int:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = opener.open(f"http://{address}/metrics").read().decode()
    return int(re.findall(r"^gibbs_running_jobs (\d+)", page, re.MULTILINE)[0])


def seconds_to_stop(bench: Bench, server: dict[str, str], delay: float, *job: str) -> float:
    """From killing a client, `delay` into its job, to the server's running no job."""
    command = [str(bench.bin / "gibbs"), *job, "--server", server["address"], "-o", "out.npy", "-q"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
        while running_jobs(server["metrics"]) == 0:
            time.sleep(0.005)
        time.sleep(delay)
        start = time.perf_counter()
        client.kill()
        while running_jobs(server["metrics"]) > 0:
            time.sleep(0.002)
        return time.perf_counter() - start


def service(bench: Bench) -> None:
    heading("The 512 x 512 TV job through a running server, with raw float arrays")
    save_noisy(bench, 512)
    with bench.server() as server:
        engine, *served = bench.numbers("gibbs_bench_engine", "overhead", "f.npy", LAMBDA,
                                        server["address"])
        for name, seconds in zip(("Process", "Run"), served):
            print(f"  engine call {1000 * engine:.2f} ms   {name} {1000 * seconds:.2f} ms")
            speed_verdict("ratio", seconds / engine, most=1.3)

        heading("Stopping a 24 MP job whose client is killed")
        photo = cv2.resize(bench.picture("photos/kodak/kodim05.png"), (6000, 4000))
        cv2.imwrite("large.png", photo)
        jobs = [("denoise", "large.png", "--sigma", "40", "--effort", "best"),
                ("label", "large.png", "--classes", "6"),
                ("grabcut", "large.png", "--box", "500,500,5500,3500")]
        waits = [1000 * seconds_to_stop(bench, server, delay, *job)
                 for job in jobs for delay in (0.1, 0.3, 0.5, 0.7, 0.9, 1.1)]
        print(f"  median {statistics.median(waits):.0f} ms over {len(waits)} moments")
        speed_verdict("longest, in ms", max(waits), most=100)


SUITES = (tv, service)
