"""The service as a stock gRPC client with default settings sees it."""
import queue
import struct
import subprocess
import zlib

import grpc
import numpy as np
import pytest
from gibbs.v1 import image_pb2, job_pb2, service_pb2
from health.v1 import health_pb2, health_pb2_grpc
from reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from conftest import BIN, wait_until
from scenes import encode, noisy, stripes

Request = service_pb2.RunRequest
MIB = 1 << 20


def raw(array):
    layout = {"type": "SAMPLE_TYPE_" + array.dtype.name.upper(), "shape": array.shape}
    return {"layout": layout, "data": array.tobytes()}


def denoise(image=None, options=None, outputs=(), **spec):
    image = raw(noisy(stripes())) if image is None else image
    return job_pb2.Job(denoise={"image": image, **spec}, options=options, outputs=outputs)


def endless(**options):
    """Single precision never closes this gap."""
    spec = {"lambda": 1e9, "tolerance": 1e-6, "max_iterations": 2**31 - 1}
    return denoise(raw(noisy(stripes((300, 300)))), options, **spec)


def process(server, job):
    return server.stub.Process(service_pb2.ProcessRequest(job=job))


def to_array(pieces):
    layout = pieces[0].layout
    dtype = image_pb2.SampleType.Name(layout.type).removeprefix("SAMPLE_TYPE_").lower()
    return np.frombuffer(b"".join(piece.data for piece in pieces), dtype).reshape(layout.shape)


def failure(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return f"{caught.value.code().name}: {caught.value.details()}"


class OpenCall:
    def __init__(self, server, job, **options):
        self.requests = queue.SimpleQueue()
        self.requests.put(Request(job=job))
        self.responses = server.stub.Run(iter(self.requests.get, None), **options)

    def next(self, event):
        return next(getattr(r, event) for r in self.responses if r.HasField(event))

    def finish(self):
        self.requests.put(Request(finish_now={}))
        return self.next("summary")


def test_run_streams_events_in_order_and_agrees_with_process(server):
    job = denoise(options={"preview_interval": 0}, tolerance=1e-5)
    responses = [each for each in server.stub.Run(iter([Request(job=job)]))
                 if not each.progress.repeat]
    kinds = [response.WhichOneof("event") for response in responses]
    assert kinds[:2] == ["started", "progress"] and kinds[-2:] == ["output", "summary"]
    progress = [response.progress for response in responses if response.HasField("progress")]
    assert all(p.lower_bound <= p.energy == p.data_energy + p.prior_energy for p in progress)
    assert progress[-1].fraction == 1 and progress[-1].energy == responses[-1].summary.energy
    result = to_array([responses[-2].output])
    assert np.allclose(to_array([responses[-3].preview]), result, atol=1e-3)
    assert np.array_equal(to_array(process(server, job).outputs), result)

    assert server.jobs("denoise", "OK") == 2
    assert server.metric('gibbs_pixels_total{kind="denoise"}') == 2 * 4800
    assert server.metric("gibbs_received_bytes_total") == 2 * 4800
    assert server.metric("gibbs_sent_bytes_total") == 2 * 4 * 4800
    assert server.metric('gibbs_solve_seconds_count{kind="denoise"}') == 2
    assert server.metric("gibbs_queue_wait_seconds_count") == 2
    server.wait_idle()
    assert [event["code"] for event in server.events() if event["event"] == "job"] == ["OK"] * 2


def test_fifty_megapixels_travel_in_chunks_within_the_reserved_memory(server):
    image = np.tile(noisy(stripes((500, 1000))), (10, 10))
    data = image.tobytes()
    header = {"layout": raw(image[:1])["layout"] | {"shape": image.shape},
              "chunked_size": len(data)}
    requests = [Request(job=denoise(header, {"effort": "EFFORT_FAST"}, [{"rounded": True}]))]
    requests += [Request(chunk={"field": "denoise.image", "data": data[at:at + MIB]})
                 for at in range(0, len(data), MIB)]
    responses = list(server.stub.Run(iter(requests)))
    pieces = [response.output for response in responses if response.HasField("output")]
    assert max(len(piece.data) for piece in pieces) == MIB
    last_tile = to_array(pieces)[-500:, -1000:]
    assert np.std(last_tile - 60.0 * stripes((500, 1000))) < 5
    with open(f"/proc/{server.process.pid}/status") as status:
        peak = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    assert peak < responses[-1].summary.reserved_bytes < 2 * peak


def test_finish_now_and_a_time_budget_return_a_result(server):
    call = OpenCall(server, endless())
    call.next("progress")
    assert call.finish().stop_reason == job_pb2.STOP_REASON_FINISH_REQUESTED
    response = process(server, endless(time_budget=0.05))
    assert response.summary.stop_reason == job_pb2.STOP_REASON_TIME_BUDGET
    assert np.isfinite(to_array(response.outputs)).all()


def test_progress_is_repeated_during_a_long_step(server):
    slow = denoise(raw(noisy(stripes((3000, 3000)))), {"threads": 1}, prior="PRIOR_NONLOCAL")
    call = OpenCall(server, slow)
    assert call.next("progress").repeat
    assert call.finish().stop_reason == job_pb2.STOP_REASON_FINISH_REQUESTED


def test_cancellation_and_deadlines_stop_the_work(server):
    call = OpenCall(server, endless())
    call.next("progress")
    call.responses.cancel()
    late = service_pb2.ProcessRequest(job=endless())
    assert "DEADLINE_EXCEEDED" in failure(lambda: server.stub.Process(late, timeout=0.5))
    server.wait_idle()
    assert server.jobs("denoise", "CANCELLED") + server.jobs("denoise", "DEADLINE_EXCEEDED") == 2
    assert server.jobs("denoise", "DEADLINE_EXCEEDED") == 1


def test_a_client_that_does_not_read_never_stalls_the_solver(server):
    costs = np.random.default_rng(0).integers(0, 9, (256, 256, 2)).astype(np.uint8)
    job = job_pb2.Job(
        options={"preview_interval": 0},
        mrf={"unary": raw(costs), "pairwise": {"data": b"0 3\n3 0"},
             "solver_options": {"solver": "DISCRETE_SOLVER_ANNEALING", "max_iterations": 1500}})
    call = OpenCall(server, job)
    call.next("started")
    wait_until(lambda: server.metric("gibbs_running_jobs") == 0)
    assert call.next("summary").iterations >= 1500


def test_the_queue_orders_refuses_and_forgets(start_server):
    server = start_server("--max_running_jobs=1", "--max_queued_jobs=2", "--express_bytes=1")
    running = OpenCall(server, endless())
    running.next("started")
    low = OpenCall(server, denoise(options={"priority": "PRIORITY_LOW"}))
    assert low.next("queued").position == 1
    high = OpenCall(server, endless(priority="PRIORITY_HIGH"))
    assert (high.next("queued").position, low.next("queued").position) == (1, 2)
    assert server.metric("gibbs_queue_depth") == 2
    assert "RESOURCE_EXHAUSTED: the queue is full: max_queued_jobs is 2" in failure(
        lambda: process(server, denoise()))
    high.responses.cancel()
    assert low.next("queued").position == 1
    running.finish()
    assert low.next("summary").queue_seconds > 0
    server.wait_idle()


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    fields = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + fields) + chunk(b"IDAT")


def test_oversized_jobs_are_refused_from_the_header(start_server):
    server = start_server("--memory_budget_bytes=200000000", "--max_upload_bytes=5000000")
    for job, limit in [
        (denoise({"data": png_header(2**31 - 1, 2**31 - 1)}), "max_pixels"),
        (denoise({"data": png_header(9000, 9000)}), "memory_budget_bytes"),
        (denoise({"chunked_size": 2**62}), "max_upload_bytes"),
        (denoise(raw(np.zeros((1100, 1000), np.uint8))), "limit of 4 MiB; use Run"),
    ]:
        message = failure(lambda: process(server, job))
        assert message.startswith("RESOURCE_EXHAUSTED") and limit in message


def test_bad_input_names_its_field_and_the_server_goes_on(server):
    picture = noisy(stripes())
    holed = picture.astype(np.float32)
    holed[2, 3] = np.nan
    costs = raw(np.zeros((4, 5, 3), np.int32))
    potts = raw(1 - np.eye(3))
    cases = [
        (job_pb2.Job(), "kind: set one of"),
        (job_pb2.Job(denoise={}), "denoise.image: it is required"),
        (denoise({}), "denoise.image: the file is empty"),
        (denoise({"data": b"hello"}), "denoise.image: not a"),
        (denoise({"data": encode(picture, "PNG")[:-200]}), "image: bad PNG: the file is cut short"),
        (denoise({"data": encode(picture, "JPEG")[:-200]}), "bad JPEG: the file is cut short"),
        (denoise(raw(holed)), "denoise.image: pixel (3, 2) is NaN"),
        (denoise(raw(picture) | {"data": b"1"}), "60 x 80 samples of uint8 do not make the 1"),
        (denoise({"chunked_size": 9}), "denoise.image: only 0 of its 9 bytes"),
        (denoise(sigma=-1), "denoise.sigma: -1"),
        (denoise(tolerance=float("nan")), "denoise.tolerance: nan"),
        (denoise(prior=99), "denoise.prior: 99 is not a value"),
        (denoise(options={"threads": 0}), "options.threads: 0"),
        (denoise(outputs=[{"kind": "OUTPUT_KIND_MASK"}]), "outputs[0]: this job has no mask"),
        (job_pb2.Job(mrf={"unary": costs, "pairwise": raw(np.eye(2))}),
         "mrf.pairwise: it is 2 x 2, but 3 labels need 3 x 3"),
        (job_pb2.Job(mrf={"unary": costs, "pairwise": potts, "weights": raw(np.ones((5, 4, 2)))}),
         "mrf.weights: it is 5 x 4 x 2"),
        (job_pb2.Job(mrf={"unary": costs, "pairwise": potts,
                          "weights": raw(np.full((4, 5, 2), np.nan))}),
         "mrf.weights: a weight of pixel (0, 0)"),
        (job_pb2.Job(mrf={"unary": raw(np.full((2, 2, 3), np.nan)), "pairwise": potts}),
         "mrf.unary: a cost of pixel (0, 0) is NaN"),
        (job_pb2.Job(label={"bands": [raw(picture), raw(picture[1:])], "classes": 2}),
         "label.bands[1]: it is 59 x 80 but the first is 60 x 80"),
        (job_pb2.Job(label={"bands": [raw(picture)], "classes": 0}), "label.classes: 0"),
    ]
    for job, expected in cases:
        message = failure(lambda: process(server, job))
        assert message.startswith("INVALID_ARGUMENT") and expected in message
    assert server.jobs("mrf", "INVALID_ARGUMENT") == 4
    assert process(server, denoise()).summary.iterations > 0


def test_broken_streams_are_explained_and_logged_as_text(server):
    job = Request(job=denoise({"chunked_size": 4}))
    for requests, expected in [
        ([], "no readable job"),
        ([Request(finish_now={})], "it must be the first message"),
        ([job, job], "only one"),
        ([job, Request(chunk={"field": "denoise.image", "data": b"12"})], "only 2 of its 4"),
        ([job, Request(chunk={"field": "denoise.image", "data": b"12345"})], "more than its"),
        ([job, Request(chunk={"field": '"}\n{"\u00e9' * 9999})], "the next is denoise.image"),
    ]:
        assert expected in failure(lambda: list(server.stub.Run(iter(requests))))
    wait_until(lambda: len(server.events()) >= 7)
    assert [event["event"] for event in server.events()] == ["listening"] + ["job"] * 6
    server.wait_idle()


def test_health_reflection_and_info(server):
    check = health_pb2.HealthCheckRequest(service="gibbs.v1.GibbsService")
    assert health_pb2_grpc.HealthStub(server.channel).Check(check).status == 1
    assert next(health_pb2_grpc.HealthStub(server.channel).Watch(check)).status == 1
    unknown = health_pb2.HealthCheckRequest(service="other")
    assert "NOT_FOUND" in failure(lambda: health_pb2_grpc.HealthStub(server.channel).Check(unknown))
    listing = reflection_pb2_grpc.ServerReflectionStub(server.channel).ServerReflectionInfo(
        iter([reflection_pb2.ServerReflectionRequest(list_services="")]))
    assert "gibbs.v1.GibbsService" in str(list(listing))
    info = server.stub.GetServerInfo(service_pb2.GetServerInfoRequest())
    assert set(info.jobs) == {f.name for f in job_pb2.Job.DESCRIPTOR.oneofs_by_name["kind"].fields}
    assert info.threads >= 1 and info.limits.max_pixels == 150_000_000


def test_a_taken_port_is_a_clear_error(server):
    for flags in [(f"--listen={server.address}", "--metrics="),
                  ("--listen=127.0.0.1:0", f"--metrics={server.metrics_address}")]:
        second = subprocess.run([BIN / "gibbsd", *flags], capture_output=True, timeout=60)
        assert second.returncode == 1 and b"Address already in use" in second.stderr
