"""Render a project's schedule as a widget: timelines and a table. It needs the assets of `widget.py`.

It shows no date and no next run, because a static page would keep them after they have passed.
"""

from collections.abc import Iterable

from markupsafe import Markup

from daglens.analysis.schedule.time_zones import DEFAULT_TIME_ZONE
from daglens.resolver.model import Workflow
from daglens.resolver.secrets import Secrets

from .project_view import ProjectView
from .schedule_summary import build_schedule_summaries
from .templating import render_standalone_template
from .weekly_timeline import build_timeline_notes, build_weekly_timelines
from .widget import NO_LINKS, WidgetLinks, WidgetView
from .widget_element import render_element


def render_schedule_widget(
    project_view: ProjectView,
    secrets: Secrets,
    *,
    workflows: Iterable[Workflow] | None = None,
    time_zone: str | None = None,
    links: WidgetLinks = NO_LINKS,
    is_packed: bool = False,
) -> Markup:
    """Return the `<daglens-schedule>` element for `workflows`, by default all, masked with `secrets`.

    `time_zone` is the server's, by default the project's. The other arguments are those of `render_widget`.
    """
    time_zone = time_zone or project_view.project.time_zone or DEFAULT_TIME_ZONE
    all_summaries = project_view.get_or_compute(build_schedule_summaries, secrets)
    summaries = [all_summaries[workflow] for workflow in (all_summaries if workflows is None else workflows)]
    scheduled_summaries = [summary for summary in summaries if summary.entry_count]
    content = render_standalone_template(
        "widget/schedule.html",
        view=WidgetView(project_view, None, links),
        time_zone=time_zone,
        timelines=build_weekly_timelines(scheduled_summaries, time_zone),
        rows=[(summary, build_timeline_notes(summary, time_zone)) for summary in scheduled_summaries],
        unscheduled_count=len(summaries) - len(scheduled_summaries),
    )
    return render_element("daglens-schedule", {}, [content], is_packed=is_packed)
