"""deblur with kernels from files and shapes."""
import numpy as np
from PIL import Image

from scenes import noisy, read


def test_a_kernel_as_text_picture_or_shape(gibbs, server):
    patches = np.random.default_rng(0).integers(40, 200, (5, 7))
    scene = np.kron(patches, np.ones((12, 13)))
    blurred = np.lib.stride_tricks.sliding_window_view(scene, 9, axis=1).mean(-1)
    Image.fromarray(noisy(blurred, step=1, sigma=1)).save("in.png")
    np.savetxt("kernel.csv", np.full((1, 9), 0.25), delimiter=",")
    Image.new("RGB", (9, 1), "white").save("kernel.png")
    gibbs(f"deblur in.png --kernel kernel.csv -o text.png --server {server.address}")
    sharp = scene[:, 4:-4]
    assert np.std(read("text.png") - sharp) < np.std(blurred - sharp) / 2
    for blur in "--kernel kernel.png", "--motion 9,0":
        gibbs(f"deblur in.png {blur} -o other.png")
        assert np.abs(read("other.png") - read("text.png").astype(int)).max() <= 1
    for blur in "--gaussian 2", "--disc 3":
        gibbs(f"deblur in.png {blur} -o other.png")
        assert not np.array_equal(read("other.png"), read("in.png"))
    assert "takes splitting" in gibbs.error("deblur in.png --disc 3 --solver shrinkage -o out.png")
    assert "at most one of" in gibbs.error("deblur in.png --disc 3 --gaussian 1 -o out.png")
