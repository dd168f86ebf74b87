"""Stores reviews: access, revisions, discussion and presence."""

from ..database import Database
from .access import ReviewAccessRepository
from .discussion import DiscussionRepository
from .presence import PresenceRepository
from .revisions import RevisionRepository


class ReviewStore:
    """The review repositories of one database."""

    def __init__(self, database: Database) -> None:
        self.access = ReviewAccessRepository(database)
        self.revisions = RevisionRepository(database)
        self.discussions = DiscussionRepository(database)
        self.presence = PresenceRepository(database)
