"""A post to a discussion list, without what the list added to it.

A list puts its tag and its footer on spam and good mail alike. Learned as clues, they would let spam through
every list that has so far carried only good mail.
"""

import re

from mailfilter import Message

_TAG = re.compile(r"\[[^\] ]{2,40}\] ?")
_RULE = re.compile(r"\n(?:_{20}|-{20}|-- ?\n)")
_FOOTER_CHARACTERS = 500


def is_post(message: Message) -> bool:
    """Whether a discussion list passed the message on. Newsletters have a `List-Id` too."""
    fields = message.sender_headers
    return (
        "list-post" in fields or "mailing-list" in fields or ("list-id" in fields and "errors-to" in fields)
    )


def own_subject(message: Message) -> str:
    return _TAG.sub("", message.subject, 1) if is_post(message) else message.subject


def own_text(message: Message) -> str:
    text = message.text
    rule = is_post(message) and _RULE.search(text, max(len(text) - _FOOTER_CHARACTERS, 0))
    return text[: rule.start()] if rule else text
