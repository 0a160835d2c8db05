"""The server under load, on loopback."""
import re
import time
import urllib.request
from pathlib import Path

from harness import Bench, heading, speed_verdict, verdict

TOOL = "gibbs_bench_load"


def memory(server: dict[str, str], key: str) -> float:
    status = Path(f"/proc/{server['pid']}/status").read_text()
    return 1024 * float(re.findall(key + r":\s*(\d+)", status)[0])


def busy_gauges(server: dict[str, str]) -> float:
    time.sleep(0.5)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = opener.open(f"http://{server['metrics']}/metrics").read().decode()
    gauges = "queue_depth|queued_bytes|running_jobs|reserved_memory_bytes"
    return sum(map(float, re.findall(rf"^gibbs_(?:{gauges}) (\S+)", page, re.MULTILINE)))


def load(bench: Bench) -> None:
    heading("Load: default denoising of 256 x 256 pictures")
    with bench.server() as server:
        engine, served = bench.numbers(TOOL, "throughput", server["address"])
        print(f"  engine {engine:.0f} jobs a second, 64 clients {served:.0f}")
        speed_verdict("share of the engine's throughput", served / engine, least=0.9)
        idle, busy = bench.numbers(TOOL, "latency", server["address"])
        print(f"  urgent p99: idle {1000 * idle:.1f} ms, beside long jobs {1000 * busy:.1f}")
        speed_verdict("ratio", busy / idle, most=3)

    heading("Overload, with 700 MB for running jobs and 200 MB for the queue")
    for name, calls, side in ("ten times the queue", 1280, 512), ("largest uploads", 64, 5000):
        with bench.server("--memory_budget_bytes=700000000", "--max_queued_bytes=200000000",
                          "--max_upload_bytes=25000000", "--caller_share=1") as server:
            done, refused, other = bench.numbers(TOOL, "flood", server["address"], calls, side)
            print(f"  {name}: {done:.0f} results, {refused:.0f} refusals")
            verdict("other endings", other, most=0)
            verdict("peak MB", memory(server, "VmHWM") / 1e6, most=900)

    heading("20,000 mixed jobs, a fifth cancelled or malformed")
    with bench.server() as server:
        levels = []
        for count in 1000, 19000:
            surprises, = bench.numbers(TOOL, "mix", server["address"], count)
            verdict("unexpected endings", surprises, most=0)
            verdict("gauges afterwards", busy_gauges(server), most=0)
            levels.append(memory(server, "VmRSS"))
        print(f"  resident {levels[0] / 1e6:.0f} MB, then {levels[1] / 1e6:.0f} MB")
        verdict("growth", levels[1] / levels[0], most=1.1)


SUITES = (load,)
