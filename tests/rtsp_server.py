"""A real RTSP server, MediaMTX, and a camera that publishes to it."""

import socket
import subprocess
import threading
import time
from contextlib import suppress

import av
from conda_programs import program
from harness import wait_until

RATE = 10


class RtspServer:
    """On loopback and TCP only. It keeps its port when it is started again."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        self.url, self._folder = f"rtsp://{address}/camera", folder
        off = "".join(f"{each}: false\n" for each in ("rtmp", "hls", "webrtc", "srt"))
        settings = f"rtspAddress: {address}\nrtspTransports: [tcp]\nreadTimeout: 60s\n{off}paths:\n  camera:\n"
        (folder / "mediamtx.yml").write_text(settings)

    def __enter__(self):
        self._log = self._folder / "mediamtx.log"
        with self._log.open("w") as output:
            command = [program("mediamtx", ">=1.17"), "mediamtx.yml"]
            self.process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        self.wait_for("[RTSP]")
        return self

    def wait_for(self, text):
        wait_until(lambda: text in self._log.read_text())

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class RtspCamera:
    """H.264 of `scene`, in real time. While that is None, it stays connected and sends nothing."""

    def __init__(self, server, scene):
        self.scene, self._server = scene, server
        self._is_off = threading.Event()
        self._thread = threading.Thread(target=self._publish, args=scene.size, daemon=True)

    def _publish(self, width, height):
        options = {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(self._server.url, "w", format="rtsp", options=options) as output:
            coding = {"preset": "ultrafast", "tune": "zerolatency", "g": "5", "qp": "12"}
            stream, start = output.add_stream("libx264", RATE, coding, width=width, height=height), time.monotonic()
            while not self._is_off.wait(1 / RATE):
                if scene := self.scene:
                    frame = av.VideoFrame.from_image(scene)
                    frame.pts = int((time.monotonic() - start) * RATE)
                    output.mux(stream.encode(frame))

    def __enter__(self):
        self._thread.start()
        self._server.wait_for("is publishing")
        return self

    def __exit__(self, *_):
        self._is_off.set()
        self._thread.join()
