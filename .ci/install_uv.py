"""Install uv into the directory named by the first argument, using only the standard library."""

import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

PIP_INDEX_URL = "https://pypi.org/simple/pip/"


def download_pip_wheel(download_directory: Path) -> Path:
    """Download the latest pip wheel into `download_directory` and return its path."""
    index_html = urlopen(PIP_INDEX_URL).read().decode()
    wheel_urls = re.findall(r'href="([^"#]*/pip-[\d.]+-py3-none-any\.whl)', index_html)
    wheel_path = download_directory / "pip.whl"
    wheel_path.write_bytes(urlopen(urljoin(PIP_INDEX_URL, wheel_urls[-1])).read())
    return wheel_path


def build_pip_command(download_directory: Path) -> list[str]:
    """Return the command that runs pip. If Python has no pip, run it from a wheel saved in `download_directory`."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    return [sys.executable, f"{download_pip_wheel(download_directory)}/pip"]


def install_uv(target_directory: str) -> None:
    """Install uv's wheel into `target_directory`."""
    options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--target", target_directory]
    with tempfile.TemporaryDirectory() as download_directory:
        subprocess.run([*build_pip_command(Path(download_directory)), "install", *options, "uv"], check=True)


if __name__ == "__main__":
    install_uv(sys.argv[1])
