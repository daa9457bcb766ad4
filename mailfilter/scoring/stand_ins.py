"""What takes the place of a model's parts once their plugin is gone, so that mail is filtered until the next
training. An extractor finds nothing, a member abstains, and the combiner is the majority."""

from collections.abc import Mapping
from dataclasses import replace

from mailfilter.api.errors import ModelError
from mailfilter.mail.message import Message
from mailfilter.scoring.member import MessageMember
from mailfilter.scoring.model import Model
from mailfilter.scoring.tables import build_tables

COMBINER = "majority"


def find_nothing(message: Message) -> list[str]:
    return []


class Abstainer:
    def judge(self, message: Message, features: Mapping[str, float]) -> None:
        return None


def without_lost_members(model: Model) -> Model:
    """Members with no classifier, or no extractor left, abstain. Raises ModelError if all would."""
    lost = {
        name: MessageMember((), Abstainer())
        for name, member in model.members.items()
        if member.classifier is None
        or {model.extractors[label] is find_nothing for label in member.extractors} == {True}
    }
    if len(lost) == len(model.members):
        raise ModelError("none of its members has the parts that it needs")
    members = model.members | lost
    # The scores are no longer those that were validated, so they are not fit to reject on.
    return replace(model, members=members, tables=build_tables(members), reject_floor=None)
