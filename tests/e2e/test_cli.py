"""Files, flags and signals of the command line."""
import csv
import json
import os
import pathlib
import pty
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps

from conftest import BIN, ROOT
from scenes import noisy, read, stripes

ENDLESS = "denoise in.npy --lambda 1e9 --tolerance 1e-6 --max-iterations 2000000000 -o out.npy"


@pytest.fixture
def picture(gibbs):
    pixels = noisy(stripes(), channels=3)
    Image.fromarray(pixels).save("in.png")
    np.save("in.npy", pixels)
    return pixels


def decoded(gibbs, name):
    gibbs(f"denoise {name} --lambda 0 -o same.npy")
    return np.load("same.npy")


def test_embedded_and_served_results_are_the_same_on_any_threads(gibbs, picture, server):
    summary = gibbs(f"denoise in.png -o served.png --server {server.address} --trace trace.csv")
    assert summary["stop_reason"] == "converged" and abs(summary["sigma"] - 15) < 1.5
    assert np.std(read("served.png") - 60.0 * stripes()[..., None]) < 6
    for threads in 1, 5:
        assert gibbs(f"denoise in.npy -o own.png --threads {threads}")["threads"] == threads
        assert np.array_equal(read("own.png"), read("served.png"))
    rows = list(csv.DictReader(open("trace.csv")))
    assert list(rows[0])[:3] == ["iteration", "seconds", "energy"]
    assert float(rows[-1]["energy"]) == summary["energy"]
    assert gibbs(f"health --server {server.address}") == {"status": "SERVING"}
    assert gibbs(f"info --server {server.address}")["max_queued_jobs"] == 128


def test_the_energy_is_that_of_the_unrounded_result(gibbs, picture):
    summary = gibbs("denoise in.png --prior tv-anisotropic --lambda 7 -o out.npy")
    u = np.load("out.npy").astype(float)
    prior = sum(np.linalg.norm(np.diff(u, axis=axis), axis=2).sum() for axis in (0, 1))
    assert summary["energy"] == pytest.approx(((u - picture) ** 2).sum() / 2 + 7 * prior, 1e-5)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_modes_read_as_pillow_reads_them(gibbs, picture, mode):
    image = Image.fromarray(np.dstack([picture, picture[::-1, :, 0]]))
    image = image.convert("RGB").convert(mode) if mode == "P" else image.convert(mode)
    image.save("mode.png")
    gibbs("denoise mode.png --lambda 0 -o same.png")
    expected = image.convert({"1": "L", "P": "RGB"}.get(mode, mode))
    assert np.array_equal(read("same.png"), np.asarray(expected))


def test_sixteen_bits_keep_their_depth_and_scale(gibbs, picture):
    Image.fromarray(picture[..., 0]).save("8.png")
    Image.fromarray(picture[..., 0].astype(np.uint16) * 257).save("16.png")
    assert gibbs("denoise 16.png -o 16out.png")["lambda"] == pytest.approx(
        257 * gibbs("denoise 8.png -o 8out.npy")["lambda"])
    assert np.abs(read("16out.png") - 257 * np.load("8out.npy")).max() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["turned.jpg", "turned.png"])
def test_exif_orientation_is_applied(gibbs, picture, orientation, name):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture).save(name, exif=exif, progressive=orientation % 2)
    assert np.array_equal(decoded(gibbs, name), ImageOps.exif_transpose(Image.open(name)))


def test_cmyk_becomes_rgb(gibbs, picture):
    Image.fromarray(picture).convert("CMYK").save("ink.jpg")
    assert np.abs(decoded(gibbs, "ink.jpg") - Image.open("ink.jpg").convert("RGB")).max() <= 1


@pytest.mark.parametrize("dtype", ["?", "i1", "<u2", ">i2", ">u4", "<i8", "<f2", ">f4", "<f8"])
def test_npy_of_any_type_and_order(gibbs, picture, dtype):
    array = np.asfortranarray((picture // 2 - 20.25 * ("f" in dtype)).astype(dtype))
    np.save("typed.npy", array)
    assert np.array_equal(decoded(gibbs, "typed.npy"), array)


def test_failures_name_the_cause_and_leave_nothing(gibbs, picture):
    pathlib.Path("cut.png").write_bytes(pathlib.Path("in.png").read_bytes()[:999])
    np.save("float.npy", picture / 255)
    np.save("complex.npy", picture * 1j)
    os.symlink("in.png", "link.png")
    for command, expected in [
        ("denoise cut.png -o out.png --trace t.csv", "cut.png: denoise.image: bad PNG"),
        ("denoise absent.png -o out.png", "cannot read absent.png"),
        ("denoise complex.npy -o out.npy", "is not a boolean, an integer or a real number"),
        ("denoise float.npy -o out.png", "use NPY"),
        ("denoise in.png -o link.png", "will not write over the input"),
        ("denoise in.png -o nowhere/out.png", "cannot write nowhere/out.png"),
        ("denoise in.png -o out.gif", "end it in .png"),
        ("denoise in.png", "-o"),
        ("denoise in.png -o out.png --prior tvv", "is not one of tv, tv-anisotropic"),
        ("denoise in.png -o out.png --prior dct --solver primal-dual", "dct takes shrinkage"),
        ("denoise in.png -o out.png --prior dct --tolerance 0.1", "prior dct, but to tv"),
        ("denoise in.png -o out.png --sigma 1,5", "is not a number"),
        ("denoise in.png -o out.png --sigmas 1", "--sigmas"),
        ("grabcut in.png -o out.png --box 1,2,3", "is not X0,Y0,X1,Y1"),
    ]:
        assert expected in gibbs.error(command)
    assert np.array_equal(read("in.png"), picture)


@pytest.mark.parametrize("spec", [
    "denoise { lambda: 7 prior: PRIOR_TV_ANISOTROPIC }",
    '\ufeff{"denoise": {\r\n"lambda": 7, "prior": "PRIOR_TV_ANISOTROPIC"}}\r\n'])
def test_a_spec_file_runs_like_its_flags(gibbs, picture, spec):
    pathlib.Path("job.txt").write_bytes(spec.encode())
    expected = gibbs("denoise in.png --lambda 7 --prior tv-anisotropic --effort best")["energy"]
    for inputs in "in.png", "image=in.png --solver primal-dual":
        assert gibbs(f"run --spec job.txt {inputs} --effort best")["energy"] == expected


def start(command, **streams):
    return subprocess.Popen([BIN / "gibbs", *command.split()], **streams)


def test_ctrl_c_once_keeps_the_result_and_a_terminal_gets_a_bar(gibbs, picture):
    controller, terminal = pty.openpty()
    job = start(ENDLESS, stdout=subprocess.PIPE, stderr=terminal)
    shown = b""
    while b"energy" not in shown:
        shown += os.read(controller, 4096)
    job.send_signal(signal.SIGINT)
    assert b"finish-requested" in job.communicate(timeout=60)[0] and job.returncode == 0
    assert b"]  primal-dual  energy" in shown and np.load("out.npy").shape == picture.shape


def test_ctrl_c_twice_cancels_and_a_killed_client_frees_the_server(gibbs, picture, start_server):
    server = start_server("--max_running_jobs=1")
    running = start(f"{ENDLESS} --server {server.address}", stderr=subprocess.PIPE)
    assert b"energy" in running.stderr.readline()
    waiting = start(f"{ENDLESS} --server {server.address}", stderr=subprocess.PIPE)
    assert waiting.stderr.readline() == b"queued at position 1\n"
    waiting.send_signal(signal.SIGINT)
    assert any(b"again to cancel" in line for line in waiting.stderr)
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(60) == 130
    running.kill()
    running.wait()
    server.wait_idle()
    assert server.jobs("denoise", "CANCELLED") == 2 and not os.path.exists("out.npy")


def test_the_demo(picture):
    subprocess.run([ROOT / "deploy/demo.sh", BIN, "demo", "in.png"], check=True, timeout=120)
    assert read("demo/overlay.png").shape == read("demo/denoised.png").shape == picture.shape


def test_json_has_zeros_and_errors(gibbs, picture):
    assert gibbs("superres in.png")["frames"][0].items() >= {"x": 0, "y": 0}.items()
    for command, code, expected in [("denoise in.png --sigma -1", 1, "denoise.sigma"),
                                    ("denoise missing.png", 1, "missing.png"),
                                    ("denoise in.png --sigam 3", 2, "--sigma?")]:
        done = gibbs.run(command + " --json")
        error = json.loads(done.stdout)["error"]
        assert done.returncode == code and error["code"] == "INVALID_ARGUMENT"
        assert expected in error["message"] and expected in done.stderr


def test_help_starts_with_the_usual_options(gibbs):
    text = gibbs.run("denoise --help").stdout
    places = [text.index(f"  {each}") for each in ("--sigma", "--effort", "-o,", "--tolerance",
                                                   "--threads", "--server")]
    assert places == sorted(places)
