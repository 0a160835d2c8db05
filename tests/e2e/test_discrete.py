"""mrf, label and grabcut from the command line."""
import itertools
import os
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from scenes import noisy, read, stripes

SOLVERS = "auto trws maxflow expansion swap bp sum-product icm annealing qpbo".split()
STEPS = {2: [(0, 1), (1, 0)], 4: [(0, 1), (1, 0), (1, 1), (1, -1)],
         3: [(0, 0, 1), (0, 1, 0), (1, 0, 0)]}


def softmax(scores, axis):
    return np.exp(scores) / np.exp(scores).sum(axis, keepdims=True)


def grid_edges(weights):
    shape = weights.shape[:-1]
    for here in np.ndindex(shape):
        for step, weight in zip(STEPS[weights.shape[-1]], weights[here]):
            there = np.add(here, step)
            if (0 <= there).all() and (there < shape).all():
                yield np.ravel_multi_index(here, shape), np.ravel_multi_index(there, shape), weight


@pytest.mark.parametrize("shape, directions", [((2, 4), 2), ((2, 4), 4), ((2, 2, 2), 3)])
def test_grids_and_their_edge_lists_reach_the_minimum(gibbs, shape, directions):
    random = np.random.default_rng(directions)
    unary = random.integers(0, 30, (*shape, 3)) + 2**40
    weights = random.integers(0, 4, (*shape, directions))
    matrix = np.array([[0, 2, 5], [3, 0, 2], [4, 1, 0]])
    first, second, weight = np.array(list(grid_edges(weights))).T
    labelings = np.array(list(itertools.product(range(3), repeat=8)))
    energies = (unary.reshape(8, 3)[range(8), labelings].sum(1)
                + matrix[labelings[:, first], labelings[:, second]] @ weight)
    np.save("u.npy", unary)
    np.save("w.npy", weights)
    np.save("nodes.npy", unary.reshape(8, 3))
    np.savetxt("v.txt", matrix, delimiter=",")
    np.savetxt("edges.txt", np.stack([first, second], 1))
    np.savetxt("weights.txt", weight)
    for inputs in ["u.npy --weights w.npy", "nodes.npy --edges edges.txt --weights weights.txt"]:
        summary = gibbs(f"mrf --unary {inputs} --pairwise v.txt -o x.npy --confidence p.npy")
        found = np.ravel_multi_index(np.load("x.npy").ravel(), [3] * 8)
        assert summary["lower_bound"] <= summary["energy"] == energies[found] == energies.min()
        assert np.load("p.npy").shape == np.load("x.npy").shape
        assert gibbs(f"mrf --unary {inputs} --pairwise v.txt --solver icm --initial x.npy")[
            "energy"] == energies.min()


@pytest.fixture
def disc(gibbs):
    rows, columns = np.indices((60, 80))
    inside = np.hypot(rows - 30, columns - 40) < 18
    Image.fromarray(noisy(1 + inside, step=80, channels=3)).save("disc.png")
    return inside


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_serves_every_job(gibbs, disc, server, solver):
    grey = read("disc.png").mean(2)
    np.save("u.npy", np.abs(grey[..., None] - [80, 160]))
    np.save("v.npy", 20 - 20 * np.eye(2))
    for job, object_label in [("mrf --unary u.npy --pairwise v.npy", 1),
                              ("label disc.png --classes 2", 2),
                              ("grabcut disc.png --box 15,5,65,55", 255)]:
        summary = gibbs(f"{job} --solver {solver} --server {server.address} -o out.png")
        assert summary["solvers"] == ["maxflow" if solver == "auto" else solver]
        assert np.mean((read("out.png") == object_label) == disc) > 0.99


@pytest.mark.parametrize("shape", [(20000, 1), (1, 20000)])
def test_a_chain_is_solved_exactly_in_little_memory(gibbs, shape):
    random = np.random.default_rng(0)
    costs, weights = random.integers(0, 20, (20000, 3)), random.integers(0, 9, (20000, 2))
    np.save("costs.npy", costs.reshape(*shape, 3))
    np.save("weights.npy", weights.reshape(*shape, 2))
    summary = gibbs("mrf --unary costs.npy --weights weights.npy --pairwise potts -o out.npy")
    along = weights[:-1, int(shape[0] > 1)]
    least = costs[0]
    for own, weight in zip(costs[1:], along):
        least = own + np.minimum(least, least.min() + weight)
    labels = np.load("out.npy")
    assert labels.shape == shape and summary["neighbors"] == 4
    paid = costs[range(20000), labels.ravel()].sum() + along @ (np.diff(labels.ravel()) != 0)
    assert summary["energy"] == paid == least.min()
    assert summary["reserved_bytes"] < 40e6


def test_more_than_255_labels_take_sixteen_bits(gibbs):
    wanted = np.array([[0, 299], [256, 7]])
    np.save("u.npy", 9.0 * (np.arange(300) != wanted[..., None]))
    np.save("v.npy", 0.1 - 0.1 * np.eye(300, dtype=np.float32))
    assert gibbs("mrf --unary u.npy --pairwise v.npy -o x.png")["matrix_shape"] == "potts"
    assert np.array_equal(read("x.png"), wanted)


@pytest.mark.parametrize("likelihood", ["gaussian", "sar", "fusion", "crf", "student", "ensemble"])
def test_a_trained_model_labels_another_image(gibbs, likelihood):
    truth = stripes()
    training = Image.fromarray(np.where(np.indices(truth.shape)[0] % 6 == 0, 10 * truth, 0))
    training.putpalette(bytes(range(255, -1, -1)) * 3)
    training.save("train.png")
    for name, labels, seed in ("a", truth, 1), ("b", truth, 2), ("c", truth[::-1], 3):
        Image.fromarray(noisy(labels, seed=seed)).save(name + ".png")
    summary = gibbs(f"label a.png b.png --train train.png --likelihood {likelihood} -o x.png "
                    "--save-model model.json --overlay look.png --confidence p.npy")
    assert summary["class_labels"] == [10, 20, 30]
    assert summary["class_sizes"] == [np.sum(read("x.png") == k) for k in (10, 20, 30)]
    assert read("look.png").shape == (60, 80, 3)
    right = read("x.png") == 10 * truth
    assert right.all() or np.load("p.npy")[right].mean() > np.load("p.npy")[~right].mean()
    assert gibbs("label c.png c.png --model model.json -o y.png")["weight"] == summary["weight"]
    assert np.mean(read("y.png") == 10 * truth[::-1]) > 0.95


@pytest.mark.parametrize("likelihood", ["gaussian", "sar", "fusion", "crf"])
def test_a_model_saved_by_the_first_release_gives_its_labels(gibbs, likelihood):
    folder = pathlib.Path(__file__).parent / "released_models"
    gibbs(f"label {folder}/scene.png --model {folder}/{likelihood}.json -o x.png")
    assert np.array_equal(read("x.png"), read(f"{folder}/{likelihood}.png"))


def test_a_mask_with_many_classes_queues_again_for_their_memory(gibbs, start_server):
    truth = stripes((300, 400), 40)
    np.save("in.npy", noisy(truth, step=6, sigma=1))
    np.save("train.npy", truth)
    command = "label in.npy --train train.npy --weight 1 -o x.npy"
    reserved = int(gibbs(command)["reserved_bytes"])
    assert np.mean(np.load("x.npy") == truth) > 0.99
    server = start_server(f"--memory_budget_bytes={reserved - 9}")
    assert "memory_budget_bytes" in gibbs.error(f"{command} --server {server.address}")
    server.wait_idle()


def test_a_volume_as_an_array_or_as_slices(gibbs):
    truth = stripes((6, 30, 40))
    volume = noisy(truth, sigma=25)
    np.save("volume.npy", volume)
    np.save("roi.npy", np.indices(truth.shape)[2] > 3)
    for z, pixels in enumerate(volume):
        Image.fromarray(pixels).save(f"{z}.png")
    gibbs("label volume.npy --volume --classes 3 --mask roi.npy -o x.npy")
    gibbs("label 0.png 1.png 2.png 3.png 4.png 5.png --volume --classes 3 --mask roi.npy -o y.npy")
    assert np.array_equal(np.load("x.npy"), np.load("y.npy"))
    assert np.mean(np.load("x.npy") == truth * np.load("roi.npy")) > 0.96
    assert "use NPY" in gibbs.error("label volume.npy --volume --classes 3 -o x.png")


def test_label_options_reach_the_engine(gibbs):
    truth = np.tile(np.repeat([1, 2, 3, 1], 10), (30, 1))
    pixels = noisy(truth, sigma=5)
    pixels[0, 0] = 0
    np.save("in.npy", pixels)
    pathlib.Path("apart.csv").write_text("0,1,inf\r\n1,0,1\r\ninf,1,0\r\n")
    summary = gibbs("label in.npy --classes 3 --adjacency apart.csv --no-data 0 --l-curve 5 "
                    "--proportions 2,1,1 --neighbors 8 -o x.npy")
    labels = np.load("x.npy").astype(int)
    assert labels[0, 0] == 0 and np.abs(np.diff(labels[1:])).max() == 1
    assert summary["weight"] in [point["weight"] for point in summary["l_curve"]]
    assert [entry["proportion"] for entry in summary["model"]["classes"]] == [0.5, 0.25, 0.25]

    pathlib.Path("given.txt").write_text("""likelihood: LIKELIHOOD_FUSION
        classes { potentials { values: [60, 120] costs: [0, 1] } }
        classes { label: 7 potentials { values: [60, 120] costs: [1, 0] } }""")
    gibbs("label in.npy --model given.txt -o x.npy")
    assert np.mean(np.load("x.npy") == np.where(truth > 1, 7, 1)) > 0.99


def test_grabcut_cuts_out_and_refines(gibbs, disc):
    summary = gibbs("grabcut disc.png --box 15,5,65,55 -o mask.png --cutout object.png")
    assert np.array_equal(read("object.png"), np.dstack([read("disc.png"), read("mask.png")]))
    assert summary["object_pixels"] == np.sum(read("mask.png") == 255)
    strokes = np.zeros(disc.shape, np.uint8)
    strokes[28:32, 38:42] = 1
    Image.fromarray(strokes).save("strokes.png")
    gibbs("grabcut disc.png --previous mask.png --scribbles strokes.png -o refined.png")
    assert np.array_equal(read("refined.png"), np.where(strokes, 0, read("mask.png")))
    assert "is 255, not a whole number from 0 to 2" in gibbs.error(
        "grabcut disc.png --scribbles mask.png -o x.png")


def test_likelihood_and_prior_options_change_the_model(gibbs):
    np.save("in.npy", noisy(np.tile(np.repeat([1, 1, 1, 2], 10), (30, 1)), sigma=20))

    def label(options):
        return gibbs("label in.npy --classes 2 " + options)

    def variances(options):
        return {entry["components"][0]["covariance"][0]
                for entry in label(options)["model"]["classes"]}

    assert label("--likelihood sar --looks 7")["model"]["looks"] == 7
    learnt = label("--learn-proportions")["model"]["classes"]
    assert learnt[0]["proportion"] == pytest.approx(0.75, abs=0.02)
    assert len(variances("--covariance shared")) == 1
    assert len(variances("--covariance separate")) == 2
    assert label("--prior none")["prior_energy"] == 0
    assert label("")["likelihood"] == "student"
    assert label("--prior contrast --weight 2")["energy"] < label("--weight 2")["energy"]


def test_annealing_and_icm_options_change_the_result(gibbs):
    np.save("u.npy", np.random.default_rng(0).integers(0, 12, (30, 30, 4)))
    np.save("v.npy", 6 - 6 * np.eye(4))

    def labels(options):
        gibbs(f"mrf --unary u.npy --pairwise v.npy -o x.npy --solver {options}")
        return np.load("x.npy").tobytes()

    runs = ["icm", "icm --change-rate 1"] + [
        "annealing --max-iterations 20 " + options for options in
        ["", "--seed 1", "--cooling linear", "--start-temperature 3", "--end-temperature 2"]]
    assert len(set(map(labels, runs))) == len(runs)
    assert labels(runs[3]) == labels(runs[3])


def test_named_matrices_tables_and_label_costs_reach_the_minimum(gibbs):
    random = np.random.default_rng(1)
    unary = random.integers(0, 30, (2, 3, 3))
    np.save("u.npy", unary)
    first, second, direction = np.array(list(grid_edges(np.tile([0, 1], (2, 3, 1))))).T
    x = np.array(list(itertools.product(range(3), repeat=6)))
    a, b = x[:, first], x[:, second]
    each_direction, each_edge = (random.integers(0, 9, (count, 3, 3)) for count in (2, 12))
    np.save("directions.npy", each_direction)
    np.save("edges.npy", each_edge)
    used = (x[..., None] == np.arange(3)).any(1)
    for options, prior in {
        "potts --weights 7": 7 * (a != b).sum(1),
        "potts --weights -7": -7 * (a != b).sum(1),
        "linear --weights 4": 4 * abs(a - b).sum(1),
        "quadratic --truncation 3 --weights 5": 5 * np.minimum((a - b) ** 2, 3).sum(1),
        "directions.npy": each_direction[direction, a, b].sum(1),
        "edges.npy --weights 2": 2 * each_edge[2 * first + direction, a, b].sum(1),
        "potts --label-costs 0,40,9": (a != b).sum(1) + used @ [0, 40, 9],
    }.items():
        summary = gibbs(f"mrf --unary u.npy --pairwise {options} -o x.npy")
        energies = unary.reshape(6, 3)[range(6), x].sum(1) + prior
        found = np.ravel_multi_index(np.load("x.npy").ravel(), [3] * 6)
        assert summary["energy"] == energies[found] == energies.min(), options
    gibbs("mrf --unary u.npy --pairwise potts --weights 0 --temperature 9 --marginals m.npy")
    assert np.allclose(np.load("m.npy"), softmax(-unary / 9, 2), atol=1e-5)
    assert "truncation" in gibbs.error("mrf --unary u.npy --pairwise potts --truncation 2 -o x.npy")


@pytest.mark.parametrize("neighbors", [6, 18, 26])
def test_a_voxel_has_so_many_neighbours(gibbs, neighbors):
    centre = np.pad(np.ones((1, 1, 1), bool), 1)
    np.save("u.npy", 99 * np.stack([centre, ~centre], -1))
    summary = gibbs(f"mrf --unary u.npy --pairwise potts --neighbors {neighbors}")
    assert summary["energy"] == summary["lower_bound"] == summary["neighbors"] == neighbors


def example(name, *arguments):
    client = pathlib.Path(__file__).parents[2] / "client"
    path = f"{os.environ['GIBBS_BIN']}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([sys.executable, "-B", client / "examples" / name, *arguments, "out.npy"],
                   env={**os.environ, "PYTHONPATH": str(client / "python"), "PATH": path},
                   check=True)
    return np.load("out.npy")


def test_the_photomontage_example_takes_each_object_whole(gibbs):
    random = np.random.default_rng(0)
    wanted = random.uniform(0, 99, (40, 60, 3))
    pictures, strokes = np.stack([wanted] * 3), np.zeros((40, 60), int)
    for k in range(3):
        place = np.s_[8:30, 20 * k + 4:20 * k + 16]
        pictures[k][place] = wanted[place] = 150 + 40 * k
        strokes[20, 20 * k + 8:20 * k + 12] = k + 1
    np.save("pictures.npy", pictures)
    np.save("strokes.npy", strokes)
    assert np.array_equal(example("photomontage.py", "pictures.npy", "strokes.npy"), wanted)


def test_the_phase_example_unwraps_a_noisy_hill(gibbs):
    y, x = np.mgrid[-2:2:48j, -2:2:64j]
    phase = 25 * np.exp(-x * x - y * y) + np.random.default_rng(0).normal(0, 0.5, x.shape)
    np.save("wrapped.npy", np.angle(np.exp(1j * phase)))
    assert np.ptp(example("unwrap_phase.py", "wrapped.npy", "7") - phase) < 1e-9


def test_probabilities_in_any_layout_are_regularised_and_validated(gibbs):
    truth = stripes()
    logits = 1.5 * np.eye(3)[truth - 1] + np.random.default_rng(0).normal(size=(*truth.shape, 3))
    np.save("in.npy", noisy(truth))
    np.save("truth.npy", truth)
    for scores in logits, softmax(logits, 2), np.moveaxis(logits, 2, 0):
        np.save("scores.npy", scores)
        summary = gibbs("label in.npy --probabilities scores.npy --validate truth.npy -o x.npy "
                        "--marginals m.npy")
        assert summary["logits"] == (scores.min() < 0)
        assert summary["accuracy"] == np.mean(np.load("x.npy") == truth) > 0.98
        assert np.allclose(np.load("m.npy").sum(2), 1, atol=1e-5)
    summary = gibbs("label in.npy --probabilities scores.npy --validate truth.npy --prior none")
    table = np.histogram2d(truth.ravel() - 1, logits.argmax(2).ravel(), 3)[0]
    chance = table.sum(0) @ table.sum(1) / truth.size ** 2
    assert [list(map(int, row["counts"])) for row in summary["confusion"]] == table.tolist()
    assert summary["kappa"] == pytest.approx((summary["accuracy"] - chance) / (1 - chance))
    assert summary["producer_accuracies"] == pytest.approx(table.diagonal() / table.sum(1))
    assert summary["user_accuracies"] == pytest.approx(table.diagonal() / table.sum(0))
    np.save("scores.npy", logits[1:])
    assert "probabilities" in gibbs.error("label in.npy --probabilities scores.npy -o x.npy")


def test_a_volumes_probabilities_may_have_the_classes_first(gibbs):
    truth = stripes((5, 12, 30))
    np.save("in.npy", noisy(truth))
    np.save("scores.npy", np.float32([truth == k for k in (1, 2, 3)]))
    gibbs("label in.npy --volume --probabilities scores.npy --neighbors 26 -o x.npy")
    assert np.array_equal(np.load("x.npy"), truth)


def test_every_form_of_speckle_gives_the_same_classes(gibbs):
    truth, random = stripes(), np.random.default_rng(0)
    field = 4.0 ** truth * (random.normal(size=truth.shape) + 1j * random.normal(size=truth.shape))
    for form, values in {"amplitude": abs(field), "intensity": abs(field) ** 2, "complex": field,
                         "decibels": 20 * np.log10(abs(field))}.items():
        np.save("in.npy", values)
        model = gibbs(f"label in.npy --classes 3 --speckle-form {form} -o x.npy")["model"]
        assert np.mean(np.load("x.npy") == truth) > 0.95
        assert [entry["intensities"][0] for entry in model["classes"]] == pytest.approx(
            [32, 512, 8192], rel=0.25)


def test_the_gain_is_an_output(gibbs):
    y, x = np.indices((90, 120))
    truth, gain = 1 + (x // 10 + y // 10) % 3, np.exp(0.25 * np.linspace(-1, 1, 120))
    np.save("in.npy", gain * noisy(truth, sigma=5))
    assert gibbs("label in.npy --classes 3 -o x.npy --gain g.npy")["gain_degree"] == 2
    assert np.allclose(np.load("g.npy"), gain, rtol=0.03)
    gibbs("label in.npy --classes 3 --gain-degree 0 --gain g.npy")
    assert (np.load("g.npy") == 1).all()


@pytest.mark.parametrize("source", ["--train train.npy", "--train train.npy --likelihood gaussian"])
def test_a_model_of_200_bands_and_16_classes_can_be_saved(gibbs, source):
    random = np.random.default_rng(0)
    truth = np.kron(1 + np.arange(16).reshape(4, 4), np.ones((10, 10), int))
    np.save("in.npy", np.float32(random.normal(size=(17, 200))[truth]
                                 + 0.3 * random.normal(size=(40, 40, 200))))
    np.save("train.npy", truth * (np.indices(truth.shape)[0] % 3 == 0))
    gibbs(f"label in.npy {source} --save-model model.json -o x.npy")
    gibbs("label in.npy --model model.json -o y.npy")
    assert np.array_equal(np.load("x.npy"), np.load("y.npy"))
    assert np.mean(np.load("x.npy") == truth) > 0.97


def test_the_matte_is_the_cutouts_alpha(gibbs):
    rows, columns = np.indices((60, 80))
    alpha = np.clip((20 - np.hypot(rows - 30, columns - 40)) / 3, 0, 1)[..., None]
    Image.fromarray(np.uint8(alpha * [220, 40, 40] + (1 - alpha) * [30, 200, 30])).save("in.png")
    gibbs("grabcut in.png --box 16,6,64,54 --matte a.npy --cutout object.png")
    cutout = read("object.png").astype(int)
    assert np.abs(np.load("a.npy") - alpha[..., 0]).max() < 0.25
    assert np.abs(cutout[..., 3] - 255 * np.load("a.npy")).max() <= 0.51
    assert cutout[cutout[..., 3] > 64, 1].max() < 90


def test_grabcut_from_strokes_alone(gibbs, disc):
    strokes = np.zeros(disc.shape, np.uint8)
    strokes[30, 36:44] = 2
    strokes[2, 2:10] = 1
    np.save("strokes.npy", strokes)
    gibbs("grabcut disc.png --scribbles strokes.npy -o mask.png")
    assert np.mean((read("mask.png") == 255) == disc) > 0.99
