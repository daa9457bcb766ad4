"""Fitting one member: selection, weighting, its classifier, and calibration on held-out examples."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from scipy.sparse import vstack
from scipy.special import expit

from mailfilter.api.errors import MailfilterError, cause
from mailfilter.api.features import Floats, Matrix
from mailfilter.api.roles import Counts
from mailfilter.config.ensemble import MemberConfig
from mailfilter.processes.attempts import attempt
from mailfilter.registry import Registry, label
from mailfilter.scoring.calls import PART_ERRORS
from mailfilter.scoring.extraction import reads_text
from mailfilter.scoring.member import Columns, Indexes, Linear, Member, MessageMember, Reading
from mailfilter.training import families
from mailfilter.training.calibration import sigmoid
from mailfilter.training.dataset import Dataset
from mailfilter.training.disguises import Disguises, to_spare
from mailfilter.training.features import picked

FOLDS = 3
_WEIGHED_AT_ONCE = 64
"""Rows. So few stay in the CPU's cache, which halves the time."""
_READINGS: dict[str, Reading] = {
    "binary": "presence",
    "idf": "presence",
    "count": "value",
    "tfidf": "value",
    "log": "log",
    "log-tfidf": "log",
}

log = logging.getLogger(__name__)


def splits(dataset: Dataset) -> list[Indexes]:
    """The rows that each fold holds out."""
    fold = families.folds(dataset.fingerprints, dataset.labels, FOLDS)
    return [np.flatnonzero(fold == each) for each in range(FOLDS)]


class Calibrated(NamedTuple):
    member: Member | MessageMember
    """Fitted on all the examples."""
    held_out: Floats
    """Each example's probability from a fit that did not see it."""
    folds: list[Member | MessageMember]
    """Those fits, in the order of `splits`."""


def fit_calibrated(dataset: Dataset, config: MemberConfig, registry: Registry) -> Calibrated:
    held_out, fits = np.empty(len(dataset)), []
    for rows in splits(dataset):
        fits.append(fit_member(dataset.subset(np.setdiff1d(np.arange(len(dataset)), rows)), config, registry))
        held_out[rows] = outputs(fits[-1], dataset.subset(rows))
    fits.append(fit_member(dataset, config, registry))
    if isinstance(fits[-1], Member):
        slope, offset = sigmoid(held_out, dataset.labels)
        fits = [replace(each, slope=slope, offset=offset) for each in fits if isinstance(each, Member)]
        held_out = expit(slope * held_out + offset)
    return Calibrated(fits.pop(), held_out, fits)


def probabilities(member: Member | MessageMember, dataset: Dataset) -> Floats:
    """The member's vote on each example; NaN where it abstains."""
    raw = outputs(member, dataset)
    return raw if isinstance(member, MessageMember) else expit(member.slope * raw + member.offset)


def fit_member(dataset: Dataset, config: MemberConfig, registry: Registry) -> Member | MessageMember:
    """An uncalibrated member."""
    classifier = registry.build("classifier", config.classifier)
    if hasattr(classifier, "judge"):
        member = MessageMember(tuple(dict.fromkeys(map(label, config.extractors))), classifier)
        if hasattr(classifier, "learn"):
            pairs = (
                (message, member.features(message, dataset.extractors)) for message in dataset.messages()
            )
            classifier.learn(pairs, dataset.labels)
        return member
    if getattr(classifier, "reads_presence", False):
        config = structs.replace(config, weighting="binary", contrast=0, good_words=1, normalise="none")
    columns = select(dataset, config, registry)
    if not len(columns.scale):
        return Member(columns, Linear(columns.scale, 0.0))
    disguises = Disguises.draw(dataset, config)
    classifier.fit(matrix(columns, dataset, disguises), np.append(disguises.labels, dataset.labels))
    return Member(columns, _linear(classifier) or classifier)


def select(dataset: Dataset, config: MemberConfig, registry: Registry) -> Columns:
    own = dataset.features.found_by(map(label, config.extractors))
    ham, spam = dataset.documents[:, dataset.features.columns(own)]
    documents = ham + spam
    kept = np.flatnonzero(
        (documents >= config.min_documents) & (documents <= config.max_share * len(dataset))
    )
    hams, spams = np.bincount(dataset.labels).tolist()
    if len(kept):
        counts = Counts(spam[kept], ham[kept], spams, hams)
        scores = np.asarray(registry.build("selector", config.selector)(counts), float)
        if scores.shape != kept.shape or np.isnan(scores).any():
            raise ValueError("the selector must return one number per feature")
        wanted = config.keep if isinstance(config.keep, int) else int(np.ceil(config.keep * len(kept)))
        wanted = max(wanted, int(np.isposinf(scores).sum()))
        if wanted < len(kept):
            kept = kept[_best(scores, documents[kept], wanted)]
    scale = np.ones(len(kept))
    if config.weighting.endswith("idf"):
        scale *= np.log(len(dataset) / documents[kept])
    if config.contrast:
        prior = 2 / len(dataset)
        scale *= np.abs(np.log((spam[kept] / spams + prior) / (ham[kept] / hams + prior))) ** config.contrast
    if config.good_words < 1 and to_spare(dataset):
        text = dataset.reading(reads_text, own)
        scale[text[kept] & (spam[kept] / spams < ham[kept] / hams)] *= config.good_words
    return Columns(picked(own, kept), scale.astype(np.float32), _READINGS[config.weighting], config.normalise)


def _best(scores: Floats, documents: Floats, wanted: int) -> NDArray[np.bool_]:
    """Which scores are the highest. Of equal ones, those with the most documents win."""
    lowest = np.partition(scores, -wanted)[-wanted]
    best: NDArray[np.bool_] = scores > lowest
    tied = np.flatnonzero(scores == lowest)
    best[tied[np.argsort(-documents[tied], kind="stable")[: wanted - best.sum()]]] = True
    return best


def matrix(columns: Columns, dataset: Dataset, disguises: Disguises | None = None) -> Matrix:
    """The examples as a member's classifier sees them, after a row for each of the `disguises`."""
    kept = dataset.features.only(columns.ids)
    joined = kept.values
    if disguises:
        joined = vstack([*disguises.rows(dataset, kept), joined], format="csr")
    for row in range(0, joined.shape[0], _WEIGHED_AT_ONCE):
        starts = joined.indptr[row : row + _WEIGHED_AT_ONCE + 1]
        span = slice(starts[0], starts[-1])
        joined.data[span] = columns.weigh(starts - starts[0], joined.indices[span], joined.data[span])
    return joined


def _linear(classifier: Any) -> Linear | None:
    form = None
    if hasattr(classifier, "linear_form"):
        form = classifier.linear_form()
    elif all(hasattr(classifier, name) for name in ("coef_", "intercept_", "decision_function")):
        weights = classifier.coef_
        form = (
            weights.toarray() if hasattr(weights, "toarray") else weights,
            np.ravel(classifier.intercept_)[0],
        )
    return None if form is None else Linear(np.asarray(form[0], np.float32).ravel(), float(form[1]))


def _judged(member: MessageMember, dataset: Dataset) -> Floats:
    """The member abstains on an example that it fails on. It is an error if it fails on most."""
    votes, failures = [], []
    for message in dataset.messages():
        try:
            votes.append(attempt("member", member.vote, message, dataset.extractors))
        except PART_ERRORS as error:
            votes.append(None)
            failures.append(cause(error))
    if len(failures) > len(votes) / 2:
        raise MailfilterError(failures[0])
    if failures:
        log.warning("a member failed on %d of %d examples: %s", len(failures), len(votes), failures[0])
    return np.array(votes, float)


def outputs(member: Member | MessageMember, dataset: Dataset) -> Floats:
    if isinstance(member, MessageMember):
        return _judged(member, dataset)
    margins = member.margins(matrix(member.columns, dataset))
    if not np.isfinite(margins).all():
        raise ValueError("the classifier's output is not a finite number")
    return margins
