"""Running nginx with the sample configuration in `deploy/`."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests import harness

_SAMPLE_CONFIG_PATH = Path(__file__).parent.parent / "deploy/nginx.conf"
_SAMPLE_UPSTREAMS = ("127.0.0.1:8001", "127.0.0.1:8002")
_TEMP_PATH_NAMES = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
_CREATE_CERTIFICATE_COMMAND = (
    "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 "
    "-out daglens.crt -keyout daglens.key"
)


@contextmanager
def run_proxy(directory, port, replicas):
    """Proxy https://127.0.0.1:{port}/daglens/ to the two `replicas`. The logs and certificate go in `directory`."""
    nginx_path = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    harness.require_dependency(nginx_path, "nginx is not installed, so serving behind a proxy was not tested.")
    subprocess.run(_CREATE_CERTIFICATE_COMMAND.split(), cwd=directory, check=True, capture_output=True)
    (directory / "nginx.conf").write_text(_build_config(directory, port, replicas))
    with subprocess.Popen([nginx_path, "-p", directory, "-c", "nginx.conf", "-e", "error.log"]) as process:
        try:
            harness.wait_until(lambda: harness.is_listening(port))
            yield
        finally:
            process.terminate()


def _build_config(directory, port, replicas):
    """Return a complete nginx.conf around the sample, with local ports and all paths inside `directory`."""
    site_config = _SAMPLE_CONFIG_PATH.read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site_config = site_config.replace("/etc/ssl", str(directory)).replace("/var/log/nginx", str(directory))
    for upstream, replica in zip(_SAMPLE_UPSTREAMS, replicas, strict=True):
        site_config = site_config.replace(upstream, urlsplit(replica.url).netloc)
    temp_paths = "".join(f"{name}_temp_path {name};" for name in _TEMP_PATH_NAMES)
    return (
        "daemon off; master_process off; pid pid; events {}\n"
        f"http {{ access_log default.log; {temp_paths}\n{site_config} }}"
    )
