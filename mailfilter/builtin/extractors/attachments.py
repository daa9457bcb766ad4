"""The `attachments` extractor."""

from collections.abc import Iterator

from mailfilter import Extractor, Message
from mailfilter.builtin.extractors.findings import band


def attachments() -> Extractor:
    """Attachments' number, file types, names and sizes."""
    return _describe


def _describe(message: Message) -> Iterator[str]:
    yield f"count={band(len(message.attachments))}"
    for attachment in message.attachments:
        yield f"type={attachment.mimetype}"
        yield f"kilobytes={band(attachment.size // 1024)}"
        if name := attachment.filename.lower().strip(". "):
            yield f"name={name}"
            stem, *extensions = name.rsplit(".", 2)
            if extensions:
                yield f"extension={extensions[-1]}"
            if stem and len(extensions) == 2 and extensions[0].isalpha() and len(extensions[0]) in (3, 4):
                yield "double-extension"
