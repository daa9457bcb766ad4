"""Whether a site is so small that its users have nobody to bear their labels out."""

from sqlalchemy import Connection

from mailfilter.config import Config
from mailfilter.labels.users import junk_folders
from mailfilter.mail.recipients import people
from mailfilter.store import audience
from mailfilter.store.lesson import USER

SMALL = 2


def is_small(config: Config, db: Connection) -> bool:
    return known_mailboxes(config, db) <= SMALL


def known_mailboxes(config: Config, db: Connection) -> int:
    """How many mailboxes labels, history and Junk folders show. Past SMALL, there may be more."""
    known = audience.labelling_users(db, limit=2 * SMALL + 1)  # Each person may go by two names.
    if people(known) <= SMALL:
        known |= audience.main_recipients(db)
        known.update(folder.source.removeprefix(USER) for folder in junk_folders(config))
    return people(known)
