"""The Python package, and the example with stock stubs."""
import concurrent.futures
import contextlib
import io
import os
import pathlib
import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import tifffile
import tqdm
from PIL import Image

import gibbs as package
from conftest import BIN, ROOT, STUBS, wait_until
from scenes import encode, noisy, read, stripes

PACKAGE = ROOT / "client/python"
PICTURE = noisy(stripes(), channels=3)
ENDLESS = {"lambda_": 1e9, "tolerance": 1e-6, "max_iterations": 2_000_000_000}


def test_a_first_use_gives_what_the_command_line_gives(gibbs):
    Image.fromarray(PICTURE).save("in.png")
    summary = gibbs("denoise in.png -o out.png")
    for image in PICTURE, np.asfortranarray(PICTURE), "in.png", encode(PICTURE, "tiff"):
        clean = package.denoise(image)
        assert clean.dtype == np.uint8 and np.array_equal(clean, read("out.png"))
    assert set(clean.summary) == set(summary)
    assert all(clean.summary[key] == summary[key] for key in ("energy", "prior", "lower_bound"))
    assert pickle.loads(pickle.dumps(clean[1:])).summary == clean.summary
    assert type(clean - 1) is np.ndarray and np.isscalar(clean.max())
    clean[0] = 0


def test_every_kind_of_option_and_output():
    truth = stripes()
    labels = package.label([PICTURE[..., 0], PICTURE[..., 1:]], classes=np.int64(3), solver="trws",
                           proportions=[1, 2, 1], outputs=["confidence", "labels.tiff"])
    assert np.mean(labels == truth) > 0.99 and labels.summary["solvers"] == ["trws"]
    assert 0.9 < labels.outputs["confidence"].mean() <= 1
    assert np.array_equal(tifffile.imread(io.BytesIO(labels.outputs["labels.tiff"])), labels)
    assert np.mean(package.label(PICTURE, model=labels.summary["model"]) == truth) > 0.99
    assert package.grabcut(PICTURE, box=(35, 15, 80, 60), weight=1)[-1, -1] == 255
    assert package.deblur(PICTURE, [[1, 2, 1]], rounded=False).dtype == np.float32
    assert np.median(package.stereo(PICTURE, np.roll(PICTURE, 2, 1), disparities=(-4, 4))) \
        == pytest.approx(-2, abs=0.1)
    large = np.random.default_rng(0).random((900, 1000))
    assert np.array_equal(package.denoise(large, lambda_=0), large.astype("f4"))


def test_errors_name_their_cause():
    for error, text, call in [
        (ValueError, "'tvv' is not one of tv, ", lambda: package.denoise(PICTURE, prior="tvv")),
        (TypeError, "sigma: ", lambda: package.denoise(PICTURE, sigma="3")),
        (ValueError, r"box: give \(x0, y0, x1, y1\)", lambda: package.grabcut(PICTURE, box=(1, 2))),
        (TypeError, r"list\(array\)", lambda: package.superres(PICTURE)),
        (package.InputError, "denoise.image: the file is empty", lambda: package.denoise(b"")),
        (package.InputError, "sigma: -1", lambda: package.denoise(PICTURE, sigma=-1)),
        (ValueError, "without TLS", lambda: package.Client("gibbs.invalid:1", token="x" * 16)),
    ]:
        with pytest.raises(error, match=text):
            call()


def test_masked_values_are_not_taken_for_data():
    with pytest.raises(ValueError, match="denoise.image: masked values"):
        package.denoise(np.ma.masked_less(PICTURE, 100))
    assert np.array_equal(package.denoise(np.ma.array(PICTURE)), package.denoise(PICTURE))


def test_progress_suits_tqdm_and_an_exception_frees_the_server(server):
    with tqdm.tqdm(file=io.StringIO()) as bar:
        package.denoise(PICTURE, prior="tv", progress=bar)
        assert bar.n == bar.total == 100

    def interrupt(progress):
        if progress.repeat:
            return
        assert progress.stage == "primal-dual" and progress.energy >= progress.lower_bound
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        package.denoise(PICTURE, **ENDLESS, progress=interrupt, server=server.address)
    server.wait_idle()


def test_overload_is_retried_with_the_token(start_server, tmp_path):
    (tmp_path / "tokens").write_text("0123456789abcdef")
    server = start_server("--max_running_jobs=1", "--max_queued_jobs=1",
                          f"--token_file={tmp_path}/tokens")
    client = package.Client(server.address, token="0123456789abcdef\n")
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(
            lambda image: package.denoise(image, **ENDLESS, time_budget=0.1, server=client),
            [PICTURE] * 6))
    assert len(results) == server.jobs("denoise", "OK") == 6
    assert server.jobs("denoise", "RESOURCE_EXHAUSTED") > 0
    with pytest.raises(package.Error) as refusal:
        package.denoise(PICTURE, server=server.address)
    assert refusal.value.code == "UNAUTHENTICATED"


def test_the_companion_comes_back_and_does_not_outlive_a_killed_program(tmp_path):
    script = """
import gibbs, os, signal
for _ in range(2):
    gibbs.denoise([[1, 2], [3, 4]])
    print(gibbs.client._companion._process.pid, flush=True)
    input()
"""
    program = subprocess.Popen([sys.executable, "-B", "-c", script], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, bufsize=0,
                               env={**os.environ, "TMPDIR": str(tmp_path)})

    def has_ended(pid):
        status = pathlib.Path(f"/proc/{pid}/status")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return "Z (zombie)" in (text := status.read_text()) and "Threads:\t1\n" in text
        return True

    first = int(program.stdout.readline())
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: has_ended(first))
    program.stdin.write(b"\n")
    second = int(program.stdout.readline())
    program.kill()
    program.wait()
    wait_until(lambda: has_ended(second))


def test_the_generated_files_and_the_version_are_current(tmp_path):
    shutil.copytree(PACKAGE / "gibbs", tmp_path / "gibbs")
    subprocess.run([sys.executable, "-B", PACKAGE / "generate.py",
                    BIN.parent / "proto/generated/api.binpb", tmp_path / "gibbs"], check=True)
    for name in "api.binpb", "jobs.py":
        fresh = (tmp_path / "gibbs" / name).read_bytes()
        assert fresh == (PACKAGE / "gibbs" / name).read_bytes(), "run `make python`"
    version = subprocess.check_output([BIN / "gibbs", "--version"], text=True).split()[1]
    assert f'version = "{version}"' in (PACKAGE / "pyproject.toml").read_text()


@pytest.mark.parametrize("beside", [[], [str(PACKAGE)]])
def test_the_stock_example_with_and_without_the_package(gibbs, server, beside):
    Image.fromarray(PICTURE).save("in.png")
    subprocess.run([sys.executable, "-B", ROOT / "client/examples/denoise.py", server.address,
                    "in.png", "out.png"], check=True,
                   env={"PYTHONPATH": os.pathsep.join([STUBS.name, *beside])})
    assert np.array_equal(read("out.png"), package.denoise(PICTURE))


def test_a_newer_servers_values_are_borne():
    event = package.schema.RunResponse()
    event.summary.restoration.prior = 999
    event.summary.time_points.add().stop_reason = 77
    output = package.schema.RunResponse()
    output.output.total_size, output.output.data = 1, b"x"
    output.output.layout.type = 1
    output.output.layout.shape.append(1)
    summary = package.results.collect([output, event], [], None).summary
    assert summary["prior"] == "999" and summary["time_points"][0]["stop_reason"] == "77"


def test_a_caught_error_holds_no_open_file():
    """From Python 3.13 on, a BytesIO complains if it is collected while a view of it lives."""
    request = package.request.Request("denoise", {"image": PICTURE}, [], True)
    assert [type(view.obj) for view in request._inputs.values()] == [bytes]


def test_summaries_keep_zeros():
    assert package.superres([PICTURE]).summary["frames"][0].items() >= {"x": 0, "y": 0}.items()
