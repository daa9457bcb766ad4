"""The fitted ensemble, and scoring a message with it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan, sqrt

from msgspec.structs import replace

from mailfilter.api.errors import cause
from mailfilter.api.roles import Combiner, Extractor
from mailfilter.api.verdict import VerdictReason
from mailfilter.config.ensemble import EnsembleConfig
from mailfilter.mail.message import Message
from mailfilter.registry import split
from mailfilter.scoring.calls import PART_ERRORS, Call, direct
from mailfilter.scoring.experience import Experience
from mailfilter.scoring.extraction import Found, extract, reads_text
from mailfilter.scoring.member import Member, MessageMember, checked_probability
from mailfilter.scoring.result import Result, shifted
from mailfilter.scoring.stretches import StretchesWanted, stretches
from mailfilter.scoring.tables import Table

DOUBTFUL = 0.02
"""From this vote up to a little past the threshold, stretches of a long text are voted on too."""
EXAMPLES_FOR_STRETCHES = 200
"""Of each class. A model with fewer would find a stretch that looks like spam in too much good mail."""


def has_majority(votes: Sequence[float | None]) -> bool:
    """Whether most of the members that did not abstain (None) did not fail (NaN)."""
    return sum([-1 if isnan(vote) else 1 for vote in votes if vote is not None]) > 0


@dataclass(frozen=True)
class Model:
    version: str
    """Unique, and sorts by time."""
    trained_at: float
    digest: str
    """The registry's digest of `config` when this was trained."""
    config: EnsembleConfig
    examples: dict[str, int]
    validation: dict[str, float]
    threshold: float
    reject_floor: float | None
    extractors: dict[str, Extractor]
    """By label. Each runs once per message, however many members use it."""
    members: dict[str, Member | MessageMember]
    combiner: Combiner
    tables: list[Table]
    experience: Experience | None = None
    """None if the built-in weights are not used, as in a model of format 1."""

    @property
    def untaught(self) -> list[str]:
        return self.experience.untaught if self.experience else []

    def score(self, message: Message, call: Call = direct, wanted: StretchesWanted | None = None) -> Result:
        """Take the vote. A part that fails costs its contribution, and is named in the result."""
        failures: dict[str, str] = {}
        found = self.extract(message, call, failures)
        result = self._vote(message, found, call, failures)
        doubtful = result.score is not None and DOUBTFUL < result.score < self._beyond_doubt
        if wanted and doubtful and self.reads_stretches and not failures and message.sender:
            with suppress(*PART_ERRORS):  # The vote on the whole message stands.
                if wanted(result):
                    return replace(result, stretch=self._worst_stretch(message, found, call))
        return result

    def _worst_stretch(self, message: Message, found: dict[str, Found], call: Call) -> float | None:
        scores = []
        for stretch in stretches(message):
            text = {
                label: call(part, extract, extractor, stretch)
                for label, part, extractor in self._text_extractions
            }
            scores.append(self._vote(stretch, found | text, call, {}).score or 0.0)
        return max(scores, default=None)

    def _vote(
        self, message: Message, found: dict[str, Found], call: Call, failures: dict[str, str]
    ) -> Result:
        sums = {name: [0.0, 0.0] for name in self._linear}
        for table in self.tables:
            if table.extractor in found:
                table.add(found[table.extractor], sums)
        votes: dict[str, float | None] = {}
        failed = []
        for name, member in self.members.items():
            try:
                if failures and member.extractors and found.keys().isdisjoint(member.extractors):
                    raise LookupError("all its extractors failed")
                if isinstance(member, MessageMember):
                    working = {label: self.extractors[label] for label in found}
                    votes[name] = call(f"member:{name}", member.vote, message, working)
                elif name in sums:
                    product, square = sums[name]
                    length = sqrt(square) if square and member.columns.normalise == "l2" else 1
                    votes[name] = member.probability(product / length + member.classifier.intercept)
                else:
                    votes[name] = call(f"member:{name}", member.vote, found)
            except PART_ERRORS as error:
                failures[f"member:{name}"] = cause(error)
                votes[name] = None
                failed.append(name)
        ballots = [nan if name in failed else vote for name, vote in votes.items()]
        score, reason = None, VerdictReason.NO_MAJORITY
        if has_majority(ballots):
            try:
                score = checked_probability(call(self._combiner_part, self.combiner, ballots))
                reason = VerdictReason.VOTE
            except PART_ERRORS as error:
                failures[self._combiner_part], reason = cause(error), VerdictReason.ERROR
        # Failed parts leave a message looking unlike the examples, so the vote is not fit to reject on.
        reject_floor = None if failures else self.reject_floor
        return Result(
            score, votes, self.version, self.threshold, reject_floor, failures, tuple(failed), reason
        )

    def extract(self, message: Message, call: Call, failures: dict[str, str]) -> dict[str, Found]:
        """Run every extractor, and note in `failures` those that fail."""
        found = {}
        for label, part, extractor in self._extractions:
            try:
                found[label] = call(part, extract, extractor, message)
            except PART_ERRORS as error:
                failures[part] = cause(error)
        return found

    @cached_property
    def _extractions(self) -> list[tuple[str, str, Extractor]]:
        return [
            (label, f"extractor:{label.partition('(')[0]}", each) for label, each in self.extractors.items()
        ]

    @cached_property
    def _text_extractions(self) -> list[tuple[str, str, Extractor]]:
        return [each for each in self._extractions if reads_text(each[2])]

    @cached_property
    def reads_stretches(self) -> bool:
        padded = any(member.padding for member in self.config.all_members().values())
        enough = min(self.examples.values()) >= EXAMPLES_FOR_STRETCHES
        return bool(self.experience and padded and enough and self._text_extractions)

    @cached_property
    def _beyond_doubt(self) -> float:
        """Adjustments can still take a lower vote under the threshold."""
        return shifted(self.threshold, 2)

    @cached_property
    def _linear(self) -> list[str]:
        """The members that the tables serve. Any other takes the general way."""
        return list({name for table in self.tables for name in table.members})

    @cached_property
    def _combiner_part(self) -> str:
        return f"combiner:{split(self.config.combiner)[0]}"
