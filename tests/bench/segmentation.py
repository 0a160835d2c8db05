"""GrabCut against OpenCV, and labeling against a random forest, Otsu's threshold and a mixture."""
from pathlib import Path

import cv2
import nibabel
import numpy as np
from scipy.ndimage import uniform_filter
from skimage.filters import threshold_otsu
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import cohen_kappa_score
from sklearn.mixture import GaussianMixture

from harness import Bench, heading, held_out, speed_row, speed_verdict, timed, verdict


def grey(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def cut_both_ways(bench: Bench, photo: Path,
                  box: list[int]) -> tuple[list[np.ndarray], list[float]]:
    """Our mask and OpenCV's; then the seconds of our solve, our command and its call."""
    x0, y0, x1, y1 = box
    run = bench.gibbs("grabcut", photo, "--box", ",".join(map(str, box)), repeats=1)
    image = cv2.imread(str(photo))
    cv2.setRNGSeed(0)
    (theirs, _, _), seconds = timed(lambda: cv2.grabCut(
        image, None, (x0, y0, x1 - x0, y1 - y0), None, None, 5, cv2.GC_INIT_WITH_RECT))
    return ([np.load("out.npy") > 0, theirs % 2 == 1],
            [run.solve_seconds, run.command_seconds, seconds])


def objects(bench: Bench) -> None:
    heading("GrabCut from a box 5% wider than the object, against cv::grabCut with 5 iterations")
    overlaps, times = [], []
    for path in held_out(bench.data.glob("field/objects/*_truth.png")):
        truth = grey(path)
        places = np.argwhere(truth == 255)[:, ::-1]
        margin = (0.05 * np.ptp(places, axis=0)).astype(int)
        box = [*np.maximum(places.min(0) - margin, 1),
               *np.minimum(places.max(0) + 1 + margin, np.array(truth.shape[::-1]) - 1)]
        photo = next(path.parent.glob(path.name.replace("_truth.png", ".*")))
        masks, seconds = cut_both_ways(bench, photo, [int(side) for side in box])
        inside, outside = truth == 255, truth == 0
        overlaps.append([mask[inside].sum() / (inside.sum() + mask[outside].sum())
                         for mask in masks])
        times.append(seconds)
    (ours, peer), (lost, peer_lost) = np.mean(overlaps, 0), np.less(overlaps, 0.3).sum(0)
    solve, command, theirs = np.mean(times, 0)
    speed_verdict("speed", speed_row("mean", solve, command, theirs), least=20)
    verdict(f"overlap; the peer has {peer:.3f}", ours, least=peer + 0.07)
    verdict(f"objects under 0.3; the peer has {peer_lost}", lost, most=peer_lost / 2)


def grabcut(bench: Bench) -> None:
    heading("GrabCut on its own database, against cv::grabCut with 5 iterations")
    errors, times = [], []
    for path in held_out(bench.data.glob("segmentation/*_box.txt")):
        name = path.name.removesuffix("_box.txt")
        x0, y0, x1, y1 = box = [int(word) for word in path.read_text().split()]
        truth = grey(path.with_name(f"{name}_gt.png"))[y0:y1, x0:x1]
        masks, seconds = cut_both_ways(bench, next(path.parent.glob(f"{name}.*")), box)
        errors.append([100 * np.mean((mask[y0:y1, x0:x1] != (truth > 0))[truth != 128])
                       for mask in masks])
        times.append(seconds)
    (error, peer_error), (solve, command, theirs) = np.mean(errors, 0), np.mean(times, 0)
    note = f"error {error:.1f}%, peer's {peer_error:.1f}%"
    speed_verdict("speed", speed_row("mean", solve, command, theirs, note), least=10)
    verdict("share of the peer's error", error / peer_error, most=0.7)


def percent_right(labels: np.ndarray, truth: np.ndarray) -> float:
    """Of the pixels where `truth` is not 0."""
    return 100 * float(np.mean((labels.squeeze() == truth)[truth > 0]))


def accuracy(bench: Bench, name: str, truth: np.ndarray, target: float, *arguments: object) -> None:
    run = bench.gibbs("label", *arguments, repeats=3)
    print(f"  {name}: {1000 * run.solve_seconds:.0f} ms (command {1000 * run.command_seconds:.0f}"
          f" ms), weight {run.summary['weight']:.2f}")
    verdict("accuracy in %", percent_right(np.load("out.npy"), truth), least=target)


def labeling(bench: Bench) -> None:
    heading("Labeling with default settings")
    scan, truth = (grey(bench.data / f"labeling/mri/{name}_stack.png").reshape(91, 109, 91)
                   for name in ("t1", "labels"))
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in scan.shape), indexing="ij")
    np.save("roi.npy", truth > 0)
    for name, log_gain, target in ("even", 0 * x, 91), ("shaded", x / 5 + 0.15 * z - y * y / 5, 90):
        np.save("scan.npy", (scan * np.exp(log_gain)).astype(np.float32))
        accuracy(bench, f"simulated brain, {name}", truth, target,
                 "scan.npy", "--volume", "--mask", "roi.npy", "--classes", 3)

    truth = grey(bench.data / "labeling/sar/sf_airsar_labels.png")
    on_row, on_column = np.indices(truth.shape) % 16 == 0
    for name, known in ("crossings", on_row & on_column), ("whole lines", on_row | on_column):
        np.save("train.npy", truth * known)
        accuracy(bench, f"AIRSAR, trained on {name}", truth * ~known, 97,
                 bench.data / "labeling/sar/sf_airsar_pauli.png", "--train", "train.npy")


def land(bench: Bench) -> None:
    heading("Land cover, against a forest of 100 trees with a 5 x 5 majority filter")
    # Carolina's truth is four years older than its image.
    for name, most_overconfidence in ("carolina", 15), ("sentinel2", 3):
        stem = bench.data / "field/land" / name
        bands = np.load(f"{stem}_bands.npy")
        train, truth = (grey(Path(f"{stem}_{part}.png")) for part in ("train", "truth"))
        truth[train > 0] = 0
        np.save("mask.npy", bands.any(2))
        run = bench.gibbs("label", f"{stem}_bands.npy", "--train", f"{stem}_train.png",
                          "--mask", "mask.npy", "--confidence", "p.npy", repeats=3)
        forest = RandomForestClassifier(100, random_state=0, n_jobs=2)
        votes, seconds = timed(lambda: forest.fit(bands[train > 0], train[train > 0]).predict(
            bands.reshape(train.size, -1)).reshape(train.shape))
        own = np.eye(1 + train.max())[votes]
        majority = (uniform_filter(own, (5, 5, 1)) + 1e-4 * own).argmax(2)
        ours = percent_right(np.load("out.npy"), truth)
        ratio = speed_row(name, run.solve_seconds, run.command_seconds, seconds)
        speed_verdict("speed", ratio, least=1)
        verdict("accuracy in %", ours, least=percent_right(majority, truth))
        verdict("points between confidence and accuracy",
                abs(100 * np.load("p.npy")[truth > 0].mean() - ours), most=most_overconfidence)


def change(bench: Bench) -> None:
    heading("Change between two radar images, against Otsu's threshold on a 5 x 5 mean")
    for path in sorted(bench.data.glob("field/change/*_truth.png")):
        before, after = (1.0 + grey(path.with_name(path.name.replace("truth", time)))
                         for time in ("before", "after"))
        log_ratio = np.abs(np.log(before / after))
        np.save("ratio.npy", log_ratio)
        bench.gibbs("label", "ratio.npy", "--classes", 2, repeats=1)
        mean = uniform_filter(log_ratio, 5)
        ours, peer = (cohen_kappa_score(grey(path).ravel() > 127, changed.ravel())
                      for changed in (np.load("out.npy") == 2, mean > threshold_otsu(mean)))
        verdict(f"kappa, {path.name.removesuffix('_truth.png')}", ours, least=peer)


def brain(bench: Bench) -> None:
    heading("Real brain scans, against a Gaussian mixture without a prior")
    rows = []
    for path in sorted(bench.data.glob("field/brain/*_t1.nii.gz")):
        mask = path.with_name(path.name.replace("_t1", "_truth"))
        scan, truth = (nibabel.Nifti1Image.from_filename(name).get_fdata().squeeze().T
                       for name in (path, mask))
        bench.gibbs("label", path, "--classes", 3, "--mask", mask, repeats=1)
        values = scan[truth > 0, None]
        mixture = GaussianMixture(3, random_state=0).fit(values[::20])
        ranks = 1 + mixture.means_.ravel().argsort().argsort()
        rows.append([percent_right(np.load("out.npy"), truth),
                     percent_right(ranks[mixture.predict(values)], truth[truth > 0])])
    ours, peer = np.mean(rows, 0)
    verdict("accuracy in %", ours, least=peer)


SUITES = (objects, grabcut, labeling, land, change, brain)
