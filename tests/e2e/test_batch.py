"""Many inputs and a folder."""
import json
import os
import pathlib
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from conftest import BIN, wait_until
from scenes import noisy, read, stripes


@pytest.fixture
def frames(gibbs):
    os.mkdir("in")
    for index in range(1, 12):
        Image.fromarray(noisy(stripes(), seed=index)).save(f"in/f{index}.png")
    pathlib.Path("in/.DS_Store").write_text("x")


def counts(gibbs, command):
    summary = gibbs(command)
    return summary["done"], summary["skipped"]


def results(folder):
    return sorted(str(path.relative_to(folder)) for path in pathlib.Path(folder).rglob("[!.]*.*"))


def test_a_bad_file_stops_no_other_and_is_listed(gibbs, frames):
    pathlib.Path('in/b"a\x1b[31md.png').write_text("no picture")
    done = gibbs.run("denoise in -o out/ --json")
    summary = json.loads(done.stdout)
    assert done.returncode == 1 and summary["done"] == 11 and "12/12" in done.stderr
    assert [failure["input"] for failure in summary["failed"]] == ['in/b"a\\x1b[31md.png']
    assert "not a PNG" in done.stderr.splitlines()[-2] and "\x1b" not in done.stderr
    gibbs("denoise in/f7.png -o alone.png")
    assert np.array_equal(read("out/f7.png"), read("alone.png"))


def test_only_work_whose_inputs_options_or_results_changed_is_redone(gibbs, frames):
    assert counts(gibbs, "denoise in -o out") == (11, 0)
    assert counts(gibbs, "denoise in -o out --threads 1") == (0, 11)
    os.remove("out/f1.png")
    pathlib.Path("out/f2.png").write_text("cut")
    Image.fromarray(stripes()).save("in/f3.png")
    assert counts(gibbs, "denoise in -o out") == (3, 8)
    assert counts(gibbs, "denoise in -o out --sigma 5") == (11, 0)
    assert counts(gibbs, "denoise in -o out") == (11, 0)


def test_replicas_share_a_batch(gibbs, frames, start_server):
    servers = start_server(), start_server()
    addresses = ",".join(server.address for server in servers)
    gibbs(f"label in --classes 3 -o out/ --overlay looks/ --format tif --server {addresses}")
    shares = [server.jobs("label", "OK") for server in servers]
    assert sum(shares) == 11 and min(shares) >= 1
    assert np.mean(read("out/f9.tif") == stripes()) > 0.98 and len(results("looks")) == 11


def test_jobs_on_two_images(gibbs, frames):
    gibbs("flow in -o flows/ --effort fast")
    assert results("flows") == sorted(f"f{index}.flo" for index in range(1, 11))
    gibbs("flow in/f9.png in/f10.png -o alone.flo --effort fast")
    assert pathlib.Path("alone.flo").read_bytes() == pathlib.Path("flows/f9.flo").read_bytes()
    for step in 1, 2:
        Image.fromarray(np.roll(read("in/f1.png"), step, 1)).save(f"moved{step}.png")
    gibbs("register in/f1.png moved1.png moved2.png --model translation -o aligned/")
    assert results("aligned") == ["moved1.png", "moved2.png"]
    assert np.abs(read("aligned/moved2.png") - read("in/f1.png").astype(int))[5:-5, 5:-5].max() < 4
    os.mkdir("other")
    os.link("in/f3.png", "other/f1.png")
    gibbs("stereo in/f1.png in/f2.png other/f1.png in/f4.png --disparities 0:3 -o depths/")
    assert results("depths") == ["in/f1.pfm", "other/f1.pfm"]


def test_a_folder_may_hold_one_jobs_frames(gibbs, frames):
    assert len(gibbs("superres in --effort fast -o large.png")["frames"]) == 11


def test_refusals_come_before_any_work(gibbs, frames):
    os.link("in/f1.png", "in/f1.jpg")
    os.mkdir("out")
    for command, expected in [
        ("denoise in/f2.png in/f3.png -o in", "will not write over the input"),
        ("denoise in -o out", "f1.png is named for two outputs"),
        ("denoise in/f2.png in/f3.png -o clean.png", "give -o FOLDER/"),
        ("denoise in/f2.png -o out --trace t.csv", "every output is a folder"),
        ("denoise in/f2.png -o out --format gif", "end it in .png"),
        ("stereo in/f2.png in/f3.png in/f4.png -o out", "in pairs"),
    ]:
        assert expected in gibbs.error(command)
    assert results("out") == []


def test_ctrl_c_keeps_no_unfinished_result(gibbs, frames, server):
    endless = "--lambda 1e9 --tolerance 1e-6 --max-iterations 2000000000"
    batch = subprocess.Popen([BIN / "gibbs", *f"denoise in -o out/ {endless}".split(),
                              "--server", server.address], stderr=subprocess.PIPE)
    wait_until(lambda: server.metric("gibbs_queue_depth") > 0)
    batch.send_signal(signal.SIGINT)
    assert b"run the same command" in batch.communicate(timeout=60)[1] and batch.returncode == 130
    assert results("out") == []
    server.wait_idle()


def test_two_folders_of_stereo_views(gibbs):
    random = np.random.default_rng(0)
    for folder in "left", "right", "other", "scene1", "scene2":
        os.mkdir(folder)
    for shift in 2, 4:
        scene = random.integers(0, 255, (40, 70), np.uint8)
        for name in f"left/{shift}.png", f"scene{shift // 2}/left.png":
            Image.fromarray(scene[:, :60]).save(name)
        for name in f"right/{shift}.tif", f"other/r{shift}.png", f"scene{shift // 2}/right.png":
            Image.fromarray(scene[:, shift:60 + shift]).save(name)
    for inputs, pattern in [("left right", "2 4"), ("left other", "2 4"),
                            ("scene1 scene2", "scene1/left scene2/left")]:
        assert gibbs(f"stereo {inputs} --disparities 0:7 --format npy -o out/")["failed"] == []
        found = [np.median(np.load(f"out/{name}.npy")) for name in pattern.split()]
        assert found == pytest.approx([2, 4], abs=0.2)
    os.rename("right/4.tif", "right/5.tif")
    assert "left/4.png has no right view" in gibbs.error("stereo left right -o more/")
    os.remove("other/r4.png")
    assert "has 2 left views, but other has 1" in gibbs.error("stereo left other -o more/")


def test_a_full_disk_stops_a_batch(gibbs):
    if subprocess.run(["unshare", "--mount", "--map-root-user", "true"]).returncode != 0:
        pytest.skip("this system allows no private mount for a small disk")
    os.mkdir("many")
    os.mkdir("disk")
    for index in range(12):
        np.save(f"many/{index}.npy", np.ones((100, 100), "f4"))
    done = subprocess.run(
        ["unshare", "--mount", "--map-root-user", "sh", "-c", "mount -t tmpfs -o size=100k none "
         "disk && gibbs denoise many -o disk/ --parallel 1 --json"],
        capture_output=True, text=True)
    summary = json.loads(done.stdout)
    assert done.returncode == 1 and summary["done"] == 2 and summary["failed"] == []
    assert summary["error"]["code"] == "RESOURCE_EXHAUSTED" and "No space left" in done.stderr
