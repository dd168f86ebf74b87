"""Parses `DAGLENS_*` environment variables as typed values."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from ipaddress import ip_address
from urllib.parse import urlsplit

_PREFIX = "DAGLENS_"
#: Variables that other commands and the tests read, without the prefix.
_NON_SERVER_SUFFIXES = {"TOKEN", "REVIEW", "SERVER", "MORE_CASES", "TEST_EVERYTHING"}
_TRUE_VALUES = ("1", "true", "yes", "on")
_FALSE_VALUES = ("", "0", "false", "no", "off")
_BYTES_PER_UNIT = {"": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_BYTE_SIZE_PATTERN = re.compile(r"(?P<count>[1-9]\d{0,14}) ?(?P<unit>[kmgt]b)?")
_HOST_PATTERN = r"[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\]"
_URL_PATTERN = re.compile(
    rf"(?P<scheme>https?)://(?P<host>{_HOST_PATTERN})(?::(?P<port>\d{{1,5}}))?(?P<path>(?:/[\w~-][\w.~-]*)*/?)",
    re.IGNORECASE | re.ASCII,
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_MAX_PORT = 65_535


class SettingsError(Exception):
    """A setting is invalid. The message names the variable."""


def get_hostname(url: str) -> str:
    """Return the lowercase host name of `url`, or "" if it has none or is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback IP address."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class EnvParser:
    """Reads variables from `environ` and records which names were read. An empty variable counts as unset.

    A getter raises `SettingsError` for an invalid value. The message never quotes the value, which may be a secret.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._known_suffixes = set(_NON_SERVER_SUFFIXES)

    def get_string(self, name: str) -> str:
        """Return the variable `name` without surrounding whitespace, or "" if it is unset."""
        self._known_suffixes.add(name.removeprefix(_PREFIX))
        return self._environ.get(name, "").strip()

    def get_comma_list(self, name: str) -> tuple[str, ...]:
        """Return the non-empty comma-separated items of `name`. An item may contain spaces."""
        items = [item.strip() for item in self.get_string(name).split(",")]
        return tuple(item for item in items if item)

    def get_word_list(self, name: str) -> tuple[str, ...]:
        """Return the items of `name`, separated by commas or whitespace."""
        return tuple(self.get_string(name).replace(",", " ").split())

    def get_hostnames(self, name: str) -> tuple[str, ...]:
        """Return the host names listed in `name`, in lowercase and without IPv6 brackets."""
        hosts = [word.lower() for word in self.get_word_list(name)]
        if not all(re.fullmatch(_HOST_PATTERN, host) for host in hosts):
            raise SettingsError(f"{name} must list host names, such as example.com, with no scheme, port, `@` or `*`.")
        return tuple(host.strip("[]") for host in hosts)

    def get_bool(self, name: str) -> bool:
        """Return `name` as a boolean, or False if it is unset."""
        text = self.get_string(name).lower()
        if text in _TRUE_VALUES:
            return True
        if text in _FALSE_VALUES:
            return False
        raise SettingsError(f"{name} must be 1 or 0.")

    def get_int(self, name: str, default: int, minimum: int, maximum: int) -> int:
        """Return `name` as an integer from `minimum` to `maximum` inclusive, or `default` if it is unset."""
        text = self.get_string(name) or str(default)
        if not (re.fullmatch(r"\d{1,15}", text) and minimum <= int(text) <= maximum):
            raise SettingsError(f"{name} must be an integer from {minimum} to {maximum}.")
        return int(text)

    def get_byte_size(self, name: str, default: int) -> int:
        """Return `name` as a byte count, or `default` if it is unset. The units KB to TB are powers of 1,000."""
        match = _BYTE_SIZE_PATTERN.fullmatch(self.get_string(name).lower() or str(default))
        if not match:
            raise SettingsError(f"{name} must be a size, such as 500MB or 20GB.")
        return int(match["count"]) * _BYTES_PER_UNIT[match["unit"] or ""]

    def get_url(self, name: str) -> str:
        """Return `name` as an HTTP or HTTPS URL, or "" if it is unset.

        The URL is normalized as in a browser: lowercase scheme and host, and no default port.
        """
        text = self.get_string(name)
        if not text:
            return ""
        match = _URL_PATTERN.fullmatch(text)
        if not match or int(match["port"] or 0) > _MAX_PORT or not get_hostname(text):
            raise SettingsError(f"{name} must be a URL such as https://example.com/path, with no query.")
        scheme = match["scheme"].lower()
        authority = match["host"].lower()
        if match["port"] not in (None, _DEFAULT_PORTS[scheme]):
            authority += f":{match['port']}"
        return f"{scheme}://{authority}{match['path']}"

    def check_unknown_variables(self) -> tuple[str, ...]:
        """Return a warning for each `DAGLENS_*` variable that no getter has read.

        Raise `SettingsError` if one resembles a known name. The rest are only warnings because Kubernetes derives
        variables such as `DAGLENS_SERVICE_HOST` from a service's name.
        """
        unknown_names = sorted(
            name
            for name in self._environ
            if name.upper().startswith(_PREFIX) and name.removeprefix(_PREFIX) not in self._known_suffixes
        )
        for name in unknown_names:
            suggestions = get_close_matches(name.upper().removeprefix(_PREFIX), self._known_suffixes, n=1, cutoff=0.75)
            if suggestions:
                raise SettingsError(f"{name} is not a setting. Did you mean {_PREFIX}{suggestions[0]}?")
        return tuple(f"{name} is not a setting, so it is ignored." for name in unknown_names)
