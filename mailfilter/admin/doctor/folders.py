"""Checks of the state folder, the folders that teach, and the kernel's limits on watching them."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from mailfilter.admin.doctor.account import DROP_INS, Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.config import Config
from mailfilter.config.serving import MEGABYTE
from mailfilter.labels.folders import Folder, administrators
from mailfilter.labels.users import is_other_format, junk_folders
from mailfilter.mailboxes import Reason
from mailfilter.store.lesson import CLASSES

INOTIFY = Path("/proc/sys/fs/inotify")
LOW_DISK_BYTES = 200 * MEGABYTE
DROP_IN = f"install read-maildirs.conf in {DROP_INS}"


def state(config: Config, account: Account) -> Iterator[Finding]:
    folder = config.state
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        yield Finding("state", "fault", f"{nearest} is not a folder", "move it, or change `state`")
        return
    own = [path for path in (*folder.glob("*"), *folder.glob("published/*")) if path.name not in CLASSES]
    with account.acting():
        closed = [path for path in (nearest, *own) if not os.access(path, os.R_OK | os.W_OK)]
    if closed:
        give = "chown -R" if nearest == folder else "install -d -m 700 -o"
        remedy = f"run this as the daemon's user, or: {give} {account.name} {quote(str(folder))}"
        yield Finding("state", "fault", f"{account.name} cannot write to {closed[0]}", remedy)
    elif (free := shutil.disk_usage(nearest).free) < LOW_DISK_BYTES:
        detail = f"{folder} has only {free // MEGABYTE} MB free"
        yield Finding("state", "fault", detail, "free some space: labels and large messages need it")
    else:
        yield Finding(
            "state", "ok", f"{account.name} can {'write to' if nearest == folder else 'create'} {folder}"
        )


def watched(config: Config, account: Account) -> Iterator[Finding]:
    for folder in administrators(config) if config.learning.enabled else ():
        check = f"{folder.label} folder"
        if Path(folder.path).parent == config.state and not os.path.lexists(folder.path):
            continue  # the daemon makes it
        with account.reading():
            closed = list(_unreadable(folder))
        if not closed:
            yield Finding(check, "ok", f"{account.name} can read {folder.path}")
        elif not os.path.exists(folder.path):
            yield Finding(
                check, "fault", f"cannot find {folder.path}", "create it, or mend the path in [learning]"
            )
        else:
            remedy = (
                f"setfacl -R -m u:{account.name}:rX,d:u:{account.name}:rX {quote(folder.path)}, or {DROP_IN}"
            )
            yield Finding(check, "fault", _cannot_read(account, closed), remedy)


def users(config: Config, account: Account) -> Iterator[Finding]:
    if not (config.learning.enabled and config.learning.junk_folders):
        return
    with account.reading():
        found = junk_folders(config)
        closed = [folder.path for folder in found if folder.kind == "closed" or _shut(folder.path)]
        foreign = [folder.path for folder in found if is_other_format(folder.path)]
    if not found:
        remedy = "mend the pattern in `learning.junk_folders`"
        yield Finding("junk folders", "warning", "no folder matches", remedy)
    elif closed:
        yield Finding("junk folders", "fault", _cannot_read(account, closed), DROP_IN)
    elif foreign:
        detail = f"{len(foreign):,} teach nothing because they are not Maildirs, such as {foreign[0]}"
        yield Finding(
            "junk folders", "fault", detail, "learn through IMAPSieve, as docs/learning.md describes"
        )
    else:
        yield Finding("junk folders", "ok", f"{account.name} can read all {len(found)}")


def inotify(config: Config) -> Iterator[Finding]:
    if not (config.learning.enabled and INOTIFY.is_dir()):
        return
    folders = administrators(config)
    watches = sum(max(1, sum(1 for _ in os.walk(folder.path))) for folder in folders)
    needs = {"max_user_instances": len(folders), "max_user_watches": watches}
    limits = {name: int((INOTIFY / name).read_text()) for name in needs}
    short = [name for name in needs if needs[name] > limits[name]]
    for name in short:
        detail = f"{name} is {limits[name]} and {needs[name]} are needed, so new mail waits for a rescan"
        yield Finding("inotify", "warning", detail, f"sysctl -w fs.inotify.{name}={2 * needs[name]}")
    if not short:
        yield Finding("inotify", "ok", f"{watches:,} of {limits['max_user_watches']:,} watches are needed")


def _unreadable(folder: Folder) -> Iterator[str]:
    for entry in folder.listing():
        if isinstance(entry, str):
            if not os.access(entry, os.R_OK):
                yield entry
        elif entry.reason is Reason.UNREADABLE:
            yield entry.path


def _shut(maildir: str) -> bool:
    paths = maildir, f"{maildir}/new", f"{maildir}/cur"
    return any(os.path.exists(path) and not os.access(path, os.R_OK | os.X_OK) for path in paths)


def _cannot_read(account: Account, paths: list[str]) -> str:
    return f"{account.name} cannot read {paths[0]}" + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
