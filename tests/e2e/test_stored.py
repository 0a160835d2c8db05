"""Files that the first release wrote or read still mean the same."""
import shutil

import numpy as np

from conftest import ROOT

STORED = ROOT / "tests/e2e/stored"


def test_a_finished_batch_stays_finished(gibbs):
    shutil.copytree(STORED / "batch", ".", dirs_exist_ok=True)
    assert gibbs("denoise in/ --sigma 9 -o out/")["skipped"] == 2
    assert gibbs("denoise in/ --sigma 8 -o out/")["done"] == 2


def test_spec_files(gibbs):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    for spec, options in [
        ("denoise.txtpb", "denoise --prior tv --lambda 12 --max-iterations 40 --effort fast"),
        ("label.json", "label --classes 2 --prior contrast --weight 1.5 --solver expansion"),
    ]:
        gibbs(f"run --spec {spec} batch/in/a.png -o from_spec.npy")
        gibbs(f"{options} batch/in/a.png -o from_options.npy")
        assert np.array_equal(np.load("from_spec.npy"), np.load("from_options.npy"))
