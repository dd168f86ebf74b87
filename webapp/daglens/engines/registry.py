"""The list of engines. No other module outside an engine's own package imports that engine."""

import copyreg
from collections.abc import Callable
from itertools import combinations

from daglens.resolver.engine import Engine
from daglens.resolver.secrets.key_rules import GENERIC_KEY_ROLES

from . import cannectors, dagu

#: By id. The releases of a family are listed newest first, and the first engine is the default.
ENGINES: dict[str, Engine] = {engine.id: engine for engine in (*dagu.ENGINES, *cannectors.ENGINES)}
DEFAULT_ENGINE = next(iter(ENGINES.values()))
#: The roles of all engines apply to every file, because a broken file or a code block has no certain engine.
SECRET_KEY_ROLES = GENERIC_KEY_ROLES.merge_roles(engine.secret_key_roles for engine in ENGINES.values())
#: Modules that are slow to import, which a server's workers load at startup.
PRELOADED_MODULES = dagu.SLOW_MODULES


def get_engine(engine_id: str) -> Engine:
    """Return the engine `engine_id`. Raise `ValueError` if there is none."""
    if engine_id not in ENGINES:
        raise ValueError(f"Unknown engine {engine_id!r}; expected one of {', '.join(ENGINES)}.")
    return ENGINES[engine_id]


def list_newest_releases() -> list[Engine]:
    """Return the newest release of each family, starting with the default engine."""
    newest_by_family: dict[str, Engine] = {}
    for engine in ENGINES.values():
        newest_by_family.setdefault(engine.family, engine)
    return list(newest_by_family.values())


def list_releases(engine: Engine) -> list[Engine]:
    """Return the releases of the family of `engine`, newest first."""
    return [release for release in ENGINES.values() if release.family == engine.family]


def list_upgrades(engine: Engine) -> list[tuple[Engine, Engine]]:
    """Return the old and the new release of each upgrade that starts or ends at `engine`."""
    return [(old, new) for new, old in combinations(list_releases(engine), 2) if engine in (old, new)]


def _reduce_engine(engine: Engine) -> tuple[Callable[[str], Engine], tuple[str]]:
    """Pickle an engine as its id, so that a project from a worker refers to this process's singletons."""
    return get_engine, (engine.id,)


for _engine in ENGINES.values():
    copyreg.pickle(type(_engine), _reduce_engine)
