"""The time zones of a page that shows start times: the server's, and the one in which times are shown."""

import time
from datetime import datetime
from typing import NamedTuple

from daglens.analysis.schedule.time_zones import (
    DEFAULT_TIME_ZONE,
    describe_unknown_time_zone,
    is_time_zone,
    list_time_zone_names,
    to_datetime,
)

from .page_context import PageContext


class PageClock(NamedTuple):
    """The Unix time `now`, and the zones that the URL's `server_tz` and `tz` select.

    `server_zone_source` is a phrase that says where `server_zone` comes from. `errors` name the URL's unknown zones.
    """

    now: int
    server_zone: str
    server_zone_source: str
    display_zone: str
    errors: list[str]

    @property
    def zone_names(self) -> list[str]:
        """The names to offer."""
        return list(list_time_zone_names())

    def get_datetime(self, unix_time: int) -> datetime:
        """Return `unix_time` in `display_zone`."""
        return to_datetime(unix_time, self.display_zone)

    def format_time(self, unix_time: int) -> str:
        """Return `unix_time` in `display_zone`, as "Today 08:00", "Mon 11 Jan 08:00" or with its year."""
        moment, today = self.get_datetime(unix_time), self.get_datetime(self.now).date()
        year = "" if moment.year == today.year else f" {moment.year}"
        day = {0: "Today", 1: "Tomorrow"}.get(
            (moment.date() - today).days, f"{moment:%a} {moment.day} {moment:%b}{year}"
        )
        return f"{day} {moment:%H:%M:%S}".removesuffix(":00")


def build_page_clock(context: PageContext) -> PageClock:
    """Return the clock of the request. An unknown zone in the URL is reported and ignored."""
    names = {param: context.args[param].strip() for param in ("server_tz", "tz") if param in context.args}
    zones = {param: name for param, name in names.items() if is_time_zone(name)}
    errors = [describe_unknown_time_zone(name) for param, name in names.items() if param not in zones]
    if "server_tz" in zones:
        server_zone, source = zones["server_tz"], "chosen here"
    elif context.project.time_zone:
        server_zone, source = context.project.time_zone, "from `daglens.toml`"
    else:
        server_zone, source = DEFAULT_TIME_ZONE, "assumed"
    return PageClock(int(time.time()), server_zone, source, zones.get("tz", server_zone), errors)
