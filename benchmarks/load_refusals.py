"""How soon hostile input is refused, by a server whose memory is capped a little above what it already has. Linux."""

import select
import sys
import time
from functools import partial
from http.client import HTTPConnection

import grpc
import psutil
from load_setup import EXAMPLES, options, picture, saved, scratch, serving, upload
from PIL import Image

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.settings import MIB

HEADROOM_BYTES = 384 * MIB
"""Room for one request of the largest size, but not for a bomb's pixels or a gigabyte of body."""


def main() -> None:
    given = options(__doc__)
    bomb, photo = saved(Image.new("1", (30_000, 30_000))), saved(picture("coins"))
    with scratch() as folder, serving(given, folder) as server, grpc.insecure_channel(server.grpc_address) as channel:
        stub, process = lookalike_pb2_grpc.LookalikeStub(channel), psutil.Process(server.process.pid)

        def by_grpc(file: bytes) -> str:
            return stub.Detect.future(lookalike_pb2.DetectRequest(image=file, examples=EXAMPLES)).code().name

        def by_rest(content: bytes) -> int:
            return server.http.post("/v1/detect", content=content).status_code

        def gigabyte(headers: dict[str, str]) -> int:
            """Stops sending once there is an answer, as curl does. httpx would first send it all."""
            connection = HTTPConnection(server.http.base_url.netloc.decode())
            body = (b" " * MIB for _ in range(1024) if not select.select([connection.sock], [], [], 0)[0])
            connection.request("POST", "/v1/detect", body, headers)
            return connection.getresponse().status

        upload(server.http, photo).raise_for_status()
        by_grpc(photo)
        cap = process.memory_info().data + HEADROOM_BYTES
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))

        send_bytes = channel.unary_unary("/lookalike.v1.Lookalike/Detect").future
        oversize = lookalike_pb2.DetectRequest(image=bytes(200 * MIB)).SerializeToString()  # built off the clock
        cases = [
            ("900-megapixel PNG, REST", lambda: upload(server.http, bomb).status_code, 413),
            ("900-megapixel PNG, gRPC", partial(by_grpc, bomb), "INVALID_ARGUMENT"),
            ("1 GiB body, declared", partial(gigabyte, {"content-length": str(1024 * MIB)}), 413),
            ("1 GiB body, chunked", partial(gigabyte, {}), 413),
            ("200 MiB gRPC message", lambda: send_bytes(oversize).code().name, "RESOURCE_EXHAUSTED"),
            ("JSON nested 500,000 deep", partial(by_rest, b"[" * 500_000), 422),
            ("10 million JSON values", partial(by_rest, b"[" + b"0," * 10_000_000 + b"0]"), 413),
            ("an ordinary request, afterwards", lambda: upload(server.http, photo).status_code, 200),
        ]
        passed = True
        for name, send, expected in cases:
            start = time.monotonic()
            outcome, seconds = send(), time.monotonic() - start
            print(f"{name}: {outcome} in {1000 * seconds:.0f} ms")
            passed &= outcome == expected and seconds < 1
    sys.exit(int(not passed))


if __name__ == "__main__":
    main()
