"""GrabCut against OpenCV, and the accuracy of labeling."""
import cv2
import numpy as np

from harness import Bench, heading, speed_row, timed, verdict


def grabcut(bench: Bench) -> None:
    heading("GrabCut from the box, against cv::grabCut with 5 iterations")
    rows = []
    for box_file in sorted(bench.data.glob("segmentation/*_box.txt")):
        name = box_file.name.removesuffix("_box.txt")
        x0, y0, x1, y1 = map(int, box_file.read_text().split())
        truth = bench.picture(f"segmentation/{name}_gt.png", cv2.IMREAD_GRAYSCALE)[y0:y1, x0:x1]
        image = bench.picture(f"segmentation/{name}.*")
        run = bench.gibbs("grabcut", next(bench.data.glob(f"segmentation/{name}.*")),
                          "--box", f"{x0},{y0},{x1},{y1}", repeats=3)
        cv2.setRNGSeed(0)
        (theirs, _, _), seconds = timed(lambda: cv2.grabCut(
            image, None, (x0, y0, x1 - x0, y1 - y0), None, None, 5, cv2.GC_INIT_WITH_RECT))
        errors = [100 * np.mean((mask[y0:y1, x0:x1] != truth)[truth != 128])
                  for mask in (np.load("out.npy"), 255 * (theirs & 1))]
        rows.append((run.solve_seconds, run.command_seconds, seconds, *errors))
        speed_row(name, run.solve_seconds, run.command_seconds, seconds,
                  f"error {errors[0]:.1f}%, peer's {errors[1]:.1f}%")
    ours, command, peer, error, peer_error = np.mean(rows, axis=0)
    ratio = speed_row("mean", ours, command, peer, f"error {error:.1f}%, peer's {peer_error:.1f}%")
    verdict("speed", ratio, least=10)
    verdict("share of the peer's error", error / peer_error, most=0.7)


def accuracy(bench: Bench, name: str, truth: np.ndarray, target: float, *arguments: object) -> None:
    """Scores the pixels where `truth` is not 0."""
    run = bench.gibbs("label", *arguments, repeats=3)
    print(f"  {name}: {1000 * run.solve_seconds:.0f} ms (command {1000 * run.command_seconds:.0f}"
          f" ms), weight {run.summary['weight']:.2f}")
    verdict("accuracy in %", 100 * np.mean((np.load("out.npy") == truth)[truth > 0]), least=target)


def labeling(bench: Bench) -> None:
    heading("Labeling with default settings")
    scan, truth = (bench.picture(f"labeling/mri/{name}_stack.png", cv2.IMREAD_GRAYSCALE)
                   .reshape(91, 109, 91) for name in ("t1", "labels"))
    np.save("scan.npy", scan)
    np.save("roi.npy", truth > 0)
    accuracy(bench, "brain volume", truth, 91.5,
             "scan.npy", "--volume", "--mask", "roi.npy", "--classes", 3)

    truth = bench.picture("labeling/sar/sf_airsar_labels.png", cv2.IMREAD_GRAYSCALE)
    on_row, on_column = np.indices(truth.shape) % 16 == 0
    for name, known in ("crossings", on_row & on_column), ("whole lines", on_row | on_column):
        np.save("train.npy", truth * known)
        accuracy(bench, f"AIRSAR, trained on {name}", truth * ~known, 95,
                 bench.data / "labeling/sar/sf_airsar_pauli.png", "--train", "train.npy")
