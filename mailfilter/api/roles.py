"""The five roles that a part can play. Optional methods are described in each docstring."""

from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts
from mailfilter.api.features import Features, Floats, Labels, Matrix
from mailfilter.mail.message import Message


class Check(Protocol):
    """Turns a message and its envelope into facts, or into just their names. It may wait on the network.

    It runs once, as the message passes through the daemon, beside the other checks and under a deadline.
    It never runs in training, `classify` or `evaluate`. If it raises or is late, its facts are absent.
    """

    def __call__(
        self, message: Message, envelope: Envelope, /
    ) -> Facts | Iterable[str] | Awaitable[Facts | Iterable[str]]: ...


class Extractor(Protocol):
    """Turns a message into features, always the same ones.

    One that returns ids also has `names(message) -> Sequence[str]`: a readable name for each id, in the
    same order. If those are fragments, `wholes(message)` can name in the same way the word that each is a
    piece of, and `explain` then adds up by word.

    One whose features are the text's own words or letters sets `reads_text = True`, and is then shown
    padded spam in training, and stretches of a doubtful message. One that reads only the header sets
    `reads_header = True`, and is then shown spam under good mail's header.
    """

    def __call__(self, message: Message, /) -> Features: ...


@dataclass(frozen=True)
class Counts:
    """For each feature, how many training examples have it."""

    tp: Floats
    """Spam with the feature."""
    fp: Floats
    """Ham with the feature."""
    spam: int
    ham: int

    @property
    def fn(self) -> Floats:
        """Spam without the feature."""
        return self.spam - self.tp

    @property
    def tn(self) -> Floats:
        """Ham without the feature."""
        return self.ham - self.fp


class Selector(Protocol):
    """Gives each feature a score. A member keeps the highest, and all that score infinity."""

    def __call__(self, counts: Counts, /) -> Floats: ...


class Classifier(Protocol):
    """A scikit-learn estimator: `fit`, and one of `decision_function`, `predict_proba` and `predict`.

    Optional:

    - `linear_form() -> (weights, intercept) | None`: its output is `x @ weights + intercept`, so it is
      stored and scored as plain arrays. `coef_` and `intercept_` serve the same end.
    - `reads_presence = True`: it is given plain 0 and 1, whatever weighting the member has.
    - `describe(names) -> list[str]`: the whole model in words, given a name per column.
    - `reasons(row, names) -> list[str]`: why it judged this one-row matrix as it did.
    """

    def fit(self, matrix: Matrix, labels: Labels, /) -> object: ...


class MessageClassifier(Protocol):
    """Judges the message itself. Its probability is used as it is, with no calibration.

    `features` maps the names of the member's features in this message to their values.

    Optional: `learn(examples, labels)`, which starts afresh from (message, features) pairs;
    `describe(names) -> list[str]`; and `reasons(message, features) -> list[str]`.
    """

    def judge(self, message: Message, features: Mapping[str, float], /) -> float | None:
        """The probability of spam, or None to abstain."""


class Combiner(Protocol):
    """Turns the members' probabilities, in config order, into a score from 0 to 1.

    A member that abstained gives None and one that failed gives NaN. It is called only when a majority of
    the members that did not abstain gave a number.

    Optional: `fit(probabilities, labels)`, given the members' out-of-fold probabilities with a row per
    example and NaN for no vote.
    """

    def __call__(self, votes: Sequence[float | None], /) -> float: ...
