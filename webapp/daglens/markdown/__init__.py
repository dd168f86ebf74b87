"""Workflow examples in Markdown pages.

Every frontend takes an example through the same modules: `planning` decides what it loads, `checking` loads and
judges it, and `widgets` draws it. `preview` renders pages, and `site_page` and `extension` build docs sites.
"""
