"""A real daemon's console, driven in real Chromium."""

import re

import psutil
import pytest
from playwright.sync_api import expect

from mailfilter.policy.ruling import GTUBE
from tests.support.browser import PAGES, chromium
from tests.support.daemon import ANY_PORT, Daemon
from tests.support.mail import compose, ham, spam

PASSWORD = "correct horse"
CONFIG = """
history.copy_days = 1
policy.quarantine = 0.5
policy.spam = 0.5
learning.enabled = false
"""
MARKUP = "<img src=/loaded onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def daemon(browser, tmp_path_factory, model):
    flags = "--web", ANY_PORT, "--workers", "1"
    with Daemon(tmp_path_factory.mktemp("web"), *flags, config=CONFIG).install(model) as running:
        running.url = f"http://{running.addresses['web']}"
        running.ask("password", stdin=PASSWORD)
        yield running


@pytest.fixture
def page(browser, daemon):
    """A page that must load nothing but our own pages and files, and must break no rule of our policy."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page, asked, errors = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else errors.append(box.dismiss()))
        yield page
    assert not errors
    assert all(url.startswith(daemon.url) and "loaded" not in url for url in asked)


def send(daemon, raw, *recipients):
    """Returns the message's line in the log."""
    before = len(daemon.events("message"))
    with daemon.connect() as client:
        client.sendmail("sender@example.net", recipients, raw)
    return daemon.wait_for(lambda: daemon.events("message")[before:])[0]


def sign_in(page, url):
    page.goto(url)
    expect(page.get_by_label("Password")).to_be_focused()
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(url)


def press(page, name):
    """Reach a button or a link with the Tab key alone, and press Enter on it."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == name:
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    raise AssertionError(f"the keyboard does not reach {name}")


def delivered(daemon, text):
    return [raw for path in daemon.maildir.glob("new/*") if text in (raw := path.read_bytes())]


def test_a_ticket_is_answered_by_keyboard(daemon, page):
    missed = send(daemon, ham(400), "carl@example.org")
    subject = re.search(r"Subject: (.*)\r", ham(400).decode())[1]
    sign_in(page, f"{daemon.url}/history")
    daemon.wait_for(lambda: page.reload() and page.get_by_text(subject).count())
    page.get_by_label("To", exact=True).fill("CARL@example.org")
    press(page, "Search")
    press(page, subject)
    expect(page.get_by_role("heading", name="Each member's vote")).to_be_visible()
    press(page, "This was spam")
    expect(page.get_by_role("status")).to_have_text("It will be learned as spam.")
    daemon.wait_for(lambda: daemon.metric("examples", label="spam") == 1)
    press(page, "Block the sender")
    again = compose(missed["from"], "Again", "Hello")
    daemon.wait_for(lambda: send(daemon, again, "dora@example.org")["reason"] == "block-list")
    logged = [(each["action"], each.get("id")) for each in daemon.events("console", by="postmaster")]
    assert {("sign-in", None), ("label", missed["id"]), ("block", None)} <= set(logged)
    press(page, "Sign out")
    page.goto(f"{daemon.url}/messages/{missed['id']}")
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_held_mail_is_shown_as_text_and_released_in_bulk(daemon, page):
    body = (
        f"--b\nContent-Type: text/html\n\n{MARKUP}<script>alert(2)</script><p>Dear Eve</p>{GTUBE}\n"
        f'--b\nContent-Type: application/pdf; name="{MARKUP}"\n\nx\n--b--'
    )
    raw = compose("a@shop.example", MARKUP, body, headers="Content-Type: multipart/mixed; boundary=b\n")
    held = send(daemon, raw, "eve@example.org")["id"]
    send(daemon, compose("a@shop.example", "Second", GTUBE), "eve@example.org")
    sign_in(page, f"{daemon.url}/messages/{held}")
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(2)
    expect(page.get_by_text("Dear Eve")).to_be_visible()
    page.goto(f"{daemon.url}/quarantine?to=eve")
    page.get_by_label("All", exact=True).check()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("status")).to_have_text("Released 2 messages.")
    assert len(delivered(daemon, b"Delivered-To: eve@")) == 2


def test_a_user_releases_from_the_link_in_their_digest_on_a_phone(daemon, page):
    raw = compose("b@shop.example", "Your tickets", GTUBE)
    send(daemon, raw, "ann+shop@example.org", "ben@example.org")
    daemon.config_file.write_text(f'{CONFIG}web.url = "{daemon.url}"\ndigest.sender = "p@example.org"')
    assert daemon.run("quarantine", "digest").returncode == 0  # not `ask`: Playwright has our event loop
    (digest,) = delivered(daemon, b"Delivered-To: ann@")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(link := re.search(rb"http://\S+", digest)[0].decode())
    assert not delivered(daemon, b"Subject: Your tickets")
    page.get_by_role("link", name="Your tickets").click()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_text("Nothing is held for you")).to_be_visible()
    (arrived,) = delivered(daemon, b"Subject: Your tickets")
    assert re.findall(rb"Delivered-To: (\S+)", arrived) == [b"ann+shop@example.org"] and arrived.endswith(raw)
    assert link.rpartition(".")[2] not in daemon.log_file.read_text()


def test_every_page_fits_a_phone_and_an_upload_is_scanned(daemon, page):
    held = send(daemon, compose("W" * 60 + "@shop.example", "W" * 200, GTUBE), "W" * 60 + "@example.org")
    page.set_viewport_size({"width": 360, "height": 640})
    sign_in(page, f"{daemon.url}/")
    expect(page.get_by_role("heading", name="All is well")).to_be_visible()
    for path in (f"/messages/{held['id']}", *PAGES):
        page.goto(daemon.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    upload = {"name": "a.eml", "mimeType": "text/plain", "buffer": spam(301) + GTUBE.encode()}
    page.get_by_label("upload").set_input_files(upload)
    page.get_by_role("button", name="Scan").click()
    expect(page.get_by_text("It was judged to be spam.")).to_be_visible()


def test_mail_flows_while_the_console_is_frozen_and_a_dead_one_is_replaced(daemon, page):
    sign_in(page, f"{daemon.url}/senders")
    page.goto("about:blank")  # or the kill could cut off the icon that the page is still loading
    console = max(psutil.Process(daemon.process.pid).children(), key=psutil.Process.num_threads)
    console.suspend()
    assert send(daemon, ham(300), "fay@example.org")["outcome"] != "deferred"
    console.kill()
    daemon.wait_for(lambda: daemon.events("web lost"))
    page.goto(f"{daemon.url}/senders")
    expect(page.get_by_role("heading", name="Senders")).to_be_visible()
