"""The light theme's colours, for images that have no stylesheet."""

#: Keyed by the custom property names in `static/css/base.css`. A test checks that the values agree.
PALETTE = {
    "surface": "#ffffff",
    "surface-muted": "#f6f7f9",
    "surface-hover": "#eceef3",
    "border": "#cdd2dc",
    "text": "#1b1f27",
    "muted": "#556076",
    "edge": "#8791a4",
    # Layers.
    "built-in": "#5a6373",
    "base": "#0b6d64",
    "defaults": "#1d55d8",
    "template": "#8226d6",
    "call-site": "#b03a09",
    "workflow": "#b0186b",
    "engine": "#5f6207",
    # Severities.
    "error": "#b3261e",
    "warning": "#84500a",
}
