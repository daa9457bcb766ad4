"""A decision or a fault, in the forms that Rspamd's clients read."""

from http import HTTPStatus
from typing import Any

import msgspec

from mailfilter.config import Config
from mailfilter.delivery.reply import Reply
from mailfilter.policy import stamp
from mailfilter.policy.decision import Action, Decision

CheckReply = dict[str, Any]
"""What `/checkv2` answers."""

ACTIONS = {
    Action.DELIVER: "no action",
    Action.DEFER: "soft reject",
    Action.TAG: "add header",
    Action.REJECT: "reject",
}


def report(decision: Decision, head: bytes, config: Config, refusal: Reply | None) -> CheckReply:
    """`head` is the message's header, and `refusal` is what the sender must be told, if anything."""
    points = round(stamp.points(decision), 1)
    symbols = {stamp.symbol(decision): (points, [decision.reason, f"id={decision.id}"])}
    if decision.is_shown:
        symbols |= {name.upper().replace(":", "_"): (0.0, []) for name in decision.facts}
    answer = _bare_report(ACTIONS[decision.action], points, refusal) | {
        "symbols": {
            name: {"name": name, "score": score, "options": options}
            for name, (score, options) in symbols.items()
        },
        "message-id": decision.heading.message_id.strip("<>"),
        "milter": _edits(decision, head, config),
    }
    subject = stamp.tagged_subject(head, decision, config.policy.subject_tag)
    if subject is not None and decision.action is Action.TAG:
        answer |= {"action": "rewrite subject", "subject": " ".join(subject.decode(errors="replace").split())}
    return answer


def fault_report(refusal: Reply) -> CheckReply:
    """Some clients pass mail on any HTTP error, so a fault has to look like a verdict."""
    return _bare_report("soft reject" if refusal.code < 500 else "reject", 0.0, refusal)


def as_http(body: CheckReply | bytes, status: HTTPStatus = HTTPStatus.OK) -> bytes:
    kind, data = (b"text/plain", body) if isinstance(body, bytes) else (b"application/json", _json(body))
    head = b"HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
    return head % (status, status.phrase.encode(), kind, len(data)) + data


def for_exim(answer: CheckReply) -> bytes:
    """Exim's `spam` condition compares the two scores, and `$spam_action` is the action."""
    score, required = answer["score"], answer["required_score"]
    lines = [
        "RSPAMD/1.3 0 EX_OK",
        f"Metric: default; {score >= required}; {score:.2f} / {required:.2f} / 0.0",
        f"Action: {answer['action']}",
        *(f"Symbol: {name}({symbol['score']:.2f})" for name, symbol in answer["symbols"].items()),
        *(f"Message: {text}" for text in answer["messages"].values()),
    ]
    return "".join([f"{line}\r\n" for line in lines]).encode()


def _bare_report(action: str, points: float, refusal: Reply | None) -> CheckReply:
    return {
        "is_skipped": False,
        "action": action,
        "score": points,
        "required_score": stamp.REQUIRED_POINTS,
        "symbols": {},
        "messages": {"smtp_message": str(refusal).split(None, 2)[2]} if refusal else {},
    }


def _edits(decision: Decision, head: bytes, config: Config) -> CheckReply:
    """OpenSMTPD's filter takes only plain strings as values, and removes all fields of a name or none."""
    verifier = config.own_verifier
    stale = {
        field[0].partition(b":")[0].strip().decode()
        for field in stamp.stale_fields(head, stamp.stale_names(decision))
    }
    if stamp.forged_results(head, decision, verifier):
        stale.add("Authentication-Results")
    fields = [*stamp.results_fields(decision, verifier), *stamp.new_fields(decision)]
    return {
        "add_headers": {name: " ".join(value.split()) for name, value in fields},
        "remove_headers": dict.fromkeys(sorted(stale), 0),
    }


def _json(body: CheckReply) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # a Message-ID can hold half of a surrogate pair
        return msgspec.json.encode(body | {"message-id": ""})
