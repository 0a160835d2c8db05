"""Who may call, the limits on time and size, and shutting down."""
import itertools
import pathlib
import queue
import subprocess
import time

import grpc
import pytest
from gibbs.v1 import job_pb2, service_pb2
from health.v1 import health_pb2, health_pb2_grpc
from PIL import Image

import gibbs as package
from conftest import BIN, wait_until
from scenes import noisy, stripes
from test_api import OpenCall, Request, denoise, endless, failure, process, raw

TOKEN = "correct-horse-battery"
TLS = ("--tls_cert=server.crt", "--tls_key=server.key")


@pytest.fixture
def files(gibbs):
    """A picture, tokens, and three self-signed certificates."""
    Image.fromarray(noisy(stripes())).save("in.png")
    pathlib.Path("tokens").write_text(f"\ufeff# callers\r\nlab {TOKEN}\r\n\r\n{'x' * 16}\r\n")
    pathlib.Path("wrong").write_text(TOKEN[:-1] + "\n")
    for name in "server", "client", "stranger":
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
            f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1,DNS:gibbs.test"
            f" -keyout {name}.key -out {name}.crt".split(), check=True, capture_output=True)


def refused_start(*flags):
    done = subprocess.run([BIN / "gibbsd", "--metrics=", *flags], capture_output=True, text=True,
                          timeout=60)
    assert done.returncode == 1
    return done.stderr


def test_a_token_is_checked_before_anything_is_read(gibbs, files, start_server):
    server = start_server("--token_file=tokens")
    for method in "Run", "Process", "GetServerInfo":
        silence = queue.SimpleQueue()
        call = server.channel.stream_stream(f"/gibbs.v1.GibbsService/{method}")
        assert "UNAUTHENTICATED" in failure(lambda: list(call(iter(silence.get, None))))
        silence.put(None)
    job = f"denoise in.png -o out.png --server {server.address}"
    assert "the token is not valid" in gibbs.error(job + " --token-file wrong")
    gibbs(job + " --token-file tokens")
    gibbs(f"info --server {server.address} --token-file tokens")
    gibbs(f"health --server {server.address}")
    wait_until(lambda: any(event.get("caller") == "lab" for event in server.events()))
    assert TOKEN[:10] not in server.log.read_text()
    assert server.jobs("unknown", "UNAUTHENTICATED") == 3


def test_tls_and_client_certificates(gibbs, files, start_server):
    server = start_server(*TLS, "--tls_client_ca=client.crt")
    job = f"denoise in.png -o out.png --retry-seconds 0 --server {server.address}"
    own = " --tls-cert client.crt --tls-key client.key"
    for flags in ("", " --tls-ca server.crt", " --tls-ca stranger.crt" + own,
                  " --tls-ca server.crt --tls-name other.test" + own,
                  " --tls-ca server.crt" + own.replace("client", "stranger")):
        assert "UNAVAILABLE" in gibbs.error(job + flags)
    gibbs(job + " --tls-ca server.crt --tls-name gibbs.test" + own)
    gibbs(f"{job},{server.address} --tls-ca server.crt" + own)
    wait_until(lambda: any(event.get("caller") == "client" for event in server.events()))
    trust = {"tls_ca": "server.crt", "tls_name": "gibbs.test", "retry_seconds": 0}
    known = package.Client(server.address, **trust, tls_cert="client.crt", tls_key="client.key")
    assert package.denoise("in.png", server=known).shape == stripes().shape
    with pytest.raises(package.Error):
        package.denoise("in.png", server=package.Client(server.address, **trust))


def test_unsafe_or_broken_settings_are_refused(gibbs, files):
    pathlib.Path("empty").touch()
    pathlib.Path("short").write_text("secret\n")
    for flags, expected in [
        (["--listen=0.0.0.0:0"], "beyond loopback"),
        (["--listen=[::]:0", "--token_file=tokens"], "beyond loopback"),
        (["--listen=0.0.0.0:0", *TLS], "beyond loopback"),
        (["--token_file=empty"], "missing, unreadable or empty"),
        (["--token_file=short"], "at least 16"),
        ([TLS[0]], "go together"),
        ([TLS[0], "--tls_key=client.key"], "not the certificate's key"),
        (["--tls_cert=tokens", TLS[1]], "no certificate in PEM"),
    ]:
        message = refused_start(*flags)
        assert expected in message and "secret" not in message
    # The refusal comes before any connection.
    assert "without TLS" in gibbs.error("info --server 127.0.0.1:1,gibbs.invalid:1"
                                        " --token-file tokens")


def test_limits_come_from_flags_or_the_environment(gibbs, files, start_server):
    server = start_server("--max_frames=2", "--max_jpeg_scans=3", "--max_run_seconds=0.3",
                          env={"GIBBS_MAX_LABELS": "8", "GIBBS_MAX_FRAMES": "9"})
    Image.open("in.png").save("in.jpg", progressive=True)
    for command, expected in [("superres in.png in.png in.png", "max_frames is 2"),
                              ("stereo in.png in.png --disparities 0:8", "max_labels is 8"),
                              ("label in.png --classes 9", "max_labels is 8"),
                              ("dejpeg in.jpg", "limit of 3 scans")]:
        assert expected in gibbs.error(f"{command} -o out.npy --server {server.address}")
    assert "DEADLINE_EXCEEDED: the job ran past max_run_seconds" in failure(
        lambda: process(server, endless()))
    server.wait_idle()


def test_a_stalled_transfer_loses_its_place(start_server):
    server = start_server("--max_idle_seconds=0.5")
    job = job_pb2.Job(denoise={"image": {"chunked_size": 10**6}})
    assert "max_idle_seconds" in failure(lambda: OpenCall(server, job).next("started"))

    def trickle():
        yield Request(job=job)
        for _ in range(2000):
            time.sleep(0.01)
            yield Request(chunk={"field": "denoise.image", "data": b"x"})

    assert "min_bytes_per_second" in failure(lambda: list(server.stub.Run(trickle())))
    unread = OpenCall(server, denoise(raw(noisy(stripes((3000, 3000)))), prior="PRIOR_TV",
                                      max_iterations=1))
    wait_until(lambda: server.jobs("denoise", "DEADLINE_EXCEEDED") == 3)
    server.wait_idle()
    unread.responses.cancel()


def test_overload_has_a_hint_that_the_cli_obeys(gibbs, files, start_server):
    server = start_server("--max_streams=1")
    running = OpenCall(server, endless())
    running.next("started")
    with pytest.raises(grpc.RpcError) as caught:
        process(server, denoise())
    assert int(dict(caught.value.trailing_metadata())["gibbs-retry-after-ms"]) > 0
    command = f"denoise in.png -o out.png -q --server {server.address}"
    assert "max_streams is 1" in gibbs.error(command + " --retry-seconds 0")
    with subprocess.Popen([BIN / "gibbs", *command.split()]) as patient:
        wait_until(lambda: server.jobs("unknown", "RESOURCE_EXHAUSTED") >= 4)
        running.finish()
    assert patient.returncode == 0


def test_a_small_urgent_job_passes_long_ones(start_server):
    server = start_server("--max_running_jobs=1")
    running = OpenCall(server, endless())
    running.next("started")
    assert process(server, denoise(options={"priority": "PRIORITY_HIGH"})).summary.threads == 1


def test_sigterm_returns_queued_jobs_and_lets_running_ones_finish(start_server):
    server = start_server("--max_running_jobs=1", "--grace_seconds=60")
    health = health_pb2_grpc.HealthStub(server.channel)
    watch = health.Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
    running = OpenCall(server, endless())
    running.next("started")
    queued = OpenCall(server, denoise())
    queued.next("queued")
    probe = ["--probe", f"--metrics={server.metrics_address}"]
    subprocess.run([BIN / "gibbsd", *probe], check=True)
    server.process.terminate()
    for answer in next(watch), health.Check(health_pb2.HealthCheckRequest()):
        assert answer.status == health_pb2.HealthCheckResponse.NOT_SERVING
    assert "not ready" in refused_start(*probe)
    assert failure(lambda: queued.next("summary")).startswith("UNAVAILABLE")
    assert failure(lambda: process(server, denoise())).startswith("UNAVAILABLE")
    assert running.finish().iterations > 0
    assert server.process.wait(30) == 0


def test_jobs_past_the_grace_period_are_sent_back(start_server):
    server = start_server("--grace_seconds=0.2")
    call = server.stub.Process.future(service_pb2.ProcessRequest(job=endless()))
    wait_until(lambda: server.metric("gibbs_running_jobs") == 1)
    server.process.terminate()
    assert failure(call.result) == "UNAVAILABLE: the server is shutting down"


def test_the_cli_uses_every_replica_and_outlives_one(gibbs, files, start_server):
    servers = [start_server(), start_server()]
    job = "denoise in.png -o out.png --server " + ",".join(server.address for server in servers)
    for attempt in itertools.count():
        gibbs(job)
        assert attempt < 200
        if all(server.jobs("denoise", "OK") for server in servers):
            break
    servers[0].process.terminate()
    servers[0].process.wait()
    for _ in range(4):
        gibbs(job)
