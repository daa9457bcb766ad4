"""Fitting a model on the labels that deserve it, from one snapshot of the store."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from mailfilter.api.errors import TooFewExamplesError
from mailfilter.api.progress import Progress
from mailfilter.labels.site_size import SMALL, known_mailboxes
from mailfilter.scoring import storage
from mailfilter.scoring.model import Model
from mailfilter.store import examples, models
from mailfilter.store.examples import Example, Standing
from mailfilter.store.node import Node
from mailfilter.training import guard
from mailfilter.training.overview import shortfall

_REFITS = 3

log = logging.getLogger(__name__)


class Contender(NamedTuple):
    model: Model
    held_out: dict[Example, float]
    """The examples that it was trained on, each with a score from a fit that did not see it."""
    threshold: float
    objection: guard.Objection | None


class Proposal(NamedTuple):
    """What a training would write to the store. The mappings are by identity."""

    version: models.Version
    data: bytes
    objection: str | None
    scores: dict[str, float]
    threshold: float
    """Where those scores, which are votes before any adjustment, would count as spam."""
    standings: dict[str, Standing | None]
    first_right: dict[str, bool]


class Proposer:
    def __init__(self, node: Node, db: Connection, progress: Progress) -> None:
        self._node, self._db, self._progress = node, db, progress
        live = models.live(db)
        # The node's own copy of the model is the judge, since a store that was emptied has lost its models.
        self._guard = guard.Guard(db, node.live().model, live.revision if live else 0, node.deadline)

    def propose(self, stored: list[Example], revision: int, force: bool) -> Proposal:
        """With `force`, the labels that the guard doubts or has set aside are learned, and stay confirmed."""
        lasting = {
            Standing.CONFIRMED.value: Standing.CONFIRMED,
            Standing.CONTRADICTED.value: Standing.CONFIRMED if force else Standing.CONTRADICTED,
        }
        standings = {each.identity: lasting[each.standing] for each in stored if each.standing in lasting}
        heard = [each._replace(standing=standings.get(each.identity, each.standing)) for each in stored]
        chosen, reasons = self._vet([each for each in heard if each.standing != Standing.CONTRADICTED])
        standings |= reasons
        contender = self._fit(chosen)
        if contender.objection and force:
            odd = [each for each, score in contender.held_out.items() if not guard.leans_right(each, score)]
            insisted = [
                each for each in (*contender.objection.suspects, *odd) if each.identity not in reasons
            ]
            standings |= {each.identity: Standing.CONFIRMED for each in insisted}
        elif contender.objection and (passed := self._without_suspects(contender)):
            suspects = contender.held_out.keys() - passed.held_out.keys()
            log.warning("set aside %s labels: %s", f"{len(suspects):,}", contender.objection.why)
            standings |= {each.identity: Standing.CONTRADICTED for each in suspects}
            contender = passed
        model, held_out, threshold, objection = contender
        self._node.installer.try_out(data := storage.dumps(model))
        aside = [each for each in stored if standings.get(each.identity) not in (None, Standing.CONFIRMED)]
        scores = guard.scored(self._db, model, aside, self._node.deadline) | held_out
        if objection and not force:  # The earlier scores stay, as the guard's measure of the live model.
            scores = {each: score for each, score in scores.items() if each.score is None}
        figures = models.ModelFigures(
            model.trained_at, model.examples, model.validation, model.threshold, model.untaught
        )
        return Proposal(
            models.Version(model.version, revision, model.digest, figures),
            data,
            objection.why if objection else None,
            {each.identity: score for each, score in scores.items()},
            threshold,
            {each.identity: new for each in stored if (new := standings.get(each.identity)) != each.standing},
            {
                each.identity: guard.is_right(each, score, threshold)
                for each, score in held_out.items()
                if objection or each.first_right is None  # A model that is forced through is the new measure.
            },
        )

    def _vet(self, heard: list[Example]) -> tuple[list[Example], dict[str, Standing]]:
        from mailfilter.training.vetting import Vetting  # scikit-learn

        config = self._node.config
        mailboxes = known_mailboxes(config, self._db)
        chosen, reasons = Vetting(self._node, self._db, self._progress, mailboxes).vet(heard)
        shares = config.learning.shares(small_site=mailboxes <= SMALL)
        return examples.split_by_share(chosen, shares)[0], reasons

    def _without_suspects(self, contender: Contender) -> Contender | None:
        """Fit again without the labels that the guard suspects, until it passes a model or has none."""
        with suppress(TooFewExamplesError):
            for _ in range(_REFITS):
                if not contender.objection or not (suspects := set(contender.objection.suspects)):
                    break
                contender = self._fit([each for each in contender.held_out if each not in suspects])
        return None if contender.objection else contender

    def _fit(self, chosen: Sequence[Example]) -> Contender:
        from mailfilter.training.fit import train  # scikit-learn

        node, counts = self._node, Counter(each.label for each in chosen)
        if missing := shortfall({"ham": counts["ham"], "spam": counts["spam"]}):
            raise TooFewExamplesError(missing)
        labelled = examples.TrainingSet(self._db, chosen)
        trained = train(labelled, node.config.ensemble, node.registry, self._progress, call=node.deadline)
        held_out = dict(zip(chosen, trained.scores.tolist(), strict=True))
        objection = self._guard.objection(held_out, trained.threshold)
        return Contender(trained.model, held_out, trained.threshold, objection)
