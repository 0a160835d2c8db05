"""--report in a real browser, `compare`, and help."""
import csv
import os
import pathlib
import subprocess

import numpy as np
import pytest
from PIL import Image

from browser import Browser
from conftest import BIN
from scenes import noisy, stripes


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(autouse=True)
def picture(gibbs):
    Image.fromarray(noisy(stripes((200, 400)))).save("in.png")


def test_the_slider_moves_between_input_and_result(gibbs, browser):
    gibbs("denoise in.png --prior tv --lambda 30 --l-curve 5 --report page.html")
    browser.open("page.html")
    box, = browser.each(".slider input", "getBoundingClientRect().toJSON()")
    x, y = int(box["x"] + 0.4 * box["width"]), int(box["y"] + 0.5 * box["height"])
    roughness = []
    for share in 0.9, 0.1:
        browser.click(box["x"] + share * box["width"], y)
        roughness.append(browser.screenshot()[y - 20:y + 20, x:x + 40].std())
    assert roughness[0] > 8 > 3 > roughness[1]
    assert browser.each("h2", "textContent")[:2] == ["Energy", "L-curve"]
    assert max(browser.each("polyline.dashed", "points.length")) > 0


@pytest.mark.parametrize("job, legend", [
    ("label in.png --classes 3", "3: "), ("stereo in.png moved.png", "disparity"),
    ("flow in.png moved.png", "direction"), ("mrf --unary u.npy --pairwise v.npy", "0: "),
    ("grabcut in.png --box 9,9,200,150", None), ("superres in.png", None),
    ("register in.png moved.png", None),
    ("reconstruct small.npy --modality ct --allow-misfit", None),
    ("denoise u.npy --volume", None)])
def test_every_kind_of_result_is_shown(gibbs, browser, job, legend):
    Image.fromarray(np.roll(noisy(stripes((200, 400))), -3, 1)).save("moved.png")
    np.save("small.npy", stripes((32, 20)))
    np.save("u.npy", np.random.default_rng(0).random((20, 30, 3)))
    np.save("v.npy", 0.2 - 0.2 * np.eye(3))
    gibbs(f"{job} --report page.html")
    browser.open("page.html")
    assert browser.each("img", "alt")[:2] == ["before", "after"]
    assert legend is None or legend in browser.each(".slider .legend", "textContent")[0]


@pytest.mark.parametrize("name", [
    "<img src=x onerror=alert(1)>&amp;{spec}.png", "-it's $(touch hacked) \"q\" `x`.png",
    os.fsdecode(b"two\nlines\xff.png"), "sigma=Ünï.png"])
def test_hostile_names_stay_text_and_the_spec_repeats_the_run(gibbs, browser, name):
    os.rename("in.png", name)
    subprocess.run([BIN / "gibbs", "deblur", "--gaussian=1", "--prior=tv", f"--output={name}.npy",
                    "--report=page.html", "--", name], check=True, capture_output=True)
    browser.open("page.html")
    shown = name if name.isprintable() else "two\\nlines\\xff.png"
    assert browser.each("h1, title", "textContent") == [f"deblur: {shown}"] * 2
    assert len(browser.each("img, script", "tagName")) == 3
    os.rename(f"{name}.npy", "first.npy")
    spec, command = browser.each("pre", "textContent")
    pathlib.Path("job.txtpb").write_text(spec)
    subprocess.run(["bash", "-c", command], check=True, capture_output=True)
    assert np.array_equal(np.load(f"{name}.npy"), np.load("first.npy"))
    assert not os.path.exists("hacked")


def test_each_stage_has_a_plot_and_a_large_result_a_part_at_full_size(gibbs, browser):
    Image.fromarray(noisy(stripes((800, 1500)))).save("large.png")
    gibbs("denoise large.png --prior tv --l-curve 3 --effort fast --report page.html --trace t.csv")
    browser.open("page.html")
    stages = {row["stage_index"] for row in csv.DictReader(open("t.csv"))}
    assert len(browser.each(".stages svg", "tagName")) == len(stages) > 3
    assert browser.each(".detail .after", "naturalWidth") == [960]
    assert browser.each(".detail .after", "clientWidth") == [960]


def test_compare_solves_one_energy_with_each_solver(gibbs, browser):
    summaries = gibbs("compare denoise in.png --solvers admm,primal-dual,fista --tolerance 1e-4 "
                      "--report page.html --trace t.csv -o best.npy")
    energies = [summary["energy"] for summary in summaries.values()]
    assert max(energies) < 1.01 * min(energies)
    assert {row["solver"] for row in csv.DictReader(open("t.csv"))} == set(summaries)
    browser.open("page.html")
    assert browser.each(".chart li", "textContent") == ["admm", "primal-dual", "fista"] * 2
    pathlib.Path("job.txtpb").write_text(browser.each("#spec", "textContent")[0])
    assert gibbs("run --spec job.txtpb in.png -o again.npy")["energy"] == min(energies)
    assert np.array_equal(np.load("best.npy"), np.load("again.npy"))


def test_compare_takes_all_solvers_that_fit(gibbs):
    Image.fromarray(noisy(stripes())).save("in.png")
    summaries = gibbs("compare label in.png --classes 3")
    assert {"trws", "expansion", "icm"} < set(summaries) and "maxflow" not in summaries
    lowest = min(each["energy"] for each in summaries.values())
    assert lowest >= summaries["trws"]["lower_bound"] - 1e-3
    assert gibbs.run("compare label in.png --classes 3 --solvers icm").stdout.split()[6] == "icm"
    assert "not one of auto, trws" in gibbs.error("compare label in.png --classes 3 --solvers icn")
    assert "no choice of solver" in gibbs.error("compare register in.png in.png")


def test_mistakes_are_answered_with_the_nearest_name(gibbs):
    assert "--sigam is not an option of denoise; did you mean --sigma?" in gibbs.error(
        "denoise in.png --sigam 3 -o out.png")
    assert "which takes --help, --sigma, " in gibbs.error("denoise in.png --xylophone -o out.png")
    assert "denoize is not a command of gibbs; did you mean denoise?" in gibbs.error(
        "denoize in.png -o out.png")
