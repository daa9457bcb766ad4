"""The [learning] and [store] sections."""

from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta, structs

from mailfilter.config.section import Section

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]
USER_SHARE, USER_ALLOWANCE = 0.25, 100


class LearningConfig(Section, frozen=True):
    enabled: bool = True
    """False makes a scan-only node: it follows the store's model, but watches no folders and never trains."""
    ham: tuple[Path, ...] = ()
    """Folders of good mail, watched beside STATE/ham."""
    spam: tuple[Path, ...] = ()
    """Folders of spam, watched beside STATE/spam."""
    ham_reports: tuple[Path, ...] = ()
    """Folders of mail whose attached messages are ham."""
    spam_reports: tuple[Path, ...] = ()
    """Folders of mail whose attached messages are spam."""
    junk_folders: tuple[Path, ...] = ()
    """Globs that match users' Junk folders. The wildcards, last first and joined by @, name the user."""
    ham_from_sent: bool = False
    """Learn those users' sent mail as ham."""
    ham_from_inbox_days: Annotated[float, Meta(ge=0)] | None = None
    """Learn their read mail as ham once it has stayed in the inbox for this many days."""
    user_share: Annotated[float, Meta(gt=0, le=1)] = USER_SHARE
    """The largest share of a class that one user may supply."""
    user_allowance: Count = USER_ALLOWANCE
    """Examples of each class that a user may supply whatever their share."""
    agreeing_users: Count = 3
    """How many users must make a correction before it covers everyone's mail."""
    socket: Path | None = None
    """The Unix socket through which other accounts run `learn`."""
    socket_group: str | None = None
    """The group that may use the socket. Unset, it is the daemon's own."""
    quiet_seconds: Positive = 2.0
    """Retrain once no label has changed for this long."""
    retrain_seconds: Positive = 3600.0
    """Retrain at least this often while labels keep changing."""
    rescan_seconds: Positive = 60.0
    """How often folders are listed in full, for changes that the kernel did not report."""
    stall_seconds: Positive = 600.0
    """A trainer that makes no progress for this long is replaced."""

    def shares(self, *, small_site: bool) -> Self:
        """The limits on one user's share. A site with one or two mailboxes has none, unless it sets them."""
        unset = (self.user_share, self.user_allowance) == (USER_SHARE, USER_ALLOWANCE)
        return structs.replace(self, user_share=1) if small_site and unset else self

    def __post_init__(self) -> None:
        labelled = (*self.ham, *self.ham_reports), (*self.spam, *self.spam_reports)
        for ham in labelled[0]:
            for spam in labelled[1]:
                if ham.is_relative_to(spam) or spam.is_relative_to(ham):
                    raise ValueError(f"the ham folder {ham} overlaps the spam folder {spam}")


class StoreConfig(Section, frozen=True):
    url: str | None = None
    """A `postgresql://` URL that several nodes share. Unset, the store is SQLite in the state folder."""
    max_examples: Annotated[int, Meta(ge=20)] = 100_000
    """Beyond this many, the oldest examples of the larger class are dropped."""
    max_age_days: Positive = 730.0
    """Examples that only users labelled are dropped after this long, but a class keeps 1,000."""

    def __post_init__(self) -> None:
        if self.url and not self.url.startswith(("postgresql://", "postgres://", "sqlite:///")):
            raise ValueError("`url` must start with postgresql:// or sqlite:///")
