"""The members who currently have a review open."""

from typing import NamedTuple

from daglens.store import Store
from daglens.store.reviews.records import ReviewMember


class ActiveUsers(NamedTuple):
    """The presence state for one member.

    `others` has the display name of each other active member, or None for one without a name. `presenter` is a label
    for the one among them who is presenting, if any. `is_presenting` is True if the member is the presenter.
    """

    others: list[str | None]
    presenter: str | None
    is_presenting: bool


def fetch_active_users(store: Store, member: ReviewMember) -> ActiveUsers:
    """Return the presence state of the review of `member`, from recent heartbeats."""
    names_by_person = store.reviews.presence.get_active_users(member.review)
    other_names = {person: name for person, name in names_by_person.items() if person != member.person}
    presenter = member.review.presenter
    presenter_label = None
    if presenter and presenter in other_names:
        presenter_label = other_names[presenter] or "the presenter"
    return ActiveUsers(list(other_names.values()), presenter_label, is_presenting=presenter == member.person)
