"""Includes point one way, and each folder keeps to its namespace."""
import re

from conftest import ROOT

DOMAINS = {"restoration", "tomography", "labeling", "stereo", "motion"}
SOLVERS = {"core", "mrf", "variational", *DOMAINS}
MAY_INCLUDE = {
    "core": set(), "io": {"core"}, "mrf": {"core"}, "variational": {"core"},
    "labeling": {"core", "mrf", "variational"}, "motion": {"core", "mrf", "variational"},
    "stereo": {"core", "mrf", "variational", "motion"},
    "restoration": {"core", "mrf", "variational", "motion"},
    "tomography": {"core", "mrf", "variational", "restoration"},
    "problems": SOLVERS, "proto": set(), "client": {"core", "proto"},
    "cli": {"core", "io", "proto", "client"},
    "jobs": {"io", "problems", "proto", *SOLVERS}, "server": {"core", "io", "proto", "jobs"},
}
NAMESPACES = {"core": "gibbs", "problems": "gibbs", "client": "gibbs", "proto": "gibbs::api"}
SOURCES = [path.relative_to(ROOT).as_posix() for top in ("engine", "proto", "server", "client")
           for path in (ROOT / top).rglob("*") if path.suffix in (".h", ".cc")
           and "examples" not in path.parts]


def room(name):
    top, inner = name.split("/")[:2]
    return inner if top == "engine" or inner in ("jobs", "cli") else top


def test_includes_point_one_way():
    for name in SOURCES:
        included = re.findall(r'#include "((?:engine|proto|server|client)/.*)"',
                              (ROOT / name).read_text())
        if name == "client/cli/main.cc":
            included.remove("server/server.h")
        assert set(map(room, included)) <= {room(name), *MAY_INCLUDE[room(name)]}, name


def test_each_folder_has_its_namespace():
    for name in SOURCES:
        first = re.search(r"^namespace (gibbs\S*) {", (ROOT / name).read_text(), re.MULTILINE)
        own = NAMESPACES.get(room(name), f"gibbs::{room(name)}")
        assert first[1].removesuffix("::HWY_NAMESPACE") == own, name


def test_a_problem_is_one_header_and_one_source():
    problems = ROOT / "engine/problems"
    assert sorted(path.name for path in problems.iterdir()) == sorted(
        header.stem + suffix for header in problems.glob("*.h") for suffix in (".cc", ".h"))
