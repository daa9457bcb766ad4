"""Checks of the config, the plugins, the model and the store."""

import os
from collections.abc import Generator, Iterator

from mailfilter import frontends
from mailfilter.admin.doctor.account import Account
from mailfilter.admin.doctor.finding import Finding
from mailfilter.api.errors import ConfigError, MailfilterError, cause
from mailfilter.config import Config
from mailfilter.mail.message import Message
from mailfilter.registry import Registry
from mailfilter.scoring import storage
from mailfilter.scoring.calls import Deadline
from mailfilter.scoring.published import model_file
from mailfilter.store.database import Database
from mailfilter.training.overview import overview, shortfall

MEND_CONFIG = "mend that key; docs/configuration.md describes each"
TRIAL_MESSAGE = b"From: a@example.org\r\nSubject: A trial\r\n\r\nSee https://example.org/ today.\r\n"


def config(config: Config, account: Account) -> Iterator[Finding]:
    try:
        frontends.check(config)
    except ConfigError as error:
        yield Finding("config", "fault", str(error), MEND_CONFIG)
        return
    named = config.smtp.tls_certificate, config.smtp.tls_key, config.smtp.next_hop_ca, config.plugins.folder
    present = [path for path in named if path and os.path.exists(path)]
    with account.reading():
        closed = [path for path in present if not os.access(path, os.R_OK)]
    for path in closed:
        yield Finding("config", "fault", f"{account.name} cannot read {path}", "give its group read access")
    if not closed:
        yield Finding("config", "ok", "it is valid")


def plugins(config: Config) -> Generator[Finding, None, Registry | None]:
    try:
        registry = Registry.load(config.plugins)
        registry.check(config.ensemble)
    except ConfigError as error:
        remedy = "mend or remove that plugin or key; `mailfilter plugins` lists the parts and their options"
        yield Finding("plugins", "fault", str(error), remedy)
        return None
    yield Finding("plugins", "ok", f"the members {', '.join(config.ensemble.all_members())} can be built")
    return registry


def model(config: Config, registry: Registry) -> Iterator[Finding]:
    if not os.path.exists(path := model_file(config.state)):
        remedy = "run `mailfilter learn --ham PATH --spam PATH`, then `mailfilter train`"
        yield Finding("model", "warning", "there is none yet, so mail passes as unscanned", remedy)
        return
    try:
        loaded = storage.load(path, registry, missing=[])
    except (MailfilterError, OSError) as error:
        yield Finding("model", "fault", cause(error), "run `mailfilter train`")
        return
    failures = loaded.score(Message(TRIAL_MESSAGE), Deadline(config.plugins.timeout)).failures
    for part, why in failures.items():
        yield Finding("model", "fault", f"{part} fails on a plain message: {why}", "mend or remove that part")
    if loaded.digest != registry.digest(config.ensemble):
        detail = f"{loaded.version} was trained with other members, plugins or libraries"
        yield Finding("model", "warning", detail, "start or reload the daemon, or run `mailfilter train`")
    elif not failures:
        yield Finding("model", "ok", f"{loaded.version} loads and scores")


def store(config: Config) -> Iterator[Finding]:
    if not os.path.isdir(config.state):
        return  # opening the store would create the folder, perhaps for the wrong owner
    try:
        database = Database(config)
        database.verify()
        view = overview(config, database)
    except (MailfilterError, OSError) as error:
        remedy = "check the database and `store.url`, or run `mailfilter restore` on a backup"
        yield Finding("store", "fault", cause(error), remedy)
        return
    last = view.last_training
    if missing := shortfall(view.examples):
        yield Finding("store", "warning", missing, f"put mail into ham/ and spam/ in {config.state}")
    elif view.refusal:
        yield Finding("store", "fault", view.refusal, "install the same release and plugins on every node")
    elif last and last.outcome == "failed":
        yield Finding(
            "store",
            "fault",
            f"the last training failed: {last.detail}",
            "mend that, then run `mailfilter train`",
        )
    elif last and last.outcome == "held":
        remedy = "check the new labels with `mailfilter examples`, or run `mailfilter train --force`"
        yield Finding("store", "warning", f"a new model is held: {last.detail}", remedy)
    else:
        yield Finding(
            "store", "ok", "{} has {ham:,} ham and {spam:,} spam".format(view.store, **view.examples)
        )
