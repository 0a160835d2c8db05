"""The server keeps serving through floods, stalls, rotations and restarts."""
import contextlib
import json
import os
import pathlib
import resource
import signal
import socket
import subprocess
import threading
import time
import urllib.request

import grpc
import numpy as np
import pytest
import tifffile
from gibbs.v1 import job_pb2, service_pb2, service_pb2_grpc
from health.v1 import health_pb2, health_pb2_grpc

import gibbs as package
from conftest import BIN, wait_until
from scenes import noisy, stripes
from test_api import OpenCall, denoise, endless, failure, process
from test_production import TLS, TOKEN, files, refused_start  # noqa: F401

ENDLESS = "denoise big.npy --lambda 1e9 --tolerance 1e-6 --max-iterations 2000000000 -q -o out.npy"


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host.strip("[]"), int(port)))


def is_ready(server):
    return subprocess.run([BIN / "gibbsd", "--probe", f"--metrics={server.metrics_address}"],
                          capture_output=True).returncode == 0


@pytest.fixture
def big(gibbs):
    np.save("big.npy", noisy(stripes((300, 300))))


def test_a_flood_of_connections_does_not_end_the_listener(gibbs, server):
    soft, hard = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    assert soft == hard
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (150, 150))
    with contextlib.ExitStack() as flood:
        for _ in range(300):
            flood.enter_context(connect(server.address))
        wait_until(lambda: not is_ready(server))
        assert server.metric("gibbs_memory_budget_bytes") > 0
    wait_until(lambda: is_ready(server))
    gibbs(f"health --server {server.address}")


def test_idle_connections_do_not_hold_the_metrics_port(server):
    with contextlib.ExitStack() as idlers:
        for _ in range(100):
            idlers.enter_context(connect(server.metrics_address))
        assert is_ready(server)


def test_a_stalled_log_reader_blocks_nothing():
    with subprocess.Popen([BIN / "gibbsd", "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0"],
                          stderr=subprocess.PIPE) as server:
        addresses = json.loads(server.stderr.readline())
        with grpc.insecure_channel(addresses["address"], [("grpc.enable_http_proxy", 0)]) as line:
            stub = service_pb2_grpc.GibbsServiceStub(line)
            for _ in range(5000):
                assert "kind: set one of" in failure(
                    lambda: stub.Process(service_pb2.ProcessRequest(), timeout=30))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_until(lambda: b"\ngibbs_dropped_log_lines_total 0\n" not in opener.open(
            f"http://{addresses['metrics']}/metrics").read())
        server.terminate()
        assert server.wait(60) == 0


def test_a_slow_plan_holds_up_no_other_call(gibbs, server):
    tifffile.imwrite("pages.tif", np.zeros((16000, 2, 2), "u1"), photometric="minisblack")
    job = denoise({"data": pathlib.Path("pages.tif").read_bytes()}, {"dry_run": True})
    health = health_pb2_grpc.HealthStub(server.channel)
    call = server.stub.Process.future(service_pb2.ProcessRequest(job=job))
    planning = 0
    while not call.done():
        health.Check(health_pb2.HealthCheckRequest())
        planning += server.metric("gibbs_queue_depth") == 1
    assert planning > 1 and call.result().summary.reserved_bytes > 0


def test_a_job_has_an_id_in_the_log_and_in_its_answer(gibbs, big, server):
    assert gibbs(f"denoise big.npy --request-id order-7 --server {server.address}")[
        "request_id"] == "order-7"
    with pytest.raises(package.InputError) as caught:
        package.denoise("big.npy", sigma=-1, server=server.address)
    wait_until(lambda: [(event["event"], event["request_id"]) for event in server.events()[1:]] == [
        ("start", "order-7"), ("job", "order-7"), ("job", caught.value.request_id)])
    assert "visible ASCII" in failure(
        lambda: process(server, denoise(options={"request_id": "two\nlines"})))


@pytest.mark.parametrize("client", ["cli", "python"])
def test_a_job_that_outlives_two_servers_is_not_sent_to_a_third(gibbs, big, start_server, client):
    servers = [start_server() for _ in range(3)]
    addresses = ",".join(server.address for server in servers)
    ended = threading.Event()

    def kill_whichever_runs_it():
        while not ended.wait(0.05):
            for server in servers:
                if not server.killed and server.metric("gibbs_running_jobs") == 1:
                    time.sleep(0.1)
                    server.kill()

    killer = threading.Thread(target=kill_whichever_runs_it)
    killer.start()
    try:
        if client == "cli":
            message = gibbs.run(f"{ENDLESS} --server {addresses}").stderr
        else:
            with pytest.raises(package.Error) as caught:
                package.denoise("big.npy", lambda_=1e9, tolerance=1e-6, max_iterations=2**31 - 1,
                                server=f"ipv4:{addresses}")
            message = f"{caught.value.code}: {caught.value}"
    finally:
        ended.set()
        killer.join()
    assert "ABORTED: the connection broke twice" in message
    assert sum(server.killed for server in servers) == 2


def test_connections_are_renewed_without_cutting_jobs(start_server):
    server = start_server("--max_connection_seconds=0.2")
    running = OpenCall(server, endless())
    running.next("started")
    wait_until(lambda: process(server, denoise()) and len(
        {event.get("peer") for event in server.events()}) > 3)
    assert running.finish().iterations > 0


def test_a_draining_server_sends_its_clients_elsewhere(gibbs, big, start_server):
    draining, idle = start_server("--grace_seconds=60"), start_server()
    running = OpenCall(draining, endless())
    running.next("started")
    # A stock channel stays with its first server until that says goodbye.
    with grpc.insecure_channel(f"ipv4:{draining.address},{idle.address}",
                               [("grpc.enable_http_proxy", 0)]) as channel:
        stub = service_pb2_grpc.GibbsServiceStub(channel)
        stub.Process(service_pb2.ProcessRequest(job=denoise()))
        draining.process.terminate()
        wait_until(lambda: stub.Process.future(
            service_pb2.ProcessRequest(job=denoise())).exception() is None
            and idle.jobs("denoise", "OK") > 0)
    assert running.finish().iterations > 0


def test_a_deadline(gibbs, big):
    assert "DEADLINE_EXCEEDED" in gibbs.error(f"{ENDLESS} --deadline 0.2")
    with pytest.raises(package.Error) as caught:
        package.denoise("big.npy", lambda_=1e9, tolerance=1e-6, max_iterations=2**31 - 1,
                        deadline=0.2)
    assert caught.value.code == "DEADLINE_EXCEEDED"


def test_a_dry_run_gives_the_estimate_even_past_the_budget(gibbs, big, start_server):
    server = start_server("--memory_budget_bytes=1000")
    estimate = gibbs(f"denoise big.npy --dry-run -o out.png --server {server.address}")
    assert not os.path.exists("out.png") and estimate["iterations"] == 0
    assert estimate["reserved_bytes"] == gibbs("denoise big.npy -o out.png")["reserved_bytes"]
    assert package.denoise("big.npy", dry_run=True).summary["reserved_bytes"] > 0


def test_secrets_are_renewed_when_they_change_or_on_sighup(gibbs, files, start_server):  # noqa
    server = start_server(*TLS, "--token_file=tokens")
    assert server.metric("gibbs_certificate_expiry_timestamp_seconds") == pytest.approx(
        time.time() + 86400, abs=600)
    assert is_ready(server)
    job = f"denoise in.png -o out.png --retry-seconds 0 --server {server.address}"
    os.link("server.crt", "old.crt")
    pathlib.Path("old").write_text(TOKEN)

    def logged(name):
        return sum(event["event"] == name for event in server.events())

    os.replace("stranger.key", "server.key")
    wait_until(lambda: logged("reload_failed") == 1)
    gibbs(f"{job} --tls-ca old.crt --token-file old")
    assert server.metric('gibbs_token_jobs_total{code="OK",token="lab"}') == 1
    pathlib.Path("tokens").write_text(f"night {'y' * 16}\n")
    os.replace("stranger.crt", "server.crt")
    wait_until(lambda: gibbs.run(f"{job} --tls-ca server.crt --token-file tokens").returncode == 0)
    assert "not valid" in gibbs.error(f"{job} --tls-ca server.crt --token-file old")
    before = logged("reloaded")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: logged("reloaded") > before)
    assert logged("transport") == 0


def test_tls_failures_name_their_cause(gibbs, files, start_server):  # noqa: F811
    secure, plain = start_server(*TLS, "--tls_client_ca=client.crt"), start_server()
    trust = {"tls_ca": "server.crt"}
    for server, options, expected in [
        (secure, {}, "the server speaks TLS"), (plain, trust, "does not speak TLS"),
        (secure, {"tls_ca": "stranger.crt"}, "not trusted: self-signed"),
        (secure, trust | {"tls_name": "other.test"}, "other.test"),
        (secure, trust, "needs a certificate from this client"),
        (secure, trust | {"tls_cert": "stranger.crt", "tls_key": "stranger.key"},
         "does not accept this client's"),
    ]:
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
        assert expected in gibbs.error(f"info --server {server.address} {flags}").splitlines()[-1]
        with pytest.raises(package.Error, match=expected):
            package.denoise("in.png",
                            server=package.Client(server.address, retry_seconds=0, **options))


def test_ports_are_checked_and_may_be_ipv6(gibbs, start_server):
    for flags in ["--listen=127.0.0.1:99999"], ["--listen=127.0.0.1:0", "--metrics=[::1]:99999"]:
        assert "not from 0 to 65535" in refused_start(*flags)
    assert "not from 0 to 65535" in gibbs.error("info --server 127.0.0.1:99999")
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    assert is_ready(start_server("--listen=[::1]:0", "--metrics=[::1]:0"))


def test_two_stalled_callers_leave_room_for_a_third(gibbs, big, start_server):
    pathlib.Path("tokens").write_text("".join(f"{name} {name * 16}\n" for name in "abc"))
    pathlib.Path("third").write_text("c" * 16)
    server = start_server("--token_file=tokens", "--max_queued_jobs=8",
                          "--max_upload_bytes=1000000", "--max_queued_bytes=2000000")
    stalled = [OpenCall(server, job_pb2.Job(denoise={"image": {"chunked_size": size}}),
                        metadata=[("authorization", f"Bearer {name * 16}")])
               for size in (1000000, 250000) for name in "ab" for _ in range(5)]
    wait_until(lambda: server.metric("gibbs_queue_depth")
               + server.jobs("denoise", "RESOURCE_EXHAUSTED") == len(stalled))
    gibbs(f"denoise big.npy --server {server.address} --token-file third --retry-seconds 0")


def test_embedded_jobs_are_not_nice(big):
    with subprocess.Popen([BIN / "gibbs", *ENDLESS.replace("-q", "").split()],
                          stderr=subprocess.PIPE) as job:
        job.stderr.readline()
        niceness = {os.getpriority(os.PRIO_PROCESS, int(thread))
                    for thread in os.listdir(f"/proc/{job.pid}/task")}
        job.kill()
    assert niceness == {os.getpriority(os.PRIO_PROCESS, 0)}
