"""Why each member voted as it did."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mailfilter.api.features import Floats
from mailfilter.api.roles import Extractor
from mailfilter.mail.message import Message
from mailfilter.scoring.calls import Call, direct
from mailfilter.scoring.extraction import Found, names, qualified
from mailfilter.scoring.member import Indexes, Linear, Member, MessageMember
from mailfilter.scoring.model import Model

_PROBED_FEATURES = 200


@dataclass(frozen=True)
class Explanation:
    features: list[tuple[str, float]]
    """Readable features, strongest first, each with the log-odds of spam that it adds."""
    reasons: list[str]
    """The classifier's own words, if it has any."""


def explain(model: Model, message: Message, call: Call = direct) -> dict[str, Explanation]:
    """An explanation for each member that did not fail."""
    found = model.extract(message, call, {})
    failed = model.score(message, call).failed_members
    working = {label: model.extractors[label] for label in found}
    explanations = {}
    for name, member in model.members.items():
        if name in failed:
            continue
        if isinstance(member, MessageMember):
            reasons = getattr(member.classifier, "reasons", None)
            words = reasons(message, member.features(message, working)) if reasons else []
            explanations[name] = Explanation([], words)
        else:
            explanations[name] = _weighed(working, member, message, found)
    return explanations


def _weighed(
    working: Mapping[str, Extractor], member: Member, message: Message, found: Mapping[str, Found]
) -> Explanation:
    columns, values = member.columns.row(found)
    readable = _column_names(working, member, message, columns, whole=True)
    totals: dict[str, float] = defaultdict(float)
    for column, effect in zip(columns.tolist(), _effects(member, columns, values).tolist(), strict=True):
        totals[readable[column]] += effect * member.slope
    features = sorted(
        ((name, total) for name, total in totals.items() if total), key=lambda pair: -abs(pair[1])
    )
    if not hasattr(member.classifier, "reasons"):
        return Explanation(features, [])
    exact = list(
        _column_names(working, member, message, np.arange(len(member.columns.scale)), whole=False).values()
    )
    return Explanation(features, member.classifier.reasons(member.columns.matrix(columns, values), exact))


def _column_names(
    working: Mapping[str, Extractor], member: Member, message: Message, columns: Indexes, *, whole: bool
) -> dict[int, str]:
    """The names of some columns. Only a feature that is in the message has a readable one."""
    readable, offset = {}, 0
    for label, ids in member.columns.ids.items():
        own = columns[(columns >= offset) & (columns < offset + len(ids))]
        known = names(working[label], message, whole=whole) if label in working else {}
        for column, each in zip(own.tolist(), ids[own - offset].tolist(), strict=True):
            readable[column] = qualified(label, known.get(each) or f"#{each:08x}")
        offset += len(ids)
    return readable


def _effects(member: Member, columns: Indexes, values: Floats) -> Floats:
    """Exact for a linear member; for another, how far the margin falls when the feature is taken away."""
    if isinstance(member.classifier, Linear):
        return values * member.classifier.weights[columns]
    from scipy.sparse import vstack

    probed = np.argsort(-np.abs(values), kind="stable")[:_PROBED_FEATURES]
    row, effects = member.columns.matrix, np.zeros(len(columns))
    without = [row(np.delete(columns, each), np.delete(values, each)) for each in probed]
    margins = member.margins(vstack([row(columns, values), *without], format="csr"))
    effects[probed] = margins[0] - margins[1:]
    if not effects.any():  # it is too sure to miss any one feature, so try each alone
        alone = [row(columns[[each]], values[[each]]) for each in probed]
        margins = member.margins(vstack([row(columns[:0], values[:0]), *alone], format="csr"))
        effects[probed] = margins[1:] - margins[0]
    return effects
