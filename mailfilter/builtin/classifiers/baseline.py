"""The `baseline` classifier."""

from collections.abc import Iterable, Mapping

from mailfilter import Labels, Message


class Baseline:
    """Votes for the most frequent class, whatever the message: its vote is the share of spam."""

    def learn(self, examples: Iterable[tuple[Message, Mapping[str, float]]], labels: Labels) -> None:
        self.share = float(labels.mean())

    def judge(self, message: Message, features: Mapping[str, float]) -> float:
        return self.share

    def reasons(self, message: Message, features: Mapping[str, float]) -> list[str]:
        return [f"{self.share:.1%} of the examples are spam"]
