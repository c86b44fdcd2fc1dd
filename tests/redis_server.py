"""A real redis-server."""

import socket
import subprocess
import time

import redis
from conda_programs import program

START_TIMEOUT_S = 60


def redis_program():
    return program("redis-server", ">=7")


class RedisServer:
    """Durable, as the deployment files set it up. It keeps its port and its data when it is started again."""

    def __init__(self, folder, fsync="always"):
        self._fsync = fsync
        folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self._folder = f"redis://127.0.0.1:{self.port}/0", folder
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        log = self._folder / "redis.log"
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes --appendfsync {self._fsync}".split()
        with log.open("w") as output:
            self.process = subprocess.Popen([redis_program(), *options], cwd=self._folder, stdout=output, stderr=output)
        deadline = time.monotonic() + START_TIMEOUT_S
        while "Ready to accept connections" not in log.read_text():
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
