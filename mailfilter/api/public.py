"""The names that `mailfilter` itself offers."""

from mailfilter.api.content import Attachment
from mailfilter.api.features import Features, Floats, Ids, Labels, Matrix, token_ids
from mailfilter.api.hooks import hookimpl
from mailfilter.api.markup import Link
from mailfilter.api.message import Message
from mailfilter.api.roles import Classifier, Combiner, Counts, Extractor, MessageClassifier, Selector
from mailfilter.api.verdict import Verdict

__all__ = [
    "Attachment",
    "Classifier",
    "Combiner",
    "Counts",
    "Extractor",
    "Features",
    "Floats",
    "Ids",
    "Labels",
    "Link",
    "Matrix",
    "Message",
    "MessageClassifier",
    "Selector",
    "Verdict",
    "hookimpl",
    "token_ids",
]
