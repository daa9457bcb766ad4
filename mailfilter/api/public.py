"""The names that `mailfilter` itself offers."""

from mailfilter.api.envelope import Envelope
from mailfilter.api.facts import Facts, is_authenticated
from mailfilter.api.features import Features, Floats, Ids, Labels, Matrix, token_ids
from mailfilter.api.hooks import hookimpl
from mailfilter.api.resolver import DnsDownError, DnsError, RecordType, Resolver
from mailfilter.api.roles import Check, Classifier, Combiner, Counts, Extractor, MessageClassifier, Selector
from mailfilter.api.verdict import Verdict
from mailfilter.mail.content import Attachment
from mailfilter.mail.domains import registered_domain
from mailfilter.mail.links import Link
from mailfilter.mail.message import Message

__all__ = [
    "Attachment",
    "Check",
    "Classifier",
    "Combiner",
    "Counts",
    "DnsDownError",
    "DnsError",
    "Envelope",
    "Extractor",
    "Facts",
    "Features",
    "Floats",
    "Ids",
    "Labels",
    "Link",
    "Matrix",
    "Message",
    "MessageClassifier",
    "RecordType",
    "Resolver",
    "Selector",
    "Verdict",
    "hookimpl",
    "is_authenticated",
    "registered_domain",
    "token_ids",
]
