"""What a trained model holds: its rules, and its features with their weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, eye

from mailfilter.api.features import Floats
from mailfilter.api.progress import Progress, silent
from mailfilter.mail.message import Message
from mailfilter.scoring.calls import PART_ERRORS
from mailfilter.scoring.extraction import extract, names, qualified
from mailfilter.scoring.member import Linear, Member
from mailfilter.scoring.model import Model

PROBE_ROWS = 256


@dataclass(frozen=True)
class Contents:
    rules: list[str]
    features: list[tuple[str, float]]
    """Strongest first, each with the log-odds of spam that one unit of its weighted value adds."""


def contents(model: Model, raws: Iterable[bytes], progress: Progress = silent) -> dict[str, Contents]:
    """A model holds only ids, so names come from the examples. A feature that none has shows its id."""
    known = _recover_names(model, raws, progress)
    found = {}
    for name, member in model.members.items():
        readable, features = [], []
        if isinstance(member, Member):
            readable = [
                qualified(label, known[label].get(each, f"#{each:08x}"))
                for label, ids in member.columns.ids.items()
                for each in ids.tolist()
            ]
            features = sorted(
                zip(readable, _weights(member).tolist(), strict=True), key=lambda pair: -abs(pair[1])
            )
        describe = getattr(member.classifier, "describe", None)
        found[name] = Contents(describe(readable) if describe else [], features)
    return found


def _recover_names(
    model: Model, raws: Iterable[bytes], progress: Progress
) -> Mapping[str, Mapping[int, str]]:
    wanted: dict[str, set[int]] = {label: set() for label in model.extractors}
    for member in model.members.values():
        if isinstance(member, Member):
            for label, ids in member.columns.ids.items():
                wanted[label].update(ids.tolist())
    known: dict[str, dict[int, str]] = {label: {} for label in wanted}
    total = sum(map(len, wanted.values()))
    for message in map(Message, raws):
        for label, missing in wanted.items():
            try:
                extractor = model.extractors[label]
                if missing and (new := missing.intersection(extract(extractor, message)[0].tolist())):
                    named = names(extractor, message)
                    known[label].update((each, named[each]) for each in new)
                    missing -= new
            except PART_ERRORS:
                continue  # it added nothing to this example in training either
        progress("Naming features", sum(map(len, known.values())), total)
        if not any(wanted.values()):
            break
    return known


def _weights(member: Member) -> Floats:
    """Exact for a linear member. For another, the effect of the feature in a message with no other."""
    if isinstance(member.classifier, Linear):
        return np.asarray(member.slope * member.classifier.weights, float)
    width = len(member.columns.scale)
    units = eye(width, dtype=np.float32, format="csr")
    alone = [member.margins(units[start : start + PROBE_ROWS]) for start in range(0, width, PROBE_ROWS)]
    empty = member.margins(csr_matrix((1, width), dtype=np.float32))
    return np.asarray(member.slope * (np.concatenate(alone) - empty))
