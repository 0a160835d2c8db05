"""gallery.py OUT.jpg: the README's picture, from scikit-image's public-domain photographs."""
import io
import sys

import gibbs
import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from scipy.signal import convolve2d
from skimage import data

SIDE = 220


def spoil(clean: np.ndarray, sigma: float) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, sigma, clean.shape)
    return np.clip(np.rint(clean + noise), 0, 255).astype(np.uint8)


def with_grain(clean: np.ndarray) -> np.ndarray:
    """Noise that is correlated between neighbours, as a camera's is."""
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 45, clean.shape), (0.7, 0.7, 0))
    return spoil(clean + noise, 0)


def main() -> None:
    noisy = with_grain(data.astronaut()[20:240, 115:335])
    kernel = np.eye(9) / 9
    blurred = spoil(convolve2d(data.camera(), kernel, "same")[70:290, 140:360], 1.5)
    jpeg = io.BytesIO()
    Image.fromarray(data.chelsea()[56:276, 136:356]).save(jpeg, "jpeg", quality=8)
    coffee = np.asarray(Image.fromarray(data.coffee()).resize((SIDE, SIDE), box=(90, 0, 490, 400)))
    tissue = data.immunohistochemistry()[:440:2, :440:2]
    overlay = gibbs.label(tissue, classes=3, outputs=["overlay"]).outputs["overlay"]
    mask = gibbs.grabcut(coffee, box=(40, 5, 182, 172))
    pairs = {"denoise": (noisy, gibbs.denoise(noisy)),
             "deblur, no kernel given": (blurred, gibbs.deblur(blurred)),
             "dejpeg": (np.asarray(Image.open(jpeg)), gibbs.dejpeg(jpeg.getvalue())),
             "label": (tissue, overlay),
             "grabcut": (coffee, np.where(mask[..., None], coffee, 64).astype(np.uint8))}
    sheet = Image.new("RGB", (len(pairs) * (SIDE + 4) - 4, 2 * SIDE + 22), "white")
    for column, (name, pair) in enumerate(pairs.items()):
        ImageDraw.Draw(sheet).text((column * (SIDE + 4) + 2, 3), name, "black")
        for row, picture in enumerate(pair):
            sheet.paste(Image.fromarray(picture).resize((SIDE, SIDE)),
                        (column * (SIDE + 4), 18 + row * (SIDE + 4)))
    sheet.save(sys.argv[1], quality=90, subsampling=0)


if __name__ == "__main__":
    main()
