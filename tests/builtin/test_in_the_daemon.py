"""Every part is named in config, trained by a daemon, reloaded after a restart, and scores SMTP mail."""

import json
import re
from email import message_from_bytes
from email.message import EmailMessage

import pytest
import tomli_w

from tests.support.daemon import Daemon
from tests.support.mail import ham, spam
from tests.support.parts import CLASSIFIERS, NAMES, with_files

EXAMPLES = 30
PITCH = "Go to http://deal.example or mail win@deal.example by 9:30 pm on 2 May 2027 :) #cash @winner. Now!"


def dressed_spam(number):
    """Spam in which every extractor finds something that the ham lacks."""
    plain, mail = message_from_bytes(spam(number)), EmailMessage()
    for name in "From", "To", "Subject", "Message-ID":
        mail[name] = plain[name]
    body = f"<p>{plain.get_payload()} {PITCH}{' Act fast.' * 16}</p><p hidden>good words</p>"
    mail.set_content(body, "html")
    mail.add_attachment(b"PK", "application", "zip", filename="prize.zip")
    return mail.as_bytes().replace(b"\n", b"\r\n")


MEMBERS = {
    **{f"extractor.{name}": {"classifier": "logistic", "extractors": [name]} for name in NAMES["extractor"]},
    **{
        f"selector.{name}": {"classifier": "logistic", "extractors": ["words"], "selector": name, "keep": 0.6}
        for name in NAMES["selector"]
    },
    **{
        f"classifier.{part['name']}.{place}": {"classifier": part, "extractors": ["words", "sentences"]}
        for place, part in enumerate(CLASSIFIERS)
    },
    "classifier.kd-tree": {"classifier": "knn", "extractors": ["sentences"], "weighting": "count"},
}
FEW = dict(list(MEMBERS.items())[:3])


def run(folder, members, combiner):
    """A restarted daemon's X-Mailfilter fields for a ham and a spam, and `explain` of the spam."""
    for member in members.values():
        if isinstance(member["classifier"], dict):
            member["classifier"] = with_files(member["classifier"], folder)
    config = {"ensemble": {"members": members, "combiner": combiner}, "learning": {"quiet_seconds": 0.05}}
    daemon = Daemon(folder, "--workers", "1", config=tomli_w.dumps(config))
    daemon.drop("ham", map(ham, range(EXAMPLES)))
    daemon.drop("spam", map(dressed_spam, range(EXAMPLES)))
    with daemon:
        version = daemon.wait_for(lambda: daemon.health()["model"], "a model")
    with daemon:
        headers = [
            message_from_bytes(daemon.deliver(raw))["X-Mailfilter"] for raw in (ham(1), dressed_spam(1))
        ]
    fields = [dict(re.findall(r"(\w+)=([^;]*)", "".join(header.split()))) for header in headers]
    assert [each["model"] for each in fields] == [version] * 2
    return fields, json.loads(daemon.run("explain", "--json", "-", stdin=dressed_spam(1)).stdout)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return run(tmp_path_factory.mktemp("parts"), MEMBERS, "majority")


@pytest.mark.xdist_group("every-part")
@pytest.mark.parametrize("name", [*MEMBERS, *(f"combiner.{name}" for name in NAMES["combiner"])])
def test_a_part_works_in_the_daemon(everything, tmp_path, name):
    role, part = name.split(".")[:2]
    fields, explained = run(tmp_path, FEW, part) if role == "combiner" and part != "majority" else everything
    assert not explained["failures"]
    if role == "combiner":
        assert float(fields[0]["score"]) < 0.5 < float(fields[1]["score"])
        assert explained["score"] == pytest.approx(float(fields[1]["score"]), abs=1e-5)
        return
    on_ham, on_spam = (
        float(dict(vote.split(":") for vote in each["votes"].split(","))[name]) for each in fields
    )
    assert on_ham == on_spam == 0.5 if part == "baseline" else on_ham < 0.5 < on_spam
    assert explained["votes"][name] == pytest.approx(on_spam, abs=1e-3)
    words = [*explained["members"][name]["features"], *explained["members"][name]["reasons"]]
    assert words
    assert not any(re.search(r"#[0-9a-f]{8}", each) for each in words)
