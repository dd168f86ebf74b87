"""A minimal WebDriver client for WebKitGTK. Playwright can drive only its bundled WebKit build."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import requests

from tests import harness


class WebKitWindow:
    """A WebDriver session on the driver at `driver_url`."""

    def __init__(self, driver_url):
        session = _send_command(f"{driver_url}/session", capabilities={})
        self._session_url = f"{driver_url}/session/{session['sessionId']}"

    def open(self, url, width):
        """Resize the window to `width` pixels and load `url`."""
        _send_command(f"{self._session_url}/window/rect", width=width, height=900)
        _send_command(f"{self._session_url}/url", url=url)

    def upload_files(self, paths):
        """Select `paths` in the page's first file input."""
        element = _send_command(f"{self._session_url}/element", using="css selector", value="input[type=file]")
        [element_id] = element.values()
        _send_command(f"{self._session_url}/element/{element_id}/value", text="\n".join(map(str, paths)))

    def evaluate(self, expression):
        """Return the value of the JavaScript `expression`."""
        return _send_command(f"{self._session_url}/execute/sync", script=f"return {expression}", args=[])


def _send_command(url, /, **parameters):
    """Post a WebDriver command and return its result."""
    response = requests.post(url, json=parameters, timeout=60)
    assert response.ok, response.text
    return response.json()["value"]


@contextmanager
def launch_window():
    """Start WebKitWebDriver under Xvfb and yield a `WebKitWindow`."""
    is_installed = all(shutil.which(program) for program in ("xvfb-run", "WebKitWebDriver"))
    harness.require_dependency(is_installed, "WebKit needs Debian's xvfb and webkit2gtk-driver")
    port = harness.find_free_port()
    command = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", "WebKitWebDriver", f"--port={port}"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as driver:
        try:
            harness.wait_until(lambda: harness.is_listening(port))
            yield WebKitWindow(f"http://127.0.0.1:{port}")
        finally:
            os.killpg(driver.pid, signal.SIGTERM)
