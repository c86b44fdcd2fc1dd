"""A network between a client and a server, which a test can break."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        yield server.server_address[1]
        server.shutdown()


class Relay(ThreadingTCPServer):
    """Passes bytes to and from a port, and breaks the connection in place of the next reply that holds `lose`."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, target, port=0):
        self.lose, self.callers = None, []
        relay = self

        class Handler(BaseRequestHandler):
            def handle(self):
                relay.callers.append(self.request)
                with socket.create_connection(("127.0.0.1", target)) as server:
                    threading.Thread(target=relay.pump, args=[self.request, server, False], daemon=True).start()
                    relay.pump(server, self.request, True)

        super().__init__(("127.0.0.1", port), Handler)

    def server_close(self):
        super().server_close()
        for caller in self.callers:
            with suppress(OSError):
                caller.shutdown(socket.SHUT_RDWR)

    def pump(self, source, sink, replies):
        with suppress(OSError):
            while data := source.recv(65536):
                if replies and self.lose and self.lose in data:
                    self.lose = None
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
