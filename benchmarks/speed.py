"""Whole requests, the peers' architectures and the machine's ceiling, side by side in one run.

    python benchmarks/speed.py [--only visual-i yoloe] [flags of `lookalike serve`]

It starts its own service. A "new" image has bytes that the service has never seen, which its cache counters confirm.
The peers have random weights. YOLOE is AGPL and no dependency: it is timed if `ultralytics` can be imported.
"""

import argparse
import importlib.util
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import grpc
import speed_requests
from load_setup import running_server, scratch
from speed_requests import REQUEST_PARTS, SIZES

from lookalike.service.runtime.cpus import cpu_limit
from lookalike.service.settings import Options

PEER_PARTS = ("yoloe", "owlv2", "grounding-dino", "ceiling")
PARTS = ("start", *REQUEST_PARTS, *PEER_PARTS)


def parse() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--repeats", type=int, default=10, help="requests behind each median; at least 2 a caller")
    parser.add_argument("--callers", type=int, nargs="+", default=[1, 8], help="at once; each gets its columns")
    parser.add_argument("--cache-dir", type=Path, default=Options().cache_dir)
    parser.add_argument("--threads", type=int, default=cpu_limit(), help="of the service and of the peers")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="likewise")
    given, flags = parser.parse_known_args()
    flags += ["--threads", str(given.threads)] if given.threads else []
    return given, flags + (["--device", "cuda"] if given.device == "cuda" else [])


def time_starts(flags: list[str]) -> None:
    with scratch() as folder:
        for name in ("First start, with the backbone already downloaded", "Later start"):
            start = time.perf_counter()
            with running_server(folder, folder / "cache", *flags):
                print(f"{name}: {time.perf_counter() - start:.1f} s")


def time_requests(given: argparse.Namespace, flags: list[str]) -> float | None:
    """Prints the table, and returns the milliseconds of a Visual-I request in its first column."""
    parts, first_column = [part for part in REQUEST_PARTS if part in given.only], {}
    if not parts:
        return None
    with (
        scratch() as folder,
        running_server(folder, given.cache_dir.resolve(), *flags) as server,
        grpc.insecure_channel(server.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        callers = [
            transport(server, channel, size, given.repeats, at_once)
            for at_once in given.callers
            for size in given.sizes
            for transport in (speed_requests.Rest, speed_requests.Grpc)
        ]
        print("\n| Request |", " | ".join(caller.title for caller in callers), "|\n|---|" + "--:|" * len(callers))
        for part in parts:
            for name, timings in REQUEST_PARTS[part](callers):
                print(f"| {name} |", " | ".join(map(str, timings)), "|", flush=True)
                first_column[name] = timings[0]
    if "visual-i" not in parts:
        return None
    first, again = first_column[speed_requests.NEW_IMAGE], first_column[speed_requests.RE_PROMPT]
    print(f"\n{callers[0].title}: a re-prompt takes {again.median_ms / first.median_ms:.0%} of a first request,")
    print(f"{first.outside_share:.1%} of which is transport, parsing, decoding and queueing.")
    return first.median_ms


def in_own_process(part: str, device: str, threads: int | None) -> dict[str, float]:
    import speed_peers  # here, since torch's threads and a peer's patches must stay out of the client

    return speed_peers.measure(part, device, threads)


def time_peers(given: argparse.Namespace, request_ms: float | None) -> None:
    def measure(part: str) -> dict[str, float]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(in_own_process, part, given.device, given.threads).result()

    peers = [part for part in PEER_PARTS if part in given.only and part != "ceiling"]
    if peers:
        print("\n| Peer's forward pass | An image | Times a whole Visual-I request |\n|---|--:|--:|")
    for part in peers:
        if part == "yoloe" and not importlib.util.find_spec("ultralytics"):
            print("| YOLOE-11 | not timed: ultralytics is not installed | |")
            continue
        for name, ms in measure(part).items():
            print(f"| {name} | {ms:,.1f} ms | {f'{ms / request_ms:.2f}' if request_ms else ''} |", flush=True)
    if "ceiling" in given.only:
        print("\n| Matrix products | Billion operations a second |\n|---|--:|")
        for name, rate in measure("ceiling").items():
            print(f"| {name} | {rate:,.0f} |")


def main() -> None:
    given, flags = parse()
    print(f"{time.strftime('%Y-%m-%d')}, {os.cpu_count()} cores, lookalike serve {' '.join(flags)}\n")
    if "start" in given.only:
        time_starts(flags)
    time_peers(given, time_requests(given, flags))


if __name__ == "__main__":
    main()
