"""campaign.py BUILD SECONDS: runs the fuzz targets side by side. What they find goes to found/."""
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

TEXTS = ["cam0=[9 0 3; 0 9 2; 0 0 1]\r\ncam1=[9 0 4; 0 9 2; 0 0 1]\nbaseline= 2\nwidth=640",
         "# kernel\n1, 2;\n[3,5\t4e1]\ninf 2", "lab 0123456789abcdef\n", "[::1]:80"]


def write_seeds(corpus: Path) -> None:
    samples = np.random.default_rng(0).integers(0, 255, (9, 11, 3), np.uint8)
    picture = Image.fromarray(samples)
    exif = Image.Exif()
    exif[0x0112] = 6
    for mode in "1", "L", "LA", "P", "RGBA":
        picture.convert(mode).save(corpus / f"codecs/{mode}.png", exif=exif)
    for mode in "L", "RGB", "CMYK":
        picture.convert(mode).save(corpus / f"codecs/{mode}.jpg", exif=exif,
                                   progressive=mode == "L")
    for mode, packing in ("1", "group4"), ("P", "tiff_lzw"), ("RGBA", "raw"), ("YCbCr", "jpeg"):
        picture.convert(mode).save(corpus / f"codecs/{mode}.tif", compression=packing, exif=exif)
    tifffile.imwrite(corpus / "codecs/tiled.tif", samples.astype(">f4").T, tile=(16, 16),
                     photometric="rgb", planarconfig="separate", compression="zlib",
                     extratags=[(33922, "d", 6, [1.0] * 6), (42113, "s", 0, "nan")])
    tifffile.imwrite(corpus / "codecs/pages.tif", samples.reshape(3, 3, 3, 11), imagej=True)
    for mode in "1", "L", "RGB":
        for extension in "bmp", "ppm":
            picture.convert(mode).save(corpus / f"codecs/{mode}.{extension}")
    for lossless in False, True:
        picture.save(corpus / f"codecs/{lossless}.webp", lossless=lossless, exif=exif)
    (corpus / "codecs/text.pgm").write_text("P2 2 1 300 # note\n7 8")
    (corpus / "codecs/one.pfm").write_text("Pf 1 1 -1\nabcd")
    for code in "<f2", ">i4", "<c8":
        np.save(corpus / f"codecs/{code[1:]}.npy", np.asfortranarray(samples[:2, :3].astype(code)))
    for index, text in enumerate(TEXTS):
        (corpus / f"parsers/{index}").write_text(text)


def main() -> None:
    build = Path(sys.argv[1])
    found = Path(__file__).parent / "found"
    found.mkdir(exist_ok=True)
    names = "codecs", "parsers", "stream"
    for name in names:
        (build / "corpus" / name).mkdir(parents=True, exist_ok=True)
    write_seeds(build / "corpus")
    runs = [subprocess.Popen(["setarch", "--addr-no-randomize", build / f"bin/fuzz_{name}",
                              build / "corpus" / name, f"-max_total_time={sys.argv[2]}",
                              "-timeout=20", "-len_control=0", "-max_len=2048",
                              f"-artifact_prefix={found}/{name}-"],
                             stderr=(build / f"fuzz_{name}.log").open("w")) for name in names]
    failed = [name for name, run in zip(names, runs) if run.wait() != 0]
    sys.exit(f"Failed: {', '.join(failed)}; the logs are in {build}" if failed else 0)


if __name__ == "__main__":
    main()
