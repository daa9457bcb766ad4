"""Completing the examples that came from release 0.1.0 or from a backup, which do not name their senders."""

from mailfilter.api.progress import Progress
from mailfilter.labels.intake import move_of
from mailfilter.mail.message import Message
from mailfilter.store import corrections, examples, moves
from mailfilter.store.database import batches
from mailfilter.store.lesson import Lesson, user_of
from mailfilter.store.node import Node


def read_senders(node: Node, progress: Progress) -> None:
    """Note each such example's sender, and give users the preferences that their labels of spam imply.

    Their ham may be mail that they merely kept, so it only cancels what they junked before it.
    Their corrections are sketched again, since 0.1.0 read some mail differently.
    """
    with node.database.read() as db:
        unread = examples.without_sender(db)
    for number, batch in enumerate(batches(unread, 200)):
        progress("Reading senders", 200 * number, len(unread))
        with node.database.read() as db:
            raws = examples.read_bodies(db, [each.identity for each in batch])
            says = [say for each in examples.every_say(db, batch) for say in each]
        messages = {identity: Message(raw) for identity, raw in raws.items()}
        lessons = [
            Lesson(
                say.identity,
                b"",
                "spam" if say.label == "spam" else "ham",
                say.source,
                say.at,
                sender=message.sender,
                forged=say.label == "ham",
                move=move_of(message),
            )
            for say in says
            if user_of(say.source) and (message := messages.get(say.identity))
        ]
        senders = {identity: message.sender for identity, message in messages.items()}
        with node.database.write() as db:
            examples.save(db, "sender", senders)
            moves.follow(db, lessons)
            corrections.sketch_again(db, messages)
