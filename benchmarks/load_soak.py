"""Memory over a long run of mixed sizes and formats, on both transports, with prompt sets being rewritten."""

import itertools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import psutil
from load_setup import (
    LARGE_EXAMPLES,
    encoded,
    options,
    peak_resident_bytes,
    picture,
    saved,
    scratch,
    serving,
    unseen,
    upload,
)

from lookalike.proto import lookalike_pb2, lookalike_pb2_grpc
from lookalike.service.settings import MIB

BURST = 4
MAX_BYTES = 1.5e9
GIANT_EVERY, TILED_EVERY = 40, 50
PHOTOS = [((1920, 1080), "JPEG"), ((4000, 3000), "JPEG"), ((3000, 4000), "JPEG"), ((8000, 6000), "JPEG")]
OTHERS = [((2400, 1600), "PNG"), ((3000, 200), "PNG")]


def main() -> None:
    given, draw = options(__doc__, seconds=600, rate=0.5), random.Random(0)
    photo = picture("astronaut")
    files = [saved(photo.resize(size), format) for size, format in PHOTOS + OTHERS]
    files += [saved(photo.resize((draw.randint(64, 1200), draw.randint(64, 1200))), "JPEG") for _ in range(18)]
    giant = saved(photo.resize((12_000, 9_000), 0), "PNG", compress_level=1)  # cannot be decoded at a smaller size

    with scratch() as folder, serving(given, folder) as server, grpc.insecure_channel(server.grpc_address) as channel:
        stub, process = lookalike_pb2_grpc.LookalikeStub(channel), psutil.Process(server.process.pid)

        def send(index: int) -> None:
            file = unseen(giant if index % GIANT_EVERY == 0 else random.Random(index).choice(files))
            if index % TILED_EVERY == 1:
                upload(server.http, unseen(files[1]), [{"box": [2000, 1500, 2090, 1590]}]).raise_for_status()
            elif index % 7 == 0:
                body = {"images": [{"image": encoded(file), "examples": LARGE_EXAMPLES}]}
                server.http.put("/v1/prompt-sets/soak", json=body).raise_for_status()
            elif index % 3 == 0:
                stub.Detect(lookalike_pb2.DetectRequest(image=file, prompt_set="soak"))
            else:
                upload(server.http, file).raise_for_status()

        send(0)
        start, numbers, by_minute = time.monotonic(), itertools.count(1), {}
        with ThreadPoolExecutor(BURST) as pool:
            while (elapsed := time.monotonic() - start) < given.seconds:
                list(pool.map(send, itertools.islice(numbers, BURST)))
                by_minute.setdefault(int(elapsed // 60), []).append(process.memory_info().rss)
                time.sleep(max(elapsed + BURST / given.rate - (time.monotonic() - start), 0))
        peak = peak_resident_bytes(server)

    print(f"{next(numbers)} requests, all successful")
    print("median resident MiB by minute:", [round(np.median(sizes) / MIB) for sizes in by_minute.values()])
    print(f"peak resident: {peak / MIB:.0f} MiB")
    sys.exit(int(peak > MAX_BYTES))


if __name__ == "__main__":
    main()
