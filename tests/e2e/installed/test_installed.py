"""Gibbs outside its checkout, and other people's clients. `make test-installed` runs these."""
import os
import pathlib
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from conftest import BIN, ROOT
from scenes import noisy, read, stripes

EXAMPLES = ROOT / "client/examples"
CLEAN_PATH = "/usr/bin:/bin"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(autouse=True)
def expected(gibbs):
    Image.fromarray(noisy(stripes())).save("in.png")
    gibbs("denoise in.png -o expected.png")


def assert_denoised(name):
    assert np.abs(read(name) - read("expected.png").astype(int)).max() <= 1


def use(programs, python, **environment):
    """With nothing of the checkout's in reach."""
    environment["PATH"] = f"{programs}:{CLEAN_PATH}"
    run("gibbs", "denoise", "in.png", "-o", "cli.png", env=environment)
    script = ("import gibbs, PIL.Image; print(gibbs.__file__); "
              "PIL.Image.fromarray(gibbs.denoise('in.png')).save('python.png')")
    module = pathlib.Path(run(python, "-c", script, env=environment).strip())
    assert module.is_relative_to(os.getcwd()) and (module.parent / "py.typed").exists()
    assert_denoised("cli.png")
    assert_denoised("python.png")


def build_example(server, *options):
    shutil.copytree(EXAMPLES, "example")
    run("cmake", "-S", "example", "-B", "built", "-G", "Ninja", *options)
    run("cmake", "--build", "built", "--parallel", str(os.cpu_count()))
    sigmas = [float(word) for word in run("built/denoise", server.address).split()[1::2]]
    assert sigmas == pytest.approx([10, 10], abs=1)
    run("built/files", "in.png", "library.png")
    assert_denoised("library.png")
    run("built/own_operator")


def test_the_debian_packages(server):
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", os.getcwd())
    packages = {run("dpkg-deb", "--field", path, "Package").strip(): path
                for path in pathlib.Path().glob("*.deb")}
    assert set(packages) == {"gibbs", "libgibbs-dev", "python3-gibbs"}
    for path in packages.values():
        run("dpkg-deb", "--extract", path, "root")
    run("apt-get", "install", "--simulate", *(f"./{path}" for path in packages.values()))
    depends = {each.split()[0]
               for each in run("dpkg-deb", "--field", packages["gibbs"], "Depends").split(",")}
    headers = run("objdump", "-p", "root/usr/bin/gibbs", "root/usr/bin/gibbsd")
    for library in set(re.findall(r"NEEDED +(\S+)", headers)):
        owners = re.findall(r"^[^:]+", run("dpkg-query", "--search", f"*/{library}"), re.MULTILINE)
        names = run("dpkg-query", "--show", "--showformat=${Package} ${Provides} ", *owners)
        assert depends & set(re.split(r"[, ]+", names)), library
    root = pathlib.Path("root/usr").absolute()
    use(root / "bin", sys.executable, PYTHONPATH=str(root / "lib/python3/dist-packages"))
    assert not any(str(ROOT) in path.read_text() for path in root.rglob("*.cmake"))
    assert not list(root.glob("include/gibbs/engine/**/*-inl.h"))
    build_example(server, f"-DCMAKE_PREFIX_PATH={root}")


def test_a_git_url(server):
    for name in run("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard").splitlines():
        if (ROOT / name).exists():
            pathlib.Path("source", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, f"source/{name}")
    for command in "init --initial-branch=main", "add .", "commit --message=Copy":
        run("git", "-C", "source", "-c", "user.name=Test", "-c", "user.email=", *command.split())
    url = pathlib.Path("source").absolute().as_uri()
    # Unoptimised and for one instruction set, which builds in half the time.
    build_example(server, f"-DGIBBS_URL={url}", "-DCMAKE_BUILD_TYPE=None",
                  "-DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC")
    run("cmake", "--install", "built", "--prefix", "prefix", "--component", "programs")
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    run("venv/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation",
        f"git+{url}#subdirectory=client/python", env={"PATH": CLEAN_PATH})
    use(pathlib.Path("prefix/bin").absolute(), pathlib.Path("venv/bin/python").absolute())


def test_node(gibbs, server):
    large = np.random.default_rng(0).integers(0, 255, (1500, 1500, 3), np.uint8)
    Image.fromarray(large).save("large.png")
    gibbs("denoise large.png -o expected.png")
    shutil.copytree(EXAMPLES, "client/examples")
    shutil.copytree(ROOT / "proto", "proto")
    run("npm", "install", "--ignore-scripts", "--no-audit", cwd="client/examples")
    run("node", "client/examples/denoise.mjs", server.address, "large.png", "out.png")
    assert_denoised("out.png")


def test_grpcurl(server):
    sigma = run(EXAMPLES / "denoise.sh", server.address, "in.png", "out.png").split()[1]
    assert float(sigma) == pytest.approx(15, abs=1.5)
    assert_denoised("out.png")
