"""An HTTP server for a directory, bound to the loopback interface."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class FaultInjectingHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("?stall-headers"):
            self.server.is_stopping.wait()
        else:
            super().do_GET()

    def copyfile(self, source, destination):
        content = source.read()
        if self.path.endswith("?stall-body"):
            self.server.is_stopping.wait()
        elif self.path.endswith("?truncate"):
            destination.write(content[: content.index(b"\n\n") + 2])
        else:
            destination.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_directory(directory):
    """Yield the URL of `directory`. A query string injects a failure.

    "?truncate" closes the connection after the first sentence. "?stall-headers" and "?stall-body" never send that part.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(FaultInjectingHandler, directory=directory)) as server:
        server.is_stopping = threading.Event()
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.is_stopping.set()
            server.shutdown()
            thread.join()
