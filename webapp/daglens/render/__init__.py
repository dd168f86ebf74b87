"""Masked view models of a resolved project, and its text, JSON, HTML and export formats."""
