"""Fifty users, three of them troublesome: whose labels change whose mail?

python -m benchmarks.users CORPUS [--seeds N]

CORPUS has the folders ham/ and spam/. benchmarks/users.md gives the method and the figures.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from threadpoolctl import threadpool_limits

from benchmarks.tables import heading, row
from mailfilter.api.progress import silent
from mailfilter.api.verdict import Verdict
from mailfilter.config import Config
from mailfilter.evaluation.corpus import CorpusMail, read_examples
from mailfilter.labels.intake import Intake
from mailfilter.mail.message import Message
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.registry import Registry
from mailfilter.store.lesson import source_of
from mailfilter.store.node import Node
from mailfilter.training.retraining import retrain

HONEST = [f"user{number}@example.com" for number in range(47)]
PICKY, BIN, RANDOM = "picky@example.com", "bin@example.com", "random@example.com"
ADMINISTRATOR = "learn:-"
ROUNDS = 4
JUDGED_SHARE = 0.3
FOUNDING_SHARE = 0.1
TROUBLESOME_SHARE = 0.06
"""The share of all mail of which a troublesome user gets a copy: three times an honest user's mail."""

Said = tuple[CorpusMail, bool, str]
"""A message, whether it is called spam, and the source that calls it so."""


@dataclass(frozen=True)
class World:
    """The mail of one seed. It is the same whoever labels it."""

    seed: int
    founding: list[CorpusMail]
    rounds: list[list[CorpusMail]]
    judged: list[CorpusMail]
    newsletters: frozenset[CorpusMail]

    @classmethod
    def of(cls, mail: Sequence[CorpusMail], seed: int) -> "World":
        shuffled, letters = random.Random(seed).sample(mail, len(mail)), newsletters(mail)
        cut = int(JUDGED_SHARE * len(mail))
        judged, rest = shuffled[:cut], shuffled[cut:]
        founding = [each for each in rest if each not in letters][: int(FOUNDING_SHARE * len(mail))]
        known = set(founding)
        stream = [each for each in rest if each not in known]
        return cls(seed, founding, [stream[start::ROUNDS] for start in range(ROUNDS)], judged, letters)


@dataclass(frozen=True)
class Ending:
    junked: frozenset[CorpusMail]
    """The judged mail that is spam for a user who labelled nothing."""
    wishes: tuple[int, int]
    """How many later issues of the newsletters that the picky user junked are spam for them, of how many."""
    labels: int

    @property
    def false_positives(self) -> set[CorpusMail]:
        return {each for each in self.junked if not each.spam}

    @property
    def caught(self) -> int:
        return sum(each.spam for each in self.junked)


def newsletters(mail: Sequence[CorpusMail]) -> frozenset[CorpusMail]:
    """Good mail in HTML that offers to unsubscribe, from a sender with five such messages or more."""
    senders = {
        each: message.sender
        for each in mail
        if not each.spam and (message := Message(each.raw)).html and b"unsubscribe" in each.raw.lower()
        if not message.header("list-post") and not message.header("x-beenthere")
    }
    issues = Counter(senders.values())
    return frozenset(each for each, sender in senders.items() if issues[sender] >= 5)


class Site:
    """A real store, trainer and pipeline under default settings, with no daemon."""

    def __init__(self, state: Path) -> None:
        config = Config(state=state)
        self._node = Node(config, Registry.load(config.plugins))

    def teach(self, labels: Iterable[Said]) -> None:
        intake = Intake(self._node)
        for mail, spam, source in labels:
            intake.add(Message(mail.raw), "spam" if spam else "ham", source, time.time())
        intake.flush()
        retrain(self._node, "", silent)
        self._pipeline = Pipeline(Parts(self._node.live()))

    def junks(self, mail: CorpusMail, user: str) -> bool:
        return self._pipeline.judge_stored(mail.raw, user).verdict is Verdict.SPAM


def replay(world: World, reporter: str | None, troublesome: Sequence[str] = ()) -> Ending:
    """`reporter` is who honest reports speak as: the administrator, "users", or None for no reports."""
    with tempfile.TemporaryDirectory() as folder:
        site, given = Site(Path(folder)), []
        site.teach((each, each.spam, ADMINISTRATOR) for each in world.founding)
        for number, arriving in enumerate(world.rounds if reporter else ()):
            labels = list(_honest(site, arriving, reporter, random.Random(f"{world.seed} {number}")))
            for user in troublesome:
                labels += _troublesome(
                    site, world, arriving, user, random.Random(f"{world.seed} {number} {user}")
                )
            site.teach(labels)
            given += labels
        disliked = {Message(mail.raw).sender for mail, _, source in given if source == source_of(PICKY)}
        later = [
            each
            for each in world.judged
            if each in world.newsletters and Message(each.raw).sender in disliked
        ]
        junked = frozenset(each for each in world.judged if site.junks(each, "bystander@example.com"))
        return Ending(junked, (sum(site.junks(each, PICKY) for each in later), len(later)), len(given))


def _honest(
    site: Site, arriving: list[CorpusMail], reporter: str | None, chance: random.Random
) -> Iterator[Said]:
    """Each message goes to one honest user, who moves it if it was filed wrongly."""
    for mail in arriving:
        if site.junks(mail, user := chance.choice(HONEST)) != mail.spam:
            yield mail, mail.spam, ADMINISTRATOR if reporter == ADMINISTRATOR else source_of(user)


def _troublesome(
    site: Site, world: World, arriving: list[CorpusMail], user: str, chance: random.Random
) -> Iterator[Said]:
    for mail in arriving:
        received, heads = chance.random() < TROUBLESOME_SHARE, chance.random() < 0.5
        if user == RANDOM and received:
            yield mail, heads, source_of(user)
        elif (user == BIN and received and (mail.spam or heads) and not site.junks(mail, user)) or (
            user == PICKY and mail in world.newsletters and not site.junks(mail, user)
        ):
            yield mail, True, source_of(user)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    mail = read_examples([arguments.corpus / "ham"], [arguments.corpus / "spam"], print)
    heading("Seed", "Who labels", "Labels", "Ham junked", "Newly", "Spam caught", "Picky user's wish")
    gains: Counter[str] = Counter()
    losses: dict[str, list[float]] = defaultdict(list)
    turned = denied = 0
    for seed in range(arguments.seeds):
        world = World.of(mail, seed)
        spam = sum(each.spam for each in world.judged)
        runs = {"nobody": replay(world, None), "the administrator": replay(world, ADMINISTRATOR)}
        runs["honest users"] = honest = replay(world, "users")
        for name, ending in runs.items():
            gains[name] += ending.caught - len(ending.false_positives)
            row(seed, name, ending.labels, len(ending.false_positives), "", f"{ending.caught / spam:.1%}", "")
        for users in ([PICKY], [BIN], [RANDOM], [PICKY, BIN, RANDOM]):
            ending = replay(world, "users", users)
            newly = len(ending.false_positives - honest.false_positives)
            name = "and " + ", ".join(user.partition("@")[0] for user in users)
            wish = "{} of {}".format(*ending.wishes) if PICKY in users else ""
            row(
                seed,
                name,
                ending.labels,
                len(ending.false_positives),
                newly,
                f"{ending.caught / spam:.1%}",
                wish,
            )
            turned += newly
            losses[name].append(100 * (honest.caught - ending.caught) / spam)
            denied += ending.wishes[1] - ending.wishes[0]
    share = (gains["honest users"] - gains["nobody"]) / max(gains["the administrator"] - gains["nobody"], 1)
    heading("Figure", "Measured", "Target")
    row("Others' ham that became spam", turned, "0")
    for name, points in losses.items():
        row(
            f"Points of catch lost, mean and worst: {name.removeprefix('and ')}",
            f"{mean(points):.1f}, {max(points):.1f}",
            "at most 1",
        )
    lost = max(map(mean, losses.values()))
    row("Newsletters that still reach the picky user", denied, "0")
    row("Honest reports' gain, as a share of the administrator's", f"{share:.0%}", "at least 90%")
    sys.exit(bool(turned or denied or lost > 1 or share < 0.9))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
