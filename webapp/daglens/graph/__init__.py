"""Draw a workflow: select steps, build their cards, lay them out, and write SVG, PNG, Mermaid or DOT."""
