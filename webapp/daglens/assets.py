"""Locates the templates, static files and examples."""

from pathlib import Path


def get_asset_directory(name: str) -> Path:
    """Return the asset directory `name`: inside the package in a wheel, at the repository root in a checkout."""
    package_directory = Path(__file__).parent
    if (package_directory / name).is_dir():
        return package_directory / name
    return package_directory.parents[1] / name
