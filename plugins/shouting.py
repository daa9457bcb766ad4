"""An extractor: notices a subject in capitals."""

from mailfilter import Message, hookimpl


def shouting(message: Message) -> list[str]:
    return ["subject"] if message.subject.isupper() else []


@hookimpl
def mailfilter_extractors():
    return {"shouting": lambda: shouting}
