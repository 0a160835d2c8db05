"""Every case through the engine, gRPC, the command line and Python; and what those add."""
import contextlib
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

import cv2
import numpy as np

from cases import CASES, Case, save_inputs
from harness import Bench, heading, median_timed, timed, speed_verdict

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/python"))
import gibbs  # noqa: E402

SIZES = {0.07: (320, 220), 1: (1200, 834), 24: (6000, 4000)}
REPEATS = {0.07: 9, 1: 5, 24: 1}


def command_of(case: Case) -> list[str]:
    named = {name: path for name, path in case.inputs.items()
             if case.job == "mrf" or name in ("scribbles", "train")}
    words = [case.job, *(path for name, path in case.inputs.items() if name not in named)]
    for name, value in {**named, **case.options}.items():
        text = ":".join(map(str, value)) if isinstance(value, tuple) else value
        words.append(f"--{name.replace('_', '-')}={text}")
    return words


def through_grpc(bench: Bench, address: str, repeats: int, *command: str) -> list[float]:
    """The medians of the call's seconds and the engine's, and the iterations."""
    return bench.numbers("gibbs_bench_engine", "call", repeats, *command, "--json",
                         "--server", address)


def through_python(case: Case, address: str, repeats: int) -> tuple[float, float]:
    """The medians of the engine's seconds, and of those that the call adds."""
    inputs: dict[str, Any] = {name: np.load(path) if path.endswith(".npy") else path
                              for name, path in case.inputs.items()}
    job = getattr(gibbs, case.job)
    runs = [timed(lambda: job(**inputs, **case.options, server=address).summary["solve_seconds"])
            for _ in range(repeats)]
    return (statistics.median(engine for engine, _ in runs),
            statistics.median(whole - engine for engine, whole in runs))


@contextlib.contextmanager
def roomy_server(bench: Bench) -> Iterator[str]:
    """Estimates are upper bounds, and one job runs at a time."""
    with bench.server("--memory_budget_bytes=100000000000") as server:
        yield server["address"]


def everywhere(bench: Bench) -> None:
    cases = [case for case in CASES if re.fullmatch(os.environ.get("CASES", ".*"), case.name)]
    unit_times: dict[str, dict[float, float]] = {case.name: {} for case in cases}
    gains = {}
    for megapixels, (width, height) in SIZES.items():
        heading(f"{megapixels} MP, in ms: the engine, and what gRPC, Python and the command add")
        save_inputs(width, height)
        repeats = REPEATS[megapixels]
        with roomy_server(bench) as address:
            for case in cases:
                command = command_of(case)
                call, served, iterations = through_grpc(bench, address, repeats, *command)
                again, python = through_python(case, address, repeats)
                run = bench.gibbs(*command, repeats=repeats)
                engine = statistics.median([served, again, run.solve_seconds])
                pixels = np.prod(np.load("out.npy", "r").shape[:2])
                unit = unit_times[case.name]
                unit[megapixels] = engine / pixels / (iterations if case.iterative else 1)
                note = f"{unit[24] / unit[1]:.2f} of 1 MP's" if megapixels == 24 else ""
                if megapixels == 1:
                    _, alone, _ = through_grpc(bench, address, repeats, *command, "--threads=1")
                    gains[case.name] = alone / served
                    note = f"{gains[case.name]:.2f}x one thread"
                times = engine, call - served, python, run.command_seconds - run.solve_seconds
                print(f"  {case.name:28}", *(f"{1000 * each:8.1f}" for each in times), note,
                      flush=True)
    growth = [times[24] / times[1] for times in unit_times.values()]
    speed_verdict("time a pixel and iteration, 24 MP against 1, median",
                  statistics.median(growth), most=1.5)
    speed_verdict("worst", max(growth), most=1.5)
    speed_verdict("two threads against one, median", statistics.median(gains.values()), least=1.7)
    speed_verdict("worst", min(gains.values()), least=1.7)


def overheads(bench: Bench) -> None:
    heading("A 16 x 16 job from the command line, against Python's importing OpenCV")
    cv2.imwrite("tiny.png", np.eye(16, dtype=np.uint8))
    ours = bench.gibbs("denoise", "tiny.png", repeats=21).command_seconds
    _, theirs = median_timed(lambda: subprocess.run([sys.executable, "-c", "import cv2"]), 9)
    print(f"  {1000 * ours:.0f} ms against {1000 * theirs:.0f} ms")
    speed_verdict("ratio", ours / theirs, most=0.25)

    with roomy_server(bench) as address:
        for megapixels, size in SIZES.items():
            heading(f"{megapixels} MP: decoding, transport and encoding of a colour PNG")
            save_inputs(*size)
            cv2.imwrite("in.png", np.load("colour.npy"))
            repeats = 3 * REPEATS[megapixels]
            call, engine, _ = through_grpc(bench, address, repeats, "denoise", "in.png",
                                           "--lambda=0", "-o", "out.png")
            _, theirs = median_timed(lambda: cv2.imwrite("cv.png", cv2.imread("in.png")), repeats)
            print(f"  {1000 * (call - engine):.1f} ms against OpenCV's {1000 * theirs:.1f} ms")
            speed_verdict("ratio", (call - engine) / theirs, most=1)

        heading("1 MP jobs on arrays, in ms: the engine, and what the C++ and Python clients add")
        save_inputs(*SIZES[1])
        for case in CASES:
            if " " in case.name:
                continue
            call, engine, _ = through_grpc(bench, address, 9, *command_of(case))
            _, added = through_python(case, address, 9)
            print(f"  {case.name:10}",
                  *(f"{1000 * each:6.1f}" for each in (engine, call - engine, added)))
            speed_verdict("Python's share beyond the C++ call", (engine + added) / call - 1,
                          most=0.1)


SUITES = (overheads, everywhere)
