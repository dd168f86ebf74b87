"""Render regions: the parts of a page that htmx updates without reloading the rest.

A region is a partial template. Its name is the template's file name with hyphens for underscores, and is also the id
of its root element, which htmx swaps out of band.
"""

from collections.abc import Mapping, Sequence

from flask import render_template, request

from .page_context import PageContext

#: The regions that every project page has.
_COMMON_REGIONS = ("partials/app_header", "partials/review_bar", "partials/thread_counts")

#: The template variables that differ in some regions, by template path.
_Overrides = Mapping[str, Mapping[str, object]]


def render_regions(
    context: PageContext, regions: Sequence[str] = (), overrides: _Overrides | None = None, **variables: object
) -> str:
    """Return the HTML of those `regions` and common regions that the `X-Regions` header names.

    `regions` are template paths without `.html`. The common regions, and all regions if the `X-Morph` header is set,
    are morphed instead of replaced, which preserves open menus and typed text.
    """
    requested_names = request.headers.get("X-Regions", "").split()
    should_morph_all = "X-Morph" in request.headers
    fragments = []
    for region in (*_COMMON_REGIONS, *regions):
        if _get_region_name(region) in requested_names:
            swap_style = "outerMorph" if should_morph_all or region in _COMMON_REGIONS else "true"
            region_variables = {"view": context, **variables, **(overrides or {}).get(region, {})}
            fragments.append(render_template(f"{region}.html", is_swap=swap_style, **region_variables))
    return "".join(fragments)


def render_page(
    template: str,
    context: PageContext,
    regions: Sequence[str],
    overrides: _Overrides | None = None,
    **variables: object,
) -> str:
    """Return the HTML of `template` or, if the request has an `X-Regions` header, of the requested `regions`."""
    if request.headers.get("X-Regions"):
        return render_regions(context, regions, overrides, **variables)
    return render_template(template, view=context, **variables)


def _get_region_name(template_path: str) -> str:
    _, _, file_stem = template_path.partition("/")
    return file_stem.replace("_", "-")
