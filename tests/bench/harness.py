"""Runs the programs and prints rows of ours, the peer and the ratio."""
import contextlib
import json
import math
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence, TypeVar

import cv2
import numpy as np

Result = TypeVar("Result")
EFFORTS = ("fast", "default", "best")
MISSED: list[str] = []


@dataclass
class Run:
    summary: dict[str, Any]
    solve_seconds: float
    command_seconds: float


@dataclass
class Bench:
    bin: Path
    data: Path

    def picture(self, pattern: str, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
        return cv2.imread(str(next(self.data.glob(pattern))), flags)

    def gibbs(self, *arguments: object, repeats: int = 5) -> Run:
        """The medians over several runs of the embedded CLI, which writes out.npy."""
        command = ["gibbs", *arguments, "-o", "out.npy", "--json", "--quiet"]
        runs = [timed(lambda: json.loads(self.output(*command))) for _ in range(repeats)]
        return Run(runs[0][0], statistics.median(summary["solve_seconds"] for summary, _ in runs),
                   statistics.median(seconds for _, seconds in runs))

    def peak_bytes(self, *arguments: object) -> float:
        """The most resident memory of one run of the embedded CLI."""
        # Through `time`, because a child's own peak starts from this process's.
        self.output("/usr/bin/time", "-f%M", "-opeak", self.bin / "gibbs", *arguments, "--quiet")
        return 1024 * float(Path("peak").read_text())

    def output(self, program: object, *arguments: object) -> str:
        command = [str(self.bin / str(program)), *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def numbers(self, program: str, *arguments: object) -> list[float]:
        return [float(word) for word in self.output(program, *arguments).split()]

    @contextlib.contextmanager
    def server(self, *flags: str) -> Iterator[dict[str, str]]:
        """Gives the addresses and the process number of a gibbsd on loopback."""
        log = Path("gibbsd.log")
        with log.open("w") as sink, subprocess.Popen(
                [self.bin / "gibbsd", "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0", *flags],
                stderr=sink) as process:
            while "\n" not in log.read_text():
                time.sleep(0.01)
            try:
                yield {**json.loads(log.read_text().splitlines()[0]), "pid": str(process.pid)}
            finally:
                process.terminate()


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def median_timed(work: Callable[[], Result], repeats: int = 5) -> tuple[Result, float]:
    runs = [timed(work) for _ in range(repeats)]
    return runs[0][0], statistics.median(seconds for _, seconds in runs)


def to_bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def psnr(result: np.ndarray, clean: np.ndarray) -> float:
    """Of the result rounded and clipped to 8 bits."""
    return cv2.PSNR(to_bytes(result), clean)


def geometric_mean(values: Sequence[float]) -> float:
    return math.prod(values) ** (1 / len(values))


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def speed_row(name: str, ours: float, command: float, peer: float, note: str = "") -> float:
    print(f"  {name:22} ours {1000 * ours:8.1f} ms (command {1000 * command:6.0f} ms)"
          f"   peer {1000 * peer:8.0f} ms   {peer / ours:6.1f}x   {note}", flush=True)
    return peer / ours


def held_out(paths: Iterable[Path]) -> list[Path]:
    """The half of a set that no constant is fitted on: every second file, from the second."""
    return sorted(paths)[1::2]


def verdict(name: str, value: float, least: float = -math.inf, most: float = math.inf) -> None:
    """Of a quality target. A miss fails the run."""
    if not speed_verdict(name, value, least, most):
        MISSED.append(name)


def speed_verdict(name: str, value: float, least: float = -math.inf,
                  most: float = math.inf) -> bool:
    """Times vary too much to fail a run."""
    target = f"at least {least:g}" if least > -math.inf else f"at most {most:g}"
    outcome = "met" if least <= value <= most else "MISSED"
    print(f"  => {name}: {value:.4g} (target {target}: {outcome})", flush=True)
    return outcome == "met"
