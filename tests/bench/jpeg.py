"""JPEG decompression, against ffmpeg's spp filter for quality and jpegqs for speed."""
import subprocess

import cv2
import numpy as np

from harness import Bench, heading, median_timed, speed_row, speed_verdict, verdict

QUALITIES = (10, 30, 50, 75, 90, 100)
SPP_STRENGTHS = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20)


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True, stderr=subprocess.DEVNULL)


def compress(clean: np.ndarray, quality: int) -> None:
    cv2.imwrite("clean.pnm", clean)
    shell(f"cjpeg -baseline -quality {quality} clean.pnm > in.jpg")


def gains(bench: Bench, clean: np.ndarray, quality: int) -> list[float]:
    """In dB over djpeg: ours, then spp's at each strength."""
    compress(clean, quality)
    shell("djpeg in.jpg > plain.pnm")
    bench.gibbs("dejpeg", "in.jpg", repeats=1)
    ours = np.rint(np.load("out.npy")).astype(np.uint8)
    results = [cv2.cvtColor(ours, cv2.COLOR_RGB2BGR) if ours.ndim == 3 else ours]
    if quality <= 75:
        pixels = "rgb24" if clean.ndim == 3 else "gray"
        shell("ffmpeg -y -sws_flags accurate_rnd+full_chroma_int+bicubic -i in.jpg " + " ".join(
            f"-vf spp=6:{qp},scale=flags=accurate_rnd+full_chroma_int+bicubic"
            f" -pix_fmt {pixels} spp{qp}.bmp" for qp in SPP_STRENGTHS))
        results += [cv2.imread(f"spp{qp}.bmp", int(clean.ndim == 3)) for qp in SPP_STRENGTHS]
    plain = cv2.PSNR(cv2.imread("plain.pnm", cv2.IMREAD_UNCHANGED), clean)
    return [cv2.PSNR(result, clean) - plain for result in results]


def jpeg(bench: Bench) -> None:
    heading("JPEG: gain over djpeg, against spp at its best strength for each quality")
    margins = []
    worst = []
    for folder in "classic5", "kodak":
        images = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
                  for path in sorted(bench.data.glob(f"photos/{folder}/*.png"))]
        for quality in QUALITIES:
            table = np.array([gains(bench, clean, quality) for clean in images])
            ours, *peers = table.mean(axis=0)
            worst.append(table[:, 0].min())
            margins += [ours - max(peers)] if peers else []
            print(f"  {folder:8} Q {quality:3}   ours {ours:.2f} dB"
                  + (f"   peer {max(peers):.2f} dB" if peers else ""), flush=True)
    verdict("least margin over spp, in dB", min(margins), least=0.15)
    verdict("least gain of any image, in dB", min(worst), least=0)

    compress(bench.picture("photos/kodak/kodim05.png"), 30)
    run = bench.gibbs("dejpeg", "in.jpg")
    _, peer = median_timed(lambda: shell("jpegqs in.jpg smooth.jpg"))
    ratio = speed_row("kodim05, jpegqs", run.solve_seconds, run.command_seconds, peer)
    speed_verdict("speed", ratio, least=2)


SUITES = (jpeg,)
