"""The logic of reviews that needs no request: revisions, threads, "viewed" marks and presence."""

from .context import CommentTarget, ReviewContext
from .located_threads import LocatedThread, count_open_threads
from .service import ReviewService

__all__ = ["CommentTarget", "LocatedThread", "ReviewContext", "ReviewService", "count_open_threads"]
