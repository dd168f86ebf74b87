"""The Python-Markdown extension, which replaces each `daglens` code block with a graph when a docs site is built."""
