"""Users' Junk folders that are given to `learn`. They teach just what they would teach the daemon."""

import os
from collections.abc import Iterable, Sequence

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.config import Config
from mailfilter.labels import users
from mailfilter.labels.folder_pass import FolderPass
from mailfilter.labels.folders import Folder
from mailfilter.store import examples
from mailfilter.store.node import Node


def as_users_folders(config: Config, matches: Iterable[Folder]) -> list[Folder]:
    """Give each match its user. A folder that the daemon reads keeps the user whom the config gives it."""
    watched = {os.path.realpath(each.path): each for each in users.junk_folders(config)}
    folders = []
    for match in matches:
        path = os.path.abspath(match.path)
        if match.wild and os.path.islink(path):  # Its user could have pointed it at somebody else's mail.
            continue
        # One user's odd folder must not stop the rest, so among a glob's matches it is only skipped.
        if not match.wild and (not os.path.isdir(path) or users.is_other_format(path)):
            raise MailfilterError(f"{match.path} is not a Maildir folder, which --junk needs")
        above = [name for name in match.wild if name != os.path.basename(path)]
        folders.append(
            watched.get(os.path.realpath(path)) or Folder(path, "spam", users.owner(path, above), "junk")
        )
    return folders


def learn_moves(node: Node, folders: Sequence[Folder], progress: Progress) -> int:
    """Read the folders, and return how many examples of spam their users have now given."""
    for folder in folders:
        FolderPass(node, folder, progress).whole()
    with node.database.read() as db:
        tally = examples.tally(db)
    return sum(tally[source, "spam"] for source in {folder.source for folder in folders})


def count_messages(config: Config, folders: Iterable[Folder]) -> int:
    """How many messages lie in the folders, whoever put them there."""
    return sum(isinstance(entry, str) for folder in folders for entry in users.listing(config, folder))
