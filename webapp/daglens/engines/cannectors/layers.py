"""Maps each root key of a pipeline to the layer of the values under it."""

from daglens.resolver.values import Layer

#: The optional root key that wraps a whole pipeline.
WRAPPER_KEY = "connector"
#: The root keys that hold modules.
MODULE_KEYS = ("input", "filters", "output")
#: The keys that a top-level module inherits from `defaults`.
INHERITED_KEYS = ("onError", "timeoutMs", "retry")

_LAYERS_BY_ROOT_KEY: dict[str | None, Layer] = {
    "defaults": Layer.DEFAULTS,
    **dict.fromkeys(MODULE_KEYS, Layer.CALL_SITE),
}


def get_root_key_layer(root_key: str | None) -> Layer:
    """Return the layer of the values under `root_key`. None stands for the root map itself."""
    return _LAYERS_BY_ROOT_KEY.get(root_key, Layer.WORKFLOW)
