"""deploy/ against the real HAProxy, Prometheus and Kubernetes API server, all on loopback."""
import concurrent.futures
import json
import os
import pathlib
import socket
import subprocess
import urllib.parse
import urllib.request

import numpy as np
import pytest
import yaml

from conftest import ROOT, wait_until
from scenes import noisy, stripes

DEPLOY = ROOT / "deploy"
ENVIRONMENT = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def run(command, **options):
    return subprocess.run(command.split(), capture_output=True, text=True, env=ENVIRONMENT,
                          timeout=120, **options)


def make_certificate():
    run("openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -keyout tls.key"
        " -addext subjectAltName=IP:127.0.0.1 -out tls.crt", check=True)


@pytest.fixture
def launch(gibbs):
    processes = []

    def start(command, **variables):
        with open(f"{command.split()[0]}.log", "w") as log:
            processes.append(subprocess.Popen(command.split(), stdout=log, stderr=log,
                                              env={**ENVIRONMENT, **variables}))

    yield start
    for process in reversed(processes):
        process.kill()
        process.wait()


def test_a_batch_survives_a_kill_and_a_rolling_restart(gibbs, launch, start_server):
    make_certificate()
    pathlib.Path("tls.pem").write_text("".join(
        pathlib.Path(name).read_text() for name in ("tls.crt", "tls.key")))
    pathlib.Path("tokens").write_text("0123456789abcdef\n")
    ports = [(free_port(), free_port()) for _ in range(3)]

    def replica(index):
        return start_server(f"--listen=127.0.0.1:{ports[index][0]}", "--token_file=tokens",
                            f"--metrics=127.0.0.1:{ports[index][1]}", "--grace_seconds=20")

    replicas = [replica(index) for index in range(3)]
    front = f"127.0.0.1:{free_port()}"
    variables = {"GIBBS_FRONT": front, "GIBBS_CERTIFICATE": "tls.pem", "GIBBS_REPLICAS": "gibbs"}
    subprocess.run(["haproxy", "-c", "-f", DEPLOY / "haproxy/haproxy.cfg"], check=True,
                   env={**ENVIRONMENT, **variables})
    # Only the finding of replicas by DNS is replaced.
    config = (DEPLOY / "haproxy/haproxy.cfg").read_text().split("  server-template")[0]
    pathlib.Path("haproxy.cfg").write_text(config + "".join(
        f"  server s{port} 127.0.0.1:{port} port {status}\n" for port, status in ports))
    launch("haproxy -f haproxy.cfg", **variables)
    access = f"--server {front} --tls-ca tls.crt --token-file tokens"
    wait_until(lambda: gibbs.run(f"info {access}").returncode == 0)

    for seed in range(5):
        np.save(f"in{seed}.npy", noisy(stripes((500, 500)), seed=seed))
        gibbs(f"denoise in{seed}.npy -o alone{seed}.npy")
    with concurrent.futures.ThreadPoolExecutor(12) as pool:
        jobs = [pool.submit(gibbs, f"denoise in{job % 5}.npy -o out{job}.npy {access}")
                for job in range(500)]
        jobs[50].result()
        assert all(server.jobs("denoise", "OK") > 0 for server in replicas)
        wait_until(lambda: replicas[0].metric("gibbs_running_jobs") > 0)
        replicas[0].kill()
        replicas[0] = replica(0)
        for index in range(3):
            jobs[150 + 100 * index].result()
            replicas[index].process.terminate()
            assert replicas[index].process.wait(60) == 0
            replicas[index] = replica(index)
    for job, future in enumerate(jobs):
        future.result()
        assert np.array_equal(np.load(f"out{job}.npy"), np.load(f"alone{job % 5}.npy"))


def test_every_query_finds_data_in_a_live_scrape(gibbs, launch, server):
    run(f"promtool check config {DEPLOY}/prometheus/prometheus.yml", check=True)
    pathlib.Path("prometheus.yml").write_text(yaml.dump({
        "global": {"scrape_interval": "200ms"},
        "scrape_configs": [{"job_name": "kubernetes-pods",
                            "static_configs": [{"targets": [server.metrics_address]}]}]}))
    address = f"127.0.0.1:{free_port()}"
    launch("prometheus --config.file=prometheus.yml --storage.tsdb.path=data"
           f" --web.listen-address={address}")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_data(query):
        try:
            page = opener.open(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}")
        except urllib.error.URLError as error:
            assert getattr(error, "code", 503) == 503, query
            return False
        return bool(json.load(page)["data"]["result"])

    np.save("in.npy", noisy(stripes()))
    gibbs(f"denoise in.npy -o out.npy --server {server.address}")
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    for query in (target["expr"] for panel in panels for target in panel["targets"]):
        wait_until(lambda: has_data(query))
    alerts = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())
    for rule in alerts["groups"][0]["rules"]:
        # A healthy server sets off no alert, though what each one measures has data.
        assert not has_data(rule["expr"])
        assert has_data(rule["expr"].rsplit(" ", 2)[0]), rule["alert"]


def test_kubernetes_accepts_the_manifests(launch):
    make_certificate()
    pathlib.Path("users.csv").write_text("0123456789abcdef,admin,1,system:masters\n")
    store, peers, port = (free_port() for _ in range(3))
    launch(f"etcd --data-dir etcd --listen-client-urls http://127.0.0.1:{store}"
           f" --advertise-client-urls http://127.0.0.1:{store}"
           f" --listen-peer-urls http://127.0.0.1:{peers}")
    launch(f"kube-apiserver --etcd-servers=http://127.0.0.1:{store} --bind-address=127.0.0.1"
           f" --secure-port={port} --tls-cert-file=tls.crt --tls-private-key-file=tls.key"
           " --token-auth-file=users.csv --service-account-issuer=test"
           " --service-account-key-file=tls.key --service-account-signing-key-file=tls.key"
           " --service-cluster-ip-range=10.0.0.0/24 --advertise-address=127.0.0.1"
           " --endpoint-reconciler-type=none")
    kubectl = (f"kubectl --server=https://127.0.0.1:{port} --certificate-authority=tls.crt"
               " --token=0123456789abcdef --cache-dir=cache --warnings-as-errors")
    wait_until(lambda: run(f"{kubectl} label namespace default"
                           " pod-security.kubernetes.io/warn=restricted").returncode == 0)
    manifests = run(f"kustomize build {DEPLOY}/kubernetes", check=True).stdout
    apply = f"{kubectl} apply --dry-run=server --validate=strict -f -"
    done = run(apply, input=manifests)
    assert done.returncode == 0 and done.stdout.count("created") == 5, done.stderr
    unsafe = manifests.replace("runAsNonRoot: true", "runAsNonRoot: false")
    assert run(apply, input=unsafe).returncode != 0
