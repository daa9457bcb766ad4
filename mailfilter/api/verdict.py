"""The four verdicts."""

from enum import StrEnum


class Verdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"
    UNSCANNED = "unscanned"
