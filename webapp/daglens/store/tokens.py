"""Generates unguessable tokens and keys, and the fingerprints that are stored instead of secrets."""

import secrets
from hashlib import sha256

#: The key of an older review may lack this prefix.
REVIEW_KEY_PREFIX = "r"
DRAFT_KEY_PREFIX = "draft"

_KEY_LENGTH = 32


def generate_token() -> str:
    """Return 32 random hexadecimal digits."""
    return secrets.token_hex(16)


def generate_key(prefix: str) -> str:
    """Return a 32-character key: `prefix`, then random hexadecimal digits."""
    return (prefix + generate_token())[:_KEY_LENGTH]


def derive_key(secret: str, prefix: str = "") -> str:
    """Return a key that starts with `prefix`, is always the same for `secret`, and is as hard to guess."""
    return (prefix + compute_fingerprint(secret))[:_KEY_LENGTH]


def compute_fingerprint(secret: str) -> str:
    """Return the SHA-256 hex digest of `secret`. The database stores this, never the cookie or personal token."""
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()
