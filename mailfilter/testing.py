"""The contract that every part must keep, as checks that a plugin's own tests can call.

    check_extractor(lambda: shouting)
    check_classifier(Centroid)
    check_combiner(quorum, dissenters=1)

Each takes a factory and its options, and raises AssertionError saying what is wrong. The mail and the
figures here are model-written.
"""

import asyncio
import inspect
import operator
import tempfile
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from mailfilter import Counts, Envelope, Message, RecordType
from mailfilter.api.errors import MailfilterError
from mailfilter.code_digest import Code
from mailfilter.config.ensemble import EnsembleConfig, MemberConfig, PluginsConfig
from mailfilter.evaluation.contents import contents
from mailfilter.pipeline import checks
from mailfilter.registry import Offer, Registry, Role
from mailfilter.scoring import storage
from mailfilter.scoring.explaining import explain
from mailfilter.scoring.extraction import extract, names
from mailfilter.scoring.member import checked_probability
from mailfilter.scoring.model import Model, has_majority
from mailfilter.training.fit import train

Factory = Callable[..., Any]

AWKWARD_MAIL = {
    "empty": b"",
    "header-only": b"Subject: HELLO",
    "binary": bytes(range(256)) * 4,
    "Chinese": "Subject: 会议\nContent-Type: text/plain; charset=gb2312\n\n明天开会。".encode("gb2312"),
    "HTML": b'Content-Type: text/html\n\n<a href="http://a.example">b.example</a><img src=x><p hidden>x',
    "attachment-only": b'Content-Type: application/zip; name="a.pdf.exe"\n\nUEsDBA==',
    "broken multipart": b"Content-Type: multipart/mixed; boundary=x\n\n--x\n\nCut sh",
    "busy": "Subject: FREE\n\nMeet @ann at 3:05 pm, 2 May 2024 :) 👍 #fun a@b.example www.c.example".encode(),
}
AWKWARD_ENVELOPES = {
    "an empty envelope": Envelope(),
    "a bounce": Envelope("smtp", "127.0.0.1", "192.0.2.7", helo="[192.0.2.7]", recipients=("a@example.com",)),
    "an IPv6 client": Envelope(
        "milter", "::1", "2001:db8::1", "mx.example.net", "pc", "é@example.net", ("a",)
    ),
}
_WORDS = {
    False: ("agenda", "minutes", "review", "patch", "lunch", "draft", "budget"),
    True: ("winner", "prize", "casino", "pills", "bonus", "lottery", "claim"),
}


class FixedResolver:
    """A `Resolver` that answers from `records`, such as `{("example.org", "A"): ["192.0.2.1"]}`."""

    timeout = 1.0

    def __init__(self, records: Mapping[tuple[str, RecordType], Sequence[str]]) -> None:
        self._records = records

    async def lookup(self, name: str, kind: RecordType, /) -> tuple[str, ...]:
        return tuple(self._records.get((name.lower(), kind), ()))

    async def exists(self, name: str, /) -> bool:
        return any(known == name.lower() for known, _ in self._records)


def check_check(factory: Factory, **options: Any) -> None:
    """It gives well-formed facts for any mail, whatever the mail server knows of it.

    The check really runs, so give it options that keep it to servers of your test's own. If it takes a
    `resolver` and you give none, it gets a `FixedResolver` that knows no name.
    """
    if "resolver" in inspect.signature(factory).parameters:
        options.setdefault("resolver", FixedResolver({}))

    async def run() -> None:
        check = factory(**options)
        for (kind, raw), (known, envelope) in product(AWKWARD_MAIL.items(), AWKWARD_ENVELOPES.items()):
            try:
                await checks.find(check, Message(raw), envelope, operator.call)
            except Exception as error:
                raise AssertionError(f"it fails on {kind} mail with {known}: {error!r}") from error

    asyncio.run(run())


def check_extractor(factory: Factory, **options: Any) -> None:
    """It copes with any mail, gives the same well-formed features each time, and can name them."""
    used = factory(**options)
    for kind, raw in AWKWARD_MAIL.items():
        try:
            first, again = (extract(each, Message(raw)) for each in (used, factory(**options)))
            named = names(used, Message(raw))
        except Exception as error:
            raise AssertionError(f"it fails on {kind} mail: {error!r}") from error
        _require(
            np.array_equal(np.array(first), np.array(again)),
            f"its features of {kind} mail vary between calls",
        )
        _require(named.keys() >= set(first[0].tolist()), f"it does not name every feature of {kind} mail")
        gives_ids = isinstance(used(Message(raw)), np.ndarray)
        _require(not gives_ids or hasattr(used, "names"), "it returns ids, but has no `names` method")


def check_selector(factory: Factory, **options: Any) -> None:
    """It gives every feature a number, whatever their order, and leaves the counts as they are."""
    tp, fp = np.array([(spam, ham) for spam, ham in product(range(4), range(6)) if spam + ham], float).T
    counts = Counts(tp.copy(), fp.copy(), 3, 5)
    scores = np.asarray(factory(**options)(counts), float)
    _require(scores.shape == tp.shape, "it must give one score per feature")
    _require(not np.isnan(scores).any(), "it gives NaN where a count is zero")
    _require(np.array_equal([counts.tp, counts.fp], [tp, fp]), "it changes the counts")
    backwards = np.asarray(factory(**options)(Counts(tp[::-1], fp[::-1], 3, 5)))
    _require(np.allclose(backwards[::-1], scores), "its scores depend on the order of the features")


def check_classifier(factory: Factory, **options: Any) -> None:
    """It trains the same way twice, votes on any mail, explains itself, and survives the model file.

    One that learns from features must also tell two distinct vocabularies apart.
    """
    config = EnsembleConfig({"member": MemberConfig({"name": "checked", **options}, ("words",))})
    model = _check_in_model("classifier", factory, config)
    if not hasattr(factory(**options), "judge"):
        ham, spam = (
            np.mean([model.score(Message(raw)).score or 0 for raw in _mail(each, 30, 40)]) for each in _WORDS
        )
        _require(ham < 0.5 < spam, "it does not learn an easy task")


def check_combiner(factory: Factory, **options: Any) -> None:
    """It gives a probability whenever there is a majority, abstentions and failures included."""
    members = {name: MemberConfig("multinomial-nb", ("words",)) for name in "abc"}
    model = _check_in_model(
        "combiner", factory, EnsembleConfig(members, combiner={"name": "checked", **options})
    )
    for votes in filter(has_majority, product((0.0, 0.3, 1.0, None, nan), repeat=3)):
        try:
            checked_probability(model.combiner(list(votes)))
        except Exception as error:
            raise AssertionError(f"it fails on the votes {votes}: {error!r}") from error
    _require(model.combiner([0.01] * 3) < 0.5 < model.combiner([0.99] * 3), "it overrules a unanimous vote")


def _check_in_model(role: Role, factory: Factory, config: EnsembleConfig) -> Model:
    registry = Registry.load(PluginsConfig())
    registry.offers[role]["checked"] = Offer("checked", {"checked": factory}, Code([]))
    examples = [(raw, spam) for spam in _WORDS for raw in _mail(spam, 0, 30)]
    try:
        model, again = (train(examples, config, registry).model for _ in range(2))
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(storage.dumps(model))
            loaded = storage.load(Path(file.name), registry)
    except MailfilterError as error:
        raise AssertionError(str(error)) from error
    for kind, raw in {**AWKWARD_MAIL, "learned": examples[0][0], "new": _mail(True, 30, 31)[0]}.items():
        first, second, stored = (each.score(Message(raw)) for each in (model, again, loaded))
        _require(not first.failures, f"it fails on {kind} mail: {first.failures}")
        scores = np.array([first.score, second.score, stored.score], float)
        _require(np.allclose(scores[0], scores[1], equal_nan=True), "two trainings on the same mail differ")
        _require(np.allclose(scores[0], scores[2], equal_nan=True), "it changes when stored and loaded")
    words = [line for each in explain(loaded, Message(examples[0][0])).values() for line in each.reasons]
    words += [line for each in contents(loaded, [raw for raw, _ in examples]).values() for line in each.rules]
    _require(
        all(isinstance(line, str) for line in words), "`reasons` and `describe` must return lines of text"
    )
    return model


def _mail(spam: bool, start: int, stop: int) -> list[bytes]:
    texts = (np.random.default_rng([spam, number]).choice(_WORDS[spam], 12) for number in range(start, stop))
    return [f"Subject: {words[0]}\n\nAbout the {' '.join(words)}.\n".encode() for words in texts]


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)
