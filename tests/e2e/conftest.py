"""Real programs on loopback, and a stock client generated from the protos."""
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
import urllib.request

import grpc
import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BIN = pathlib.Path(os.environ.get("GIBBS_BIN", ROOT / "build" / "bin"))

STUBS = tempfile.TemporaryDirectory()
subprocess.run(
    ["protoc", f"-I{ROOT}/proto", "-I/usr/share/grpc-proto/grpc", f"--python_out={STUBS.name}",
     f"--grpc_out={STUBS.name}", "--plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin",
     *ROOT.glob("proto/gibbs/v1/*.proto"), "health/v1/health.proto",
     "reflection/v1alpha/reflection.proto"], check=True, stderr=subprocess.DEVNULL)
sys.path[:0] = STUBS.name, str(ROOT / "client/python")
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(ROOT / "client/python")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Server:
    def __init__(self, log, *flags, env=None):
        from gibbs.v1.service_pb2_grpc import GibbsServiceStub
        self.log = log
        self.killed = False
        with open(log, "w") as sink:
            self.process = subprocess.Popen(
                [BIN / "gibbsd", "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0",
                 "--grace_seconds=0", *flags],
                stderr=sink, env={**os.environ, **(env or {})})
        wait_until(self.events)
        self.address = self.events()[0]["address"]
        self.metrics_address = self.events()[0]["metrics"]
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])
        self.stub = GibbsServiceStub(self.channel)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.killed = True

    def events(self):
        lines = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def metric(self, name):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(f"http://{self.metrics_address}/metrics").read().decode()
        values = dict(line.rsplit(" ", 1) for line in page.splitlines() if line[0] != "#")
        return float(values.get(name, 0))

    def jobs(self, kind, code):
        return self.metric(f'gibbs_jobs_total{{code="{code}",kind="{kind}"}}')

    def wait_idle(self):
        gauges = ["gibbs_running_jobs", "gibbs_queue_depth", "gibbs_reserved_memory_bytes"]
        wait_until(lambda: not any(map(self.metric, gauges)))


@pytest.fixture
def start_server(tmp_path):
    servers = []

    def start(*flags, env=None):
        servers.append(Server(tmp_path / f"server{len(servers)}.log", *flags, env=env))
        return servers[-1]

    yield start
    for server in servers:
        server.process.terminate()
        assert server.process.wait(60) == 0 or server.killed
        server.channel.close()


@pytest.fixture
def server(start_server):
    return start_server()


class Cli:
    """Runs `gibbs` in the current folder. Commands are split at spaces."""

    def run(self, command):
        return subprocess.run([BIN / "gibbs", *command.split()], capture_output=True, text=True,
                              timeout=120)

    def __call__(self, command):
        done = self.run(command + " --json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def error(self, command):
        before = set(os.listdir())
        done = self.run(command)
        assert done.returncode in (1, 2) and done.stdout == ""
        assert set(os.listdir()) == before
        return done.stderr


@pytest.fixture
def gibbs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli()
