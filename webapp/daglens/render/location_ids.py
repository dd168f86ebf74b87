"""Short ids by which a form names a value without containing it."""

from hashlib import blake2b

from daglens.resolver.values import Span

_ID_BYTES = 6


def compute_location_id(span: Span | None) -> str:
    """Return an id that depends on `span` alone. The parts of a string that was split share it."""
    return blake2b(ascii(tuple(span or ())).encode(), digest_size=_ID_BYTES).hexdigest()
