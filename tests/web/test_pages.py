"""What the postmaster sees and does."""

import asyncio
import html
import io
import re
import time

import pytest

from mailfilter.api.envelope import Envelope
from mailfilter.delivery.copies import Copies
from mailfilter.labels import label_queue
from mailfilter.pipeline.parts import Parts
from mailfilter.pipeline.stages import Pipeline
from mailfilter.policy.decision import Action, Fate
from mailfilter.store import models, schema
from tests.support.browser import PAGES
from tests.support.mail import compose, ham, spam
from tests.support.site import Site

MARKUP = "<img src=x onerror=\"alert('x')\">"


def subjects(page):
    return [html.unescape(each) for each in re.findall(r"<bdi>(.*?)</bdi>", page.text)]


def link(page, relation):
    found = re.search(rf'rel="{relation}" href="(.*?)"', page.text)
    return found and page.request.path + html.unescape(found[1])


def queued(site):
    return [label_queue.read(each).label for each in label_queue.waiting(site.config)]


def test_every_page_opens_on_an_empty_site_whatever_its_parameters(site):
    postmaster = site.postmaster()
    odd = "?page=99999999999999999999&before=nan_x&after=%00&span=x&to=%25%00%ff&source=%00&user=%00&id=a%00"
    for path in PAGES:
        assert (postmaster.get(path).status_code, postmaster.get(path + odd).status_code) == (200, 200), path
    assert "not a date" in postmaster.get("/history?since=yesterday").text
    assert postmaster.get("/messages/absent").status_code == 404


def test_the_overview_counts_each_period_and_says_what_is_wrong(site):
    days_ago = {"time": time.time() - 3 * 86400}
    now = {"time": time.time()}
    site.remember(now, now, now | {"verdict": "spam", "action": "tag"}, days_ago, days_ago)
    with site.console.node.database.write() as db:
        models.note(db, models.TrainingOutcome.HELD, "it junks too much", None)
    postmaster = site.postmaster()
    day, week = postmaster.get("/").text, postmaster.get("/?span=7+days").text
    assert re.findall(r"<strong>(\d+)</strong>", day) == ["3", "2", "0", "1", "0", "0"]
    assert re.findall(r"<strong>(\d+)</strong>", week) == ["5", "4", "0", "1", "0", "0"]
    assert re.findall(r'class="(\w+)" x.*?height="(.*?)"', day) == [("ham", "50.0"), ("spam", "25.0")]
    assert "a new model is held: it junks too much" in day and "All is well" not in day
    assert "Publish it anyway" in postmaster.get("/learning").text
    postmaster.post("/learning/publish")
    with site.console.node.database.read() as db:
        assert models.read_site(db).forced


def test_history_pages_both_ways_within_a_search(site):
    now = time.time()
    rows = [
        {"subject": f"n{n}", "time": now - n, "recipients": (f"u{n % 2}+x@example.org",)} for n in range(240)
    ]
    site.remember(*rows)
    postmaster = site.postmaster()
    pages = [postmaster.get("/history?to=U0@example.org")]
    while link(pages[-1], "next"):
        pages.append(postmaster.get(link(pages[-1], "next")))
    assert [each for page in pages for each in subjects(page)] == [f"n{n}" for n in range(0, 240, 2)]
    second = postmaster.get(link(pages[2], "prev"))
    first = postmaster.get(link(second, "prev"))
    assert (subjects(second), subjects(first)) == (subjects(pages[1]), subjects(pages[0]))
    assert not link(first, "prev")


def test_a_message_is_found_by_either_id_and_shows_its_votes_and_facts(site):
    found = {"votes": {"words": 0.25}, "facts": {"spf:pass": "a.example"}}
    record, _ = site.remember({"subject": "Wanted", "queue_id": "4AB12", **found}, {"subject": "Other"})
    postmaster = site.postmaster()
    assert subjects(postmaster.get("/history?id=4ab12")) == ["Wanted"]
    page = postmaster.get(f"/history?id={record.id.upper()}", follow_redirects=True).text
    assert all(each in page for each in ("judged to be good mail", "0.250", "<code>spf:pass</code>"))


@pytest.mark.parametrize(
    ("config", "login", "copied"),
    [("", "", False), ("history.copy_days = 1", "", True), ("history.copy_days = 1", "ann", False)],
)
def test_only_inbound_mail_is_copied_and_only_if_asked(site, config, login, copied):
    async def deliver(decision):
        return Fate.PASSED, "", None

    site.configure(config)
    outcomes = []
    pipeline = Pipeline(Parts(site.console.node.live()), outcomes.append)
    asyncio.run(pipeline.run(ham(1), Envelope(user=login), Action.REJECT, deliver))
    assert bool(outcomes[0].copy) == copied


def test_learning_is_offered_only_while_a_copy_is_kept(site, actions):
    site.configure("[history]\ncopy_days = 1")
    old, new, uncopied = site.remember({"time": time.time() - 2 * 86400}, {}, {})
    copies = Copies(site.config)
    for record in (old, new):
        copies.write(record.id, record.time, spam(1))
    postmaster = site.postmaster()
    for record in (old, uncopied, new):
        assert ("This was spam" in postmaster.get(f"/messages/{record.id}").text) == (record is new)
        postmaster.post(f"/messages/{record.id}/label", label="spam")
    assert queued(site) == ["spam"]
    assert [each["action"] for each in actions] == ["failed", "failed", "read", "label"]

    list(copies.expire())
    assert [path.name for path in site.state.glob("copies/*/*")] == [new.id]
    site.configure("[history]\ncopy_days = 0")
    list(Copies(site.config).expire())
    assert not list(site.state.glob("copies/*"))


def test_bulk_actions_do_what_they_can_and_report_the_rest(site, actions):
    good, refused, junk, other = (site.hold(name, f"{name}@example.org") for name in "abcd")
    site.hop.answers["RCPT TO:<b@"] = "550 5.1.1 No such user"
    postmaster = site.postmaster()
    page = postmaster.post("/quarantine", do="release", id=[good, refused, "gone"], back="/quarantine")
    assert "Released 1 of 3" in page.text and "No such user" in page.text
    assert (site.delivered(), subjects(page)) == ([["a@example.org"]], ["d", "c", "b"])
    postmaster.post("/quarantine", do="spam", id=junk)
    page = postmaster.post("/quarantine", do="delete", id=other, back="/quarantine")
    assert subjects(page) == ["b"]
    assert queued(site) == ["ham", "ham", "spam"]
    assert [(each["action"], each["id"]) for each in actions if "id" in each] == [
        ("release", good),
        ("delete", junk),
        ("delete", other),
    ]


def test_the_quarantine_is_searched_and_paged_past_a_damaged_file(site):
    for number in range(55):
        site.hold(f"n{number}", "ann@example.org")
    site.hold("refused", "ben@example.org", folder="rejected")
    (site.state / "quarantine/new/9999999999.0.ab.mailfilter").write_bytes(b"junk")
    postmaster = site.postmaster()
    assert subjects(postmaster.get("/quarantine?action=reject")) == ["refused"]
    last = postmaster.get(link(postmaster.get("/quarantine?to=ann"), "next"))
    assert (subjects(last), link(last, "next")) == (["n4", "n3", "n2", "n1", "n0"], None)


def test_text_from_mail_stays_text(site):
    held = site.hold(f"{MARKUP} \u202efdp.exe", f"{MARKUP}@example.org", author=f"{MARKUP} <@example.com>")
    texts = dict.fromkeys(("subject", "sender", "helo", "detail", "queue_id", "message_id"), MARKUP)
    (record,) = site.remember(
        texts | {"author": "@example.com", "recipients": (MARKUP,), "facts": {MARKUP: MARKUP}}
    )
    postmaster = site.postmaster()
    for path in (
        "/quarantine",
        "/history",
        f"/messages/{held}",
        f"/messages/{record.id}",
        f"/history?to={MARKUP}",
    ):
        page = postmaster.get(path).text
        assert "&lt;img src=x" in page and "<img src=x" not in page and "\u202e" not in page, path
        assert "Block the sender" not in page  # `@example.com` would block a whole domain


def test_blocking_and_allowing_change_the_verdict_and_go_into_backups(site, tmp_path):
    site.configure(config := '[policy]\ntrusted_authserv_ids = ["mx.example.org"]')
    claimed = compose("news@shop.example", "Offer", "Hello")
    proven = b"Authentication-Results: mx.example.org; dmarc=pass header.from=shop.example\r\n" + claimed
    postmaster = site.postmaster()

    def reasons(of=site):
        return [of.decision(raw).reason for raw in (claimed, proven)]

    postmaster.post("/senders/add", party=" News@Shop.example ", side="block")
    assert reasons() == ["block-list", "block-list"]
    postmaster.post("/senders/add", party="news@shop.example", side="allow")
    assert reasons() == ["no-model", "allow-list"]
    site.run("backup", tmp_path / "backup")
    other = Site(tmp_path / "other", config)
    other.run("restore", tmp_path / "backup")
    assert reasons(other) == ["no-model", "allow-list"]
    postmaster.post("/senders/remove", party="news@shop.example")
    assert reasons() == ["no-model", "no-model"]


@pytest.mark.parametrize(
    ("party", "side", "why"),
    [
        ("two words", "block", "not an address"),
        ("com", "block", "too many senders"),
        ("0.0.0.0/0", "allow", "too many senders"),
        ("ann@shop.example", "allow", "can forge"),
    ],
)
def test_an_entry_that_cannot_be_meant_is_refused(site, party, side, why):
    page = site.postmaster().post("/senders/add", party=party, side=side).text
    assert why in page and "No sender has been" in page


def test_labels_are_mended_and_a_model_is_rolled_back_once(site):
    first = site.teach(20)
    second = site.teach(5, start=20)
    postmaster = site.postmaster()
    listed = postmaster.get("/learning/examples?view=doubtful&source=folder:spam").text
    doubtful = re.search(r'name="id" value="(\w+)"', listed)[1]
    assert "as text" in postmaster.get(f"/learning/examples/{doubtful}").text
    postmaster.post("/learning/relabel", id=doubtful, label="forget")
    assert site.status()["examples"] == {"ham": 25, "spam": 24}

    with site.console.node.database.write() as db:
        db.execute(schema.examples.update().filter_by(label="ham").values(standing="contradicted"))
    assert all("has left out 25 labels" in postmaster.get(path).text for path in ("/", "/learning"))

    assert f"Back at model {first}" in postmaster.post("/learning/rollback", live=second).text
    assert "has changed since" in postmaster.post("/learning/rollback", live=second).text
    assert site.status()["rolled_back"]
    postmaster.post("/learning/resume")
    postmaster.post("/learning/withdraw", source="folder:spam")
    assert (site.status()["rolled_back"], site.status()["examples"]["spam"]) == (False, 0)


def test_a_pasted_or_uploaded_message_gets_the_verdict_that_classify_gives(site):
    site.teach(40)
    postmaster = site.postmaster()
    for raw in (ham(100), spam(100)):
        expected = f"score is {site.decision(raw).score:.4f}"
        assert expected in postmaster.post("/scan", text=raw.decode()).text
        assert expected in postmaster.post("/scan", file=(io.BytesIO(b"\xef\xbb\xbf" + raw), "a.eml")).text
    mbox = b"From a@example.org Mon Jan  4 10:00:00 2027\n" + ham(1) + b"\n"
    for content, why in ((b"", "No message"), (b"\x89PNG\0", "No message"), (mbox * 2, "exactly one")):
        page = postmaster.post("/scan", file=(io.BytesIO(content), "a.eml"))
        assert page.status_code == 422 and why in page.text
    assert not queued(site)
