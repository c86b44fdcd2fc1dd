"""A real redis-server: the one on PATH, or else conda-forge's, installed once into the user's cache directory."""

import asyncio
import shutil
import socket
import subprocess
import time

import platformdirs
import redis
from filelock import FileLock

START_TIMEOUT_S = 60


def redis_program():
    if found := shutil.which("redis-server"):
        return found
    folder = platformdirs.user_cache_path("lookalike-tests", ensure_exists=True)
    with FileLock(folder / "install.lock"):
        if not (folder / "installed").exists():
            asyncio.run(_install(folder / "redis"))
            (folder / "installed").touch()
    return folder / "redis" / "bin" / "redis-server"


async def _install(prefix):
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], ["redis-server>=7"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:
        raise RuntimeError("redis-server could not be installed from conda-forge: put one on PATH") from error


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
