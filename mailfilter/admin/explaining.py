"""Why a message got its verdict and what became of it, in sentences that can go into a ticket."""

from collections.abc import Iterator

from mailfilter.api.verdict import Verdict, VerdictReason
from mailfilter.policy.decision import Action, Fate
from mailfilter.policy.rules import RULE
from mailfilter.store.record import Record, local_time

NAMED_RECIPIENTS = 5

_VERDICTS: dict[str, str] = {
    Verdict.HAM: "It was judged to be good mail.",
    Verdict.UNSURE: "It looked doubtful, but was not judged to be spam.",
    Verdict.SPAM: "It was judged to be spam.",
    Verdict.UNSCANNED: "It could not be scanned.",
}
_REASONS: dict[str, str] = {
    VerdictReason.ALLOW_LIST: "The allow list has {entry}, which overrules the score.",
    VerdictReason.BLOCK_LIST: "The block list has {entry}, which overrules the score.",
    VerdictReason.GTUBE: "It contains GTUBE, the standard string for testing spam filters.",
    VerdictReason.OUTBOUND: "It is our own user's mail, which is never marked as spam or held.",
    VerdictReason.NO_MODEL: "No model had been trained yet.",
    VerdictReason.NO_MAJORITY: "Too few of the classifiers gave a vote.",
}
_ACTIONS: dict[str, str] = {
    Action.DELIVER: "delivered",
    Action.DEFER: "deferred",
    Action.TAG: "marked as spam and delivered",
    Action.QUARANTINE: "held in the quarantine",
    Action.REJECT: "rejected",
}


def sentences(record: Record) -> list[str]:
    return [*arrival(record), *reasons(record), *fate(record)]


def arrival(record: Record) -> Iterator[str]:
    """Which message this is. One that was read from a file did not arrive."""
    if not record.frontend:
        return
    subject = f'with the subject "{record.subject}"' if record.subject else "without a subject"
    yield (
        f"A message from {record.author or record.sender or 'an unknown sender'} {subject} arrived"
        f"{' for ' + _named(record.recipients) if record.recipients else ''}"
        f" on {_when(record.time)}."
    )
    if record.client:
        host = f"{record.client_name} ({record.client})" if record.client_name else record.client
        yield f"It came from {host}{', where the sender logged in as ' + record.user if record.user else ''}."
    queue_id = record.queue_id or record.next_queue_id
    yield f"Its id is {record.id}{', and its queue id is ' + queue_id if queue_id else ''}."


def reasons(record: Record) -> Iterator[str]:
    """The verdict, then what settled it, then whatever else was weighed."""
    yield _VERDICTS[record.verdict]
    settling = [each for each in record.adjustments if each.name == record.reason]
    if settling:
        yield from (each.sentence for each in settling)
    elif record.reason.startswith(RULE):
        yield f"It matches the rule {record.reason.removeprefix(RULE)}, which overrules the score."
    elif record.reason in _REASONS:
        yield _REASONS[record.reason].format(entry=record.entry)
    yield from _score(record)
    for each in record.adjustments:
        if each not in settling:
            yield each.sentence
    if record.facts:
        facts = (f"{name} ({value})" if value else name for name, value in record.facts.items())
        yield f"The checks found: {', '.join(facts)}."
    for part, why in record.failures.items():
        yield f"The part {part} failed on it: {why}."


def fate(record: Record) -> Iterator[str]:
    done = _ACTIONS[record.action]
    if not record.outcome:
        yield f"The daemon would have it {done}."
    elif record.outcome == Fate.DEFERRED:
        yield f"It was deferred, so the sender should try again. The cause was: {record.detail}"
    elif record.outcome == Fate.REFUSED:
        yield f"The next hop refused it, and said: {record.detail}"
    elif record.outcome == Fate.PASSED and not record.detail:
        marked = ", marked as spam" if record.action == Action.TAG else ""
        yield f"It was handed back to the mail server{marked}."
    elif record.outcome == Fate.PASSED:
        yield f"It was {done} to the next hop, which said: {record.detail}"
    else:
        yield f"It was {done}."
    if record.intended and record.intended != record.action:
        yield f"Shadow mode was on. Otherwise it would have been {_ACTIONS[record.intended]}."
    for release in record.releases:
        yield f"It was released to {_named(release.recipients)} on {_when(release.time)}."


def _score(record: Record) -> Iterator[str]:
    if record.score is None or record.vote is None:
        return
    votes = ", ".join(
        f"{name} {'gave no vote' if vote is None else f'{vote:.3f}'}" for name, vote in record.votes.items()
    )
    yield f"Its score is {record.score:.4f} out of 1, and spam starts at {record.threshold:.4f}."
    moved = f", which made {record.vote:.4f} before what follows" if record.vote != record.score else ""
    yield f"The classifiers voted on its content: {votes}{moved}."


def _named(recipients: tuple[str, ...] | list[str]) -> str:
    others = len(recipients) - NAMED_RECIPIENTS
    return ", ".join(recipients[:NAMED_RECIPIENTS]) + (f" and {others:,} more" if others > 0 else "")


def _when(seconds: float) -> str:
    return f"{local_time(seconds):%Y-%m-%d at %H:%M:%S %Z}"
