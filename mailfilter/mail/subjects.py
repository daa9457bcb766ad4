"""The tags that filters and gateways put before a subject, which its sender did not write."""

import re

_VERDICT = r"(?:spam|junk|bulk|suspect|suspicious|unsure|phish)"
_GRADE = (
    r"(?:high|medium|low|score|level|alert|warning|suspected|detected|likely|filter|verdacht|mail|ing|ed|my)"
)
_EXTERNAL = r"(?:(?:caution|warning)\W{1,3})?ext(?:ern(?:al|e|o)?)?(?:[ -](?:e-?mail|mail|sender|message))?"
_AROUND = r"[^\[\]{}*]{0,20}"
_LIST_NAME = (
    # One word in square brackets is a list's name, unless it ends in a verdict, as `[acme-spam]` does.
    rf"\[(?:(?:anti|no|stop)-?spam\]|(?![\w.-]{{0,20}}{_VERDICT}(?:[_.-]?{_GRADE}){{0,2}}[\d_.-]{{0,8}}\])"
    r"[\w.-]{1,50}(?:[ :]\d{3,})?\])"
)
FILTER_TAG = re.compile(
    rf"(?:(?:(?!{_LIST_NAME})(?:[\[{{(]|\*++){_AROUND}{_VERDICT}{_AROUND}(?:[\]}})]|\*++)"
    rf"|(?:[\[{{(<]|\*++) ?{_EXTERNAL}[ !:]?(?:[\]}})>]|\*++):?|(?:spam|external|ext):)\s*+)++",
    re.I,
)
"""Matches tags such as `[SPAM]`, `***Junk 7.1***` and `[EXTERNAL]`, but not `[spamassassin-users]`."""


def untagged(subject: str) -> str:
    return subject[tag.end() :] if (tag := FILTER_TAG.match(subject)) else subject


def tagged_as_spam(subject: str) -> bool:
    return bool((tag := FILTER_TAG.match(subject)) and re.search(_VERDICT, tag[0], re.I))
