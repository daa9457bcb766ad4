"""The four verdicts, and what can settle one."""

from enum import StrEnum


class Verdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"
    UNSCANNED = "unscanned"


class VerdictReason(StrEnum):
    """Where an adjustment settles the verdict, its own name is the reason instead."""

    VOTE = "vote"
    ALLOW_LIST = "allow-list"
    BLOCK_LIST = "block-list"
    GTUBE = "gtube"
    VIRUS = "virus"
    OUTBOUND = "outbound"
    COMPROMISED = "compromised"
    RELEASED = "released"
    NO_MODEL = "no-model"
    NO_MAJORITY = "no-majority"
    ERROR = "error"
