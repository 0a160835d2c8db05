"""CT, multi-coil MRI and microscopy, against exact line integrals, NumPy's DFT and SciPy."""
import numpy as np
import pytest
from scipy import ndimage, signal

SIZE = 96
DISCS = [(2, -3, 36, 1), (14, 9, 11, 1), (-16, -10, 8, -0.6), (-4, 20, 5, 1.5)]  # x, y, r, value
HALF = np.arange(0, 180, 2.0)
FULL = np.arange(0, 360, 3.0)


def views(angles, axis=SIZE // 2, source=1e9, discs=DISCS):
    """Exact line integrals as angles x detectors, each the mean over its detector's width."""
    u = (np.arange(4 * SIZE) - 1.5) / 4 - axis
    cos, sin = np.cos(np.radians(angles))[:, None], np.sin(np.radians(angles))[:, None]
    total = 0
    for x, y, radius, value in discs:
        distance = ((x * cos - y * sin) * source - u * (source - x * sin - y * cos)) \
            / np.hypot(u, source)
        total += 2 * value * np.sqrt(np.maximum(radius ** 2 - distance ** 2, 0))
    return total.reshape(len(angles), SIZE, 4).mean(2)


def picture(discs=DISCS):
    y, x = np.mgrid[:SIZE, :SIZE] - SIZE // 2
    return sum(value * np.clip(radius + 0.5 - np.hypot(x - a, y - b), 0, 1)
               for a, b, radius, value in discs)


def error(a, b):
    return np.sqrt(np.mean(abs(a - b) ** 2))


def ct(gibbs, sinogram, flags=""):
    np.save("s.npy", sinogram)
    return gibbs(f"reconstruct s.npy --modality ct {flags} -o u.npy"), np.load("u.npy")


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("angles", [HALF, FULL, np.linspace(0, 360, 121)])
def test_the_axis_and_the_turn_are_found_and_repeat_the_run(gibbs, angles, effort):
    summary, image = ct(gibbs, views(angles, 52.4).T, f"--effort {effort}")
    assert summary["rotation_axis"] == pytest.approx(52.4, abs=0.1)
    assert error(image, picture()) < 0.04
    again = f"--effort {effort} --rotation-axis {summary['rotation_axis']} --angles "
    assert np.array_equal(ct(gibbs, views(angles, 52.4).T, again + summary["angles"])[1], image)


def test_a_stack_of_counts_gives_a_volume(gibbs):
    random = np.random.default_rng(0)
    flat, dark = random.uniform(2e4, 3e4, (3, SIZE)), random.uniform(900, 1100, (3, SIZE))
    np.save("flats.npy", random.poisson(flat, (20, 3, SIZE)) + dark)
    np.save("darks.npy", dark)
    scales = np.array([0.01, 0.02, 0.015])
    counts = random.poisson(flat * np.exp(-views(HALF, 45.5)[:, None] * scales[:, None])) + dark
    _, volume = ct(gibbs, counts, "--flats flats.npy --darks darks.npy")
    assert error(volume / scales[:, None, None], picture()) < 0.04


def test_rings_and_dead_detectors_go_but_a_tube_stays(gibbs):
    random = np.random.default_rng(0)
    sinogram = views(HALF) + random.normal(0, 0.2, (90, SIZE)) + random.normal(0, 0.5, SIZE)
    sinogram[:, 40] += 12
    sinogram[:, 66] = 0
    summary, image = ct(gibbs, sinogram.T)
    ringed = ct(gibbs, sinogram.T, "--keep-rings --allow-misfit --rotation-axis 48")[1]
    assert error(image, picture()) < min(0.07, error(ringed, picture()) / 4)
    assert summary["dead_detectors"] == 1
    tube = [(0, 0, 30, 1), (0, 0, 27, -1)]
    cleaned, untouched = (error(ct(gibbs, views(HALF, discs=tube).T, flags)[1], picture(tube))
                          for flags in ("", "--keep-rings"))
    assert cleaned < 1.05 * untouched


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_a_wide_sample_gets_no_rim(gibbs, effort):
    discs = [(0, 0, 62, 1), *DISCS[1:]]
    image = ct(gibbs, views(HALF, discs=discs).T, f"--effort {effort}")[1]
    radius = np.hypot(*(np.mgrid[:SIZE, :SIZE] - SIZE // 2))
    assert image[(radius > 43) & (radius < 47)].mean() == pytest.approx(1, abs=0.25)


def test_a_fan_beam_gives_attenuation_per_unit(gibbs):
    summary, image = ct(gibbs, views(FULL, 50.2, source=120).T,
                        "--source-distance 30 --detector-distance 60 --detector-pitch 0.5")
    assert summary["rotation_axis"] == pytest.approx(50.2, abs=0.15)
    assert error(image / 4, picture()) < 0.04


def test_certain_mistakes_are_put_right(gibbs):
    assert error(ct(gibbs, views(HALF), "--angles 0:180:2")[1], picture()) < 0.04
    summary, image = ct(gibbs, views(np.arange(SIZE) * 180 / SIZE))
    assert summary["order"] == "angles-first" and error(image, picture()) < 0.04
    summary, image = ct(gibbs, 5000 * np.exp(-views(HALF).T / 50))
    assert summary["values"] == "counts" and error(50 * image, picture()) < 0.04


def test_other_mistakes_are_refused_with_their_cause(gibbs):
    np.savetxt("radians.txt", np.radians(HALF))
    for sinogram, flags, cause in [
            (views(HALF).T, "--angle-list radians.txt", "radians"),
            (views(FULL).T, "--angles 0:180:1.5", "a full turn"),
            (views(HALF), "", "transposed"),
            (np.random.default_rng(0).permutation(views(HALF, discs=DISCS[1:])).T,
             "--angles 0:180:2", "contradict"),
            (views(HALF).T, "--source-distance 9", "detector_distance")]:
        np.save("s.npy", sinogram)
        assert cause in gibbs.error(f"reconstruct s.npy --modality ct {flags} -o u.npy")


def coil_scan(coils):
    """The complex image, sensitivities of length 1, and k-space with every second row."""
    y, x = np.mgrid[-1:1:SIZE * 1j, -1:1:90j][..., None]
    turn = np.exp(2j * np.pi * np.arange(coils) / coils)
    maps = np.exp(-abs(x + 1j * y - turn) ** 2 / 2 + 1j * (x * turn.imag + y)) * turn
    maps /= np.linalg.norm(maps, axis=2, keepdims=True)
    image = picture()[:, 3:93] * np.exp(1j * x[..., 0])
    kspace = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(maps * image[..., None], (0, 1)),
                                         axes=(0, 1), norm="ortho"), (0, 1))
    kspace += np.random.default_rng(0).normal(0, 0.01, (*kspace.shape, 2)) @ [1, 1j]
    kspace[1:38:2] = kspace[59::2] = 0
    return image, maps, kspace


@pytest.mark.parametrize("coils", [4, 20])
def test_coils_are_solved_together(gibbs, coils):
    image, maps, kspace = coil_scan(coils)
    np.save("k.npy", kspace)
    np.save("true.npy", 3 * maps)
    gibbs("reconstruct k.npy --modality mri -o u.npy --complex z.npy --save-maps m.npy")
    assert error(np.load("u.npy"), abs(image)) < 0.015
    found = (np.load("m.npy") @ [1, 1j]) * (np.load("z.npy") @ [1, 1j])[..., None]
    assert error(found, maps * image[..., None]) < 0.01
    gibbs("reconstruct k.npy --modality mri --maps true.npy -o u.npy --complex z.npy")
    assert error(3 * np.load("z.npy") @ [1, 1j], image) < 0.015


def test_slices_of_k_space_give_a_stack(gibbs):
    image, _, kspace = coil_scan(4)
    np.save("k.npy", [kspace, 2 * kspace])
    np.save("mask.npy", kspace[..., 0] != 0)
    gibbs("reconstruct k.npy --modality mri --mask mask.npy -o u.npy")
    assert error(np.load("u.npy"), np.stack([abs(image), 2 * abs(image)])) < 0.03
    kspace[1::2] = 0
    np.save("k.npy", kspace)
    assert "give them as maps" in gibbs.error("reconstruct k.npy --modality mri -o u.npy")


@pytest.mark.parametrize("flags", ["--noise poisson", "--noise poisson --prior tv", "--prior tv"])
def test_a_psf_larger_than_the_stack_is_undone(gibbs, flags):
    random = np.random.default_rng(0)
    scene = 2e4 * ndimage.binary_dilation(random.random((20, 48, 48)) < 0.002)
    z, y, x = np.mgrid[-12:13, -20:21, -20:21]
    psf = np.exp(-(x * x + y * y) / (3 + z * z) - abs(z) / 3) / (3 + z * z)
    inner = np.s_[4:-4, 8:-8, 8:-8]
    light = signal.fftconvolve(scene, psf / psf.sum(), "same")[inner].clip(0)
    blurred = 2 * random.poisson(light / 2) + random.normal(100, 2, light.shape)
    np.save("f.npy", blurred)
    np.save("psf.npy", psf)
    gibbs(f"deblur f.npy --volume --kernel psf.npy {flags} -o u.npy")
    result = np.load("u.npy")
    assert error(result, scene[inner] + 100) < 0.75 * error(blurred, scene[inner] + 100)
    assert result.min() >= 0 or "poisson" not in flags


def test_a_psf_comes_from_the_optics(gibbs):
    np.save("f.npy", np.random.default_rng(0).poisson(50, (9, 24, 24)))
    shares = {}
    for kind in "widefield", "confocal":
        gibbs(f"deblur f.npy --volume --psf {kind} --aperture 1.2 --wavelength 520 "
              "--voxel-size 0.1,0.1,0.25 -o u.npy --save-kernel psf.npy")
        slices = np.load("psf.npy").sum((1, 2))
        shares[kind] = slices[len(slices) // 2 + 3] / slices[len(slices) // 2]
    # Only a pinhole takes light from the slices out of focus.
    assert shares["widefield"] > 0.9 and shares["confocal"] < 0.1
    assert "voxel_size" in gibbs.error(
        "deblur f.npy --volume --psf confocal --aperture 1.2 --wavelength 520 -o u.npy")
