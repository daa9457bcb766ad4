"""`mailfilter learn`."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from mailfilter.api.errors import MailfilterError
from mailfilter.api.progress import Progress
from mailfilter.cli.options import json_option
from mailfilter.cli.storing import open_node, with_store
from mailfilter.cli.terminal import progress_bars, warn
from mailfilter.config import Config, default_state
from mailfilter.daemon import announcement
from mailfilter.labels import label_queue
from mailfilter.labels.folders import Folder, printable_path
from mailfilter.labels.lessons import teachable
from mailfilter.labels.paths import LabelledPaths, SkipSummary, path_argument
from mailfilter.mail.message import Message
from mailfilter.mailboxes import Skipped
from mailfilter.store.errors import StoreError
from mailfilter.store.lesson import Label, source_of

Given = tuple[Message, Label, str]
"""With its source."""
_DAEMON_SECONDS = 2.0
_AMPLE_SPAM = 300
"""With fewer examples of spam, a model is cautious and misses much."""


@click.command("learn")
@click.option("--ham", multiple=True, type=path_argument, metavar="PATH", help="Good mail.")
@click.option("--spam", multiple=True, type=path_argument, metavar="PATH", help="Spam.")
@click.option(
    "--junk",
    multiple=True,
    type=path_argument,
    metavar="PATH",
    help="Users' Junk folders. What a user moved there is their label; what a filter filed is left out.",
)
@click.option(
    "--forget", multiple=True, type=path_argument, metavar="PATH", help="Mail to remove from the examples."
)
@click.option("--user", metavar="ADDRESS", help="Speak for this user, not for the administrator.")
@click.option("--socket", type=Path, metavar="FILE", help="Submit through this socket; never open a store.")
@json_option
@with_store
def command(
    config: Config,
    junk: tuple[Path, ...],
    user: str | None,
    socket: Path | None,
    as_json: bool,
    **paths: tuple[Path, ...],
) -> None:
    """Record labels. A running daemon then retrains; without one, run `train`.

    A PATH is a message, an mbox, a Maildir, a folder of those, a glob in quotes such as
    'vmail/*/*/.Junk', or - for standard input.
    """
    labels: tuple[Label, ...] = ("ham", "spam", "forget")
    given = [(label, path) for label in labels for path in paths[label]]
    if not (given or junk):
        raise click.UsageError("Give at least one of --ham, --spam, --junk and --forget.")
    socket = socket or _socket_for_stranger(config, user)
    if junk and (user or socket):
        raise click.UsageError("--junk needs the store itself, and does not go with --user or a socket.")
    sources = LabelledPaths(given, junk)
    counts = Counter(dict.fromkeys([*labels, "skipped"], 0))
    with progress_bars() as progress:
        labelled = _read(sources, user, counts, progress)
        if junk:
            how = _record_with_junk(config, labelled, sources.junk, counts, progress)
        elif socket:
            how = _send(socket, labelled, user)
        elif [str(path) for _, path in given] == ["-"] and announcement.daemon_runs(config):
            how = _hand_to_daemon(config, labelled)
        else:
            how = _record(config, labelled)
    if counts.total() == counts["skipped"] and not junk:
        raise MailfilterError("nothing was learned: there is no message in what was given")
    summary = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    summary = summary.replace("forget", "to forget") or "0 spam"
    click.echo(json.dumps(counts) if as_json else f"{summary}: {how}")


def _read(
    paths: LabelledPaths, user: str | None, counts: Counter[str], progress: Progress
) -> Iterator[Given]:
    skipped = SkipSummary()
    for label, path in paths.given:
        before = counts.total()
        for folder, mail in paths.read(label, path):
            for item in teachable(mail):
                progress("Learning", counts.total(), None)
                counts["skipped" if isinstance(item, Skipped) else label] += 1
                if isinstance(item, Skipped):
                    skipped.add(item)
                else:
                    yield item, label, source_of(printable_path(user)) if user else folder.source
        if counts.total() == before and len(paths.given) > 1:
            warn(f"{path} holds no mail")
    skipped.report(warn)


def _socket_for_stranger(config: Config, user: str | None) -> Path | None:
    """An account that does not own the state must not write to it, nor start another."""
    try:
        own = os.geteuid() in (0, config.state.stat().st_uid)
    except FileNotFoundError:
        unasked = user and config.state == default_state()  # a mail user's home, for want of a config
        own = not unasked and (os.geteuid() == 0 or not config.learning.socket)
    except PermissionError:
        own = False
    if not (own or config.learning.socket):
        raise MailfilterError(
            f"{config.state} is not a state folder of this account, and `learning.socket` is not set"
        )
    return None if own else config.learning.socket


def _send(socket: Path, labelled: Iterable[Given], user: str | None) -> str:
    from mailfilter.labels import label_socket

    for message, label, _ in labelled:
        label_socket.send(socket, message.scanned, label, user)
    return "submitted"


def _hand_to_daemon(config: Config, labelled: Iterable[Given]) -> str:
    """The daemon has the store and the model open already, which is most of the cost of one message."""
    queued = _enqueue(config, labelled)
    deadline = time.monotonic() + _DAEMON_SECONDS
    while queued and queued[-1].exists():
        if time.monotonic() > deadline:
            return "queued for the daemon"
        time.sleep(0.005)
    return "recorded"


def _record(config: Config, labelled: Iterable[Given]) -> str:
    from mailfilter.labels.intake import Intake
    from mailfilter.store import bounds

    try:
        node = open_node(config)
    except StoreError as error:
        warn(str(error))
        _enqueue(config, labelled)
        return "queued until the store is back"
    intake = Intake(node)
    for message, label, source in labelled:
        intake.add(message, label, source, time.time())
        if intake.full:
            intake.flush()
    intake.flush()
    bounds.enforce(node.database, config)
    node.installer.update()
    return f"recorded, {intake.news:,} new"


def _record_with_junk(
    config: Config, labelled: Iterable[Given], junk: list[Folder], counts: Counter[str], progress: Progress
) -> str:
    """Junk is read first, so that what the administrator says in the same command is the later word."""
    from mailfilter.labels import given_junk
    from mailfilter.store import examples
    from mailfilter.training import MIN_EXAMPLES

    folders = given_junk.as_users_folders(config, junk)
    node = open_node(config)
    moved = given_junk.learn_moves(node, folders, progress)
    counts["spam"] += moved
    _record(config, labelled)
    with node.database.read() as db:
        spam = examples.by_label(examples.tally(db))["spam"]
    in_junk = given_junk.count_messages(config, folders)
    if spam < MIN_EXAMPLES:
        lack = f"A first model needs {MIN_EXAMPLES - spam} more spam"
    elif spam < min(_AMPLE_SPAM, in_junk / 2):
        lack = "With so little spam, the model will miss much"
    else:
        return "recorded"
    warn(
        f"learned {moved:,} of the {in_junk:,} in Junk; mail that a filter put there teaches nothing. "
        f"{lack}. Wait for users to move more, or look through a Junk folder, take any good mail out, and "
        "give it to `learn --spam`."
    )
    return "recorded"


def _enqueue(config: Config, labelled: Iterable[Given]) -> list[Path]:
    return [label_queue.submit(config, message.scanned, label, source) for message, label, source in labelled]
