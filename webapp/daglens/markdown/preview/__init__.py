"""Checks the examples in a project's Markdown pages, and renders the pages as HTML."""
