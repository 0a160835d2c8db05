"""run.py BIN DATA [NAME...]: all the benchmarks, or the named ones."""
import contextlib
import importlib
import sys
import tempfile
from pathlib import Path

from harness import MISSED, Bench

# Each module in this folder that has benchmarks lists them as SUITES.
SUITES = {suite.__name__: suite for path in sorted(Path(__file__).parent.glob("*.py"))
          if "\nSUITES = " in path.read_text() and path.stem != "run"
          for suite in importlib.import_module(path.stem).SUITES}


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
    if MISSED:
        sys.exit("Quality targets missed: " + "; ".join(MISSED))


if __name__ == "__main__":
    main()
