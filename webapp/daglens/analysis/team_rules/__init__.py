"""Team rules: conditions on effective values that a project declares in `daglens.toml`."""
