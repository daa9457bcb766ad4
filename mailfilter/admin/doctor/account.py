"""The account that the daemon runs as. Root may do anything, so its own permissions prove nothing."""

import encodings.idna  # noqa: F401  (sockets load it late, when the account may be unable to read Python)
import os
import pwd
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

DROP_INS = Path("/etc/systemd/system/mailfilter.service.d")


def drop_ins() -> str:
    """The text of all the unit's drop-ins."""
    return "\n".join(path.read_text(errors="replace") for path in DROP_INS.glob("*.conf"))


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    groups: list[int]
    """The primary one first."""

    @classmethod
    def of(cls, state: Path) -> Self:
        """For root, the state folder's owner. For anyone else, themselves."""
        uid, gid = os.geteuid(), os.getegid()
        if uid == 0 and os.path.exists(state):
            uid, gid = state.stat().st_uid, state.stat().st_gid
        with suppress(KeyError):
            user = pwd.getpwuid(uid)
            return cls(user.pw_name, uid, [user.pw_gid, *os.getgrouplist(user.pw_name, user.pw_gid)])
        return cls(str(uid), uid, [gid])

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Have only this account's permissions for a while."""
        if os.geteuid() == self.uid:
            yield
            return
        gid, groups = os.getegid(), os.getgroups()
        try:
            os.setgroups(self.groups)
            os.setresgid(self.groups[0], self.groups[0], -1)
            os.setresuid(self.uid, self.uid, 0)
            yield
        finally:
            os.setresuid(0, 0, 0)
            os.setresgid(gid, gid, -1)
            os.setgroups(groups)

    def reading(self) -> AbstractContextManager[None]:
        """The same, unless the systemd drop-in that lets the daemon read any file in sight is installed."""
        return nullcontext() if "CAP_DAC_READ_SEARCH" in drop_ins() else self.acting()
