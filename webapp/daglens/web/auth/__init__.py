"""Sign-in through OpenID Connect, and personal API tokens."""
