"""The vendor's download server."""

import functools
import hashlib
import http.server
import socket
import ssl
import threading

from . import runfiles
from .system import run, write


class _Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, code="-", size="-"):
        self.server.requests.append((self.command, self.path, int(code)))

    def log_message(self, *_):
        pass


class Mirror:
    """Serves `folder` at `url` and `https_url`, on loopback in the lab and outside it. Hosts use `url_for_hosts`."""

    def __init__(self, lab):
        self.folder = lab.folder / "mirror"
        self.folder.mkdir()
        self.requests = []  # (method, path, status)
        self.ca_file = lab.folder / "mirror-ca.pem"
        self._servers = []
        port = self._listen(lab, None)
        self.url = f"http://127.0.0.1:{port}"
        self.url_for_hosts = f"http://{lab.address}:{port}"
        self.https_url = f"https://127.0.0.1:{self._listen(lab, self._certify(lab))}"

    def _certify(self, lab):
        new = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        ca_key, server = lab.folder / "mirror-ca.key", lab.folder / "mirror.pem"
        run(*new, "-subj", "/CN=Lab CA", "-addext", "keyUsage=keyCertSign", "-keyout", ca_key, "-out", self.ca_file)
        new += ["-CA", self.ca_file, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        new += ["-subj", "/CN=Lab mirror", "-addext", f"subjectAltName=IP:127.0.0.1,IP:{lab.address}"]
        run(*new, "-keyout", server, "-out", server)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(server)
        return context

    def _listen(self, lab, tls):
        outside, inside = socket.socket(), lab.network.socket()
        outside.bind(("127.0.0.1", 0))
        port = outside.getsockname()[1]
        inside.bind(("", port))
        for listener in (outside, inside):
            handler = functools.partial(_Handler, directory=self.folder)
            server = http.server.ThreadingHTTPServer(listener.getsockname(), handler, bind_and_activate=False)
            server.socket.close()
            server.socket = tls.wrap_socket(listener, server_side=True) if tls else listener
            server.requests = self.requests
            server.server_activate()
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            self._servers.append(server)
        return port

    def add(self, path, content, checksum=False):
        """Publishes bytes or text, with `<path>.sha256sum` if asked. Returns the file."""
        file = write(self.folder / path, content)
        if checksum:
            write(self.folder / f"{path}.sha256sum", f"{sha256(file)}  {file.name}\n")
        return file

    def add_driver(self, version, checksum=True, **options):
        """Publishes a stand-in runfile; `options` are those of `runfiles.driver`."""
        built = runfiles.driver(version, **options)
        return self.add(f"{version}/{built.name}", built.read_bytes(), checksum)

    def add_fabric_manager(self, version, checksum=False):
        built = runfiles.fabric_manager(version)
        return self.add(built.name, built.read_bytes(), checksum)

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()


def sha256(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
