"""Choosing which of users' labels train the common model: those that other people's labels bear out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil, isnan, nan

from sqlalchemy import Connection

from mailfilter.api.progress import Progress
from mailfilter.labels.site_size import SMALL
from mailfilter.mail.recipients import people, user_names
from mailfilter.store import examples, moves
from mailfilter.store.audience import Audience
from mailfilter.store.examples import Example, Standing
from mailfilter.store.lesson import user_of
from mailfilter.store.node import Node
from mailfilter.training.guard import scored
from mailfilter.training.second_opinion import SecondOpinion

MIDWAY = 0.5
SPAM_SIDE = 0.65
"""Where ham ends and spam begins on the second opinion's scale. Newsletters lie a little past midway, and
mail on which opinions differ is left to each user's own preference."""
PLAINLY_SPAM = 0.8
"""Mail of an unfamiliar kind, such as a sign-in code, can pass that mark by chance. So a label of spam also
needs this much from the second opinion or from the site's own model."""
DOUBTFUL_SHARE = 0.2
FEWEST_CONTRADICTED = 3
"""A user is doubted for a class once this many of their labels of it, and that share, are contradicted."""
OWNERS_SHARE = 0.25
"""With one or two mailboxes, whoever gave this share of the examples speaks as the administrator."""
_AT_ONCE = 6000
"""At most this many users' labels, and as many trusted ones, are in memory at a time."""
_ROUNDS = 6
"""The answers may never settle, so rounds are counted afresh whenever the doubted sources change. Otherwise a
doubted source would use one up, and so change which of the others' labels are kept."""
_MOST_ROUNDS = 3 * _ROUNDS

Doubted = set[tuple[str, str]]
"""Sources, each with the label for which it is doubted."""


class Vetting:
    """One hearing of the labels in a snapshot of the store."""

    def __init__(self, node: Node, db: Connection, progress: Progress, mailboxes: int) -> None:
        self._node, self._db, self._progress = node, db, progress
        self._small_site, self._alone = mailboxes <= SMALL, mailboxes <= 1
        self._bulk = moves.bulk_messages(db) if self._small_site else set()

    def vet(self, ordered: Sequence[Example]) -> tuple[list[Example], dict[str, Standing]]:
        """Return the examples to train on, and the reason for each whose latest label is set aside.

        Where the latest label is set aside, the latest one that is not takes its place.
        """
        given = Counter(example.source for example in ordered)
        owners = {
            source for source in given if self._small_site and given[source] >= OWNERS_SHARE * len(ordered)
        }
        says = examples.every_say(self._db, ordered)
        every = sorted((say for each in says for say in each), key=lambda say: (say.identity, say.source))
        trusted = [say for say in every if not user_of(say.source) or say.source in owners]
        heard = [say for say in every if user_of(say.source) and say.source not in owners]
        # In a large store, an old label keeps the result of its last hearing.
        settled = {say for say in sorted(heard, key=lambda say: say.at)[:-_AT_ONCE] if say.score is not None}
        reasons = {say: Standing(say.standing) for say in settled if say.standing and say.set_aside}
        reasons |= dict.fromkeys(self._kept_by_the_other(trusted), Standing.KEPT_SENDER)
        if heard := [say for say in heard if say not in settled]:
            reasons.update(self._reasons(heard, [say for say in trusted if say not in reasons]))
        chosen = [say for each in says if (say := next((one for one in each if one not in reasons), None))]
        chosen.sort(key=lambda say: (say.at, say.identity))
        return chosen, {each[0].identity: reasons[each[0]] for each in says if each[0] in reasons}

    def _kept_by_the_other(self, trusted: list[Example]) -> list[Example]:
        """Of two mailboxes, one may speak as the administrator, but may not junk what the other keeps."""
        junked = [say for say in trusted if user_of(say.source) and say.label == "spam" and not self._alone]
        kept = Audience(self._db, {say.sender for say in junked if say.sender}).kept()
        return [say for say in junked if say.sender in kept]

    def _reasons(self, heard: list[Example], trusted: list[Example]) -> Iterator[tuple[Example, Standing]]:
        # Identities are hashes, so a run of them is a fair sample, with each message's labels together.
        context = [say for label in ("ham", "spam") for say in _first_of_class(trusted, label)]
        size = ceil(len(heard) / ceil(len(heard) / _AT_ONCE))
        audience = Audience(self._db, {say.sender for say in heard if say.label == "spam" and say.sender})
        places: dict[Example, float] = {}
        for start in range(0, len(heard), size):
            places |= self._places(heard[start : start + size], context, audience)
        doubted = _doubted(places)
        kept, live = audience.kept(doubted), self._node.live().model
        unscored = [say for say in heard if say.score is None and say.label == "spam"]
        scores = scored(self._db, live, unscored, self._node.deadline) if live else {}
        borne_out = _by_most(
            {say: self._borne_out(say, places[say], scores.get(say, say.score)) for say in heard}
        )
        for say in heard:
            if _key(say) in doubted:
                yield say, Standing.DOUBTFUL_SOURCE
            elif say.label == "spam" and say.sender in kept:
                yield say, Standing.KEPT_SENDER
            elif say not in borne_out:
                yield say, Standing.NOT_BORNE_OUT

    def _places(
        self, heard: list[Example], trusted: list[Example], audience: Audience
    ) -> dict[Example, float]:
        """Ask the second opinion, and ask again without the labels and sources that it contradicts.

        Otherwise a careless user would bear out another, or cast doubt on an honest one.
        """
        labelled = list(examples.TrainingSet(self._db, heard + trusted))
        opinion = SecondOpinion(labelled, self._node.registry, self._progress, self._node.deadline)
        groups = [self._group(say) for say in heard]
        places, asked = dict.fromkeys(heard, nan), None
        doubted: Doubted = set()
        rounds = 0
        for _ in range(_MOST_ROUNDS):
            earlier, doubted = doubted, _doubted(places)
            if (rounds := rounds + 1 if doubted == earlier else 1) > _ROUNDS:
                break
            # What a newly doubted source helped to decide is void, so that it leaves no trace in the result.
            contradicted = {say for say in heard if doubted == earlier and _contradicted(say, places[say])}
            sound = {say for say in heard if _key(say) not in doubted and say not in contradicted}
            unheeded = self._junked_by_few(sound) | audience.kept(doubted)
            witnesses = [
                row
                for row, say in enumerate(heard)
                if say in sound and (say.label == "ham" or say.sender not in unheeded)
            ]
            if witnesses != asked:
                asked = witnesses
                places = dict(zip(heard, opinion.spamminess(groups, witnesses).tolist(), strict=True))
            elif doubted == earlier:
                break
        if self._small_site and any(label == "ham" for _, label in _doubted(places)):
            # Nobody else may get this user's kind of good mail, so its senders may bear each other out.
            again = opinion.spamminess([say.sender or say.identity for say in heard], range(len(heard)))
            places |= {say: at for say, at in zip(heard, again.tolist(), strict=True) if say.label == "ham"}
        return places

    def _junked_by_few(self, heard: Iterable[Example]) -> set[str]:
        """Two people may tidy away one newsletter, so it takes `agreeing_users` to speak for a sender."""
        junking: dict[str, set[str]] = defaultdict(set)
        for say in heard:
            if say.label == "spam" and say.sender:
                junking[say.sender].add(say.source)
        enough = self._node.config.learning.agreeing_users
        return {sender for sender, users in junking.items() if len(users) > 1 and people(users) < enough}

    def _group(self, say: Example) -> str:
        """What is held out together. `ann` and `ann@example.com` may be one person, so they share a group.

        With hardly anybody else to bear a label out, mail from other senders does so, unless it is bulk.
        """
        if self._small_site and say.identity not in self._bulk:
            return say.sender or say.identity
        return user_names(say.source)[-1]

    def _borne_out(self, say: Example, place: float, score: float | None) -> bool:
        if isnan(place):
            return True
        if say.label == "ham":
            return place < SPAM_SIDE or self._small_site
        return place >= SPAM_SIDE and (score is None or max(place, score) >= PLAINLY_SPAM)


def _first_of_class(says: Iterable[Example], label: str) -> list[Example]:
    return [say for say in says if say.label == label][: _AT_ONCE // 2]


def _by_most(borne_out: Mapping[Example, bool]) -> set[Example]:
    """The labels that are borne out, but for a user's reports of a sender when most of those are not.

    One issue of a newsletter may pass by chance, and one is enough to turn the model against the rest.
    """
    balance: Counter[tuple[str, str | None]] = Counter()
    for say, passed in borne_out.items():
        if say.label == "spam" and say.sender:
            balance[say.source, say.sender] += 1 if passed else -1
    return {
        say
        for say, passed in borne_out.items()
        if passed and (say.label == "ham" or balance[say.source, say.sender] >= 0)
    }


def _contradicted(say: Example, place: float) -> bool:
    return place < MIDWAY if say.label == "spam" else place > SPAM_SIDE


def _doubted(places: Mapping[Example, float]) -> Doubted:
    given = Counter(map(_key, places))
    wrong = Counter(_key(say) for say, place in places.items() if _contradicted(say, place))
    return {
        key for key, count in wrong.items() if count >= max(FEWEST_CONTRADICTED, DOUBTFUL_SHARE * given[key])
    }


def _key(say: Example) -> tuple[str, str]:
    return say.source, say.label
