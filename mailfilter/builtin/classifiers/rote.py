"""The `rote` classifier."""

from collections.abc import Iterable, Mapping

import numpy as np

from mailfilter import Labels, Message


class Rote:
    """Recalls the label of a message that it has learned, and abstains on any other."""

    def learn(self, examples: Iterable[tuple[Message, Mapping[str, float]]], labels: Labels) -> None:
        identities = np.array([message.identity for message, _ in examples], "S")
        self.identities, latest = np.unique(identities[::-1], return_index=True)
        self.labels = labels[::-1][latest]

    def judge(self, message: Message, features: Mapping[str, float]) -> float | None:
        identity = message.identity.encode()
        place = int(self.identities.searchsorted(identity))
        known = place < len(self.identities) and self.identities[place] == identity
        return float(self.labels[place]) if known else None

    def reasons(self, message: Message, features: Mapping[str, float]) -> list[str]:
        label = self.judge(message, features)
        return ["not a known message" if label is None else f"learned as {'spam' if label else 'ham'}"]
