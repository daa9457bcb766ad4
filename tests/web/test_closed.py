"""The console is closed by default, and refuses what does not come from its own pages."""

import os
import re
import time

import pytest

from mailfilter import web
from mailfilter.api.errors import ConfigError, MailfilterError
from mailfilter.web import attempts


def test_every_page_and_action_needs_a_login_even_on_loopback(site):
    stranger, tried = site.visitor(), 0
    for rule in site.app.url_map.iter_rules():
        if not rule.endpoint.startswith(("static", "login.", "user.")):
            path = re.sub("<.*?>", "0123456789abcdef", rule.rule)
            answer = stranger.post(path, follow=False) if "POST" in rule.methods else stranger.get(path)
            assert (answer.status_code, answer.location.partition("?")[0]) == (303, "/login"), rule
            tried += 1
    assert tried > 15


def test_there_is_no_default_password(site):
    visitor = site.visitor()
    assert "mailfilter password" in visitor.get("/login").text
    assert [visitor.sign_in(each).status_code for each in ("", "mailfilter")] == [403, 403]


def test_the_command_sets_a_password_that_is_not_stored_and_signs_everybody_out(site):
    earlier = site.postmaster()
    with pytest.raises(MailfilterError, match="at least 10"):
        site.run("password", stdin="short\n")
    assert earlier.get("/senders").status_code == 200
    site.run("password", stdin="\ufeffcafe\u0301 au lait\r\n")
    stored = site.state / "web/password"
    assert b"lait" not in stored.read_bytes() and stored.stat().st_mode & 0o077 == 0
    assert earlier.get("/senders").status_code == 303
    assert site.visitor().sign_in("caf\u00e9 au lait").status_code == 303


def test_a_session_ends_on_the_server_at_sign_out_and_with_age(site):
    postmaster, copy = site.postmaster(), site.visitor()
    copy.client.set_cookie("mailfilter", postmaster.client.get_cookie("mailfilter").value)
    assert copy.get("/senders").status_code == 200
    postmaster.post("/logout")
    assert copy.get("/senders").status_code == 303

    postmaster = site.postmaster()
    (session,) = (site.state / "web/sessions").iterdir()
    os.utime(session, (0, time.time() - 13 * 3600))
    assert postmaster.get("/senders").status_code == 303


def test_wrong_passwords_are_limited_for_each_client_and_logged(site, actions, monkeypatch):
    site.set_password()
    monkeypatch.setattr(attempts, "PER_CLIENT", 2)
    guesser = site.visitor("192.0.2.1")
    answers = [guesser.sign_in("guess", headers={"X-Forwarded-For": f"198.51.100.{n}"}) for n in range(3)]
    assert [answer.status_code for answer in answers] == [403, 403, 429]
    assert guesser.sign_in().status_code == 429
    assert site.visitor("192.0.2.2").sign_in().status_code == 303
    assert [(each["action"], each["client"]) for each in actions] == [
        *[("wrong-password", "192.0.2.1")] * 2,
        ("sign-in", "192.0.2.2"),
    ]
    monkeypatch.setattr(attempts, "WINDOW_SECONDS", 0)
    assert guesser.sign_in().status_code == 303


def test_changing_addresses_gains_few_attempts():
    limit = attempts.Attempts()
    assert sum(not limit.begin(f"2001:db8::{n}") for n in range(20)) == attempts.PER_CLIENT
    limit = attempts.Attempts()
    assert sum(not limit.begin(f"192.0.2.{n}") for n in range(200)) == attempts.IN_ALL


def test_behind_a_proxy_the_client_is_logged_and_the_cookie_needs_tls(site, actions):
    site.configure('[web]\nurl = "https://Filter.example.org:443/"\nproxies = ["127.0.0.1"]')
    site.set_password()
    headers = {"X-Forwarded-For": "203.0.113.9, 192.0.2.7", "Origin": "https://filter.example.org"}
    cookie = site.visitor().sign_in(headers=headers).headers["Set-Cookie"]
    assert all(flag in cookie for flag in ("Secure", "HttpOnly", "SameSite=Lax"))
    assert actions == [{"action": "sign-in", "by": "postmaster", "client": "192.0.2.7"}]


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        ({"csrf": ""}, 403),
        ({"csrf": "é"}, 403),
        ({"headers": {"Origin": "https://other.example"}}, 403),
        ({}, 200),
    ],
)
def test_a_form_needs_its_token_and_our_origin(site, wrong, status):
    held = site.hold("Offer", "ann@example.org")
    assert site.postmaster().post("/quarantine", do="release", id=held, **wrong).status_code == status
    assert len(site.delivered()) == (status == 200)


def test_only_our_own_names_are_answered(site):
    ours = ["localhost:8000", "127.0.0.1", "[::1]:8000", "FILTER.example.org"]
    others = ["other.example", "filter.example.org.other.example", "other.example@localhost", "[oops"]
    for host in ours + others:
        answer = site.app.test_client(use_cookies=False).get("/login", environ_overrides={"HTTP_HOST": host})
        assert answer.status_code == (200 if host in ours else 400), host


def test_a_form_leads_back_only_to_our_own_pages(site):
    postmaster = site.postmaster()
    for back in ("//other.example", "https://other.example", "/\\other.example", "/a\r\nX: y"):
        assert postmaster.post("/learning/resume", back=back, follow=False).location == "/"
    assert postmaster.post("/learning/resume", back="/history?to=a", follow=False).location == "/history?to=a"


def test_pages_and_errors_carry_a_strict_policy_and_are_not_cached(site):
    for path in ("/login", "/history", "/nowhere", "/my/x"):
        headers = site.postmaster().get(path).headers
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[web]\nurl = "filter.example.org"', "web.url"),
        ('[digest]\nsender = "a@example.org"', "web.url"),
        ("[history]\ncopy_days = 31", "copy_days"),
    ],
)
def test_a_bad_setting_is_named(site, text, named):
    with pytest.raises(ConfigError, match=named):
        site.configure(text)


def test_without_the_extra_the_error_says_how_to_get_it(site, monkeypatch):
    monkeypatch.setattr(web, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"\[web\]"):
        site.run("quarantine", "digest")
