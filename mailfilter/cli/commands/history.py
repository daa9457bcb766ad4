"""`mailfilter history`."""

import json
from itertools import islice

import click

from mailfilter.api.verdict import Verdict
from mailfilter.cli.options import json_option
from mailfilter.cli.searching import with_query
from mailfilter.cli.storing import with_store
from mailfilter.cli.terminal import printable, warn
from mailfilter.config import Config
from mailfilter.policy.decision import Fate
from mailfilter.store.record import Query, Record, local_time


@click.command("history")
@click.option("--verdict", type=click.Choice([each.value for each in Verdict]))
@click.option("--disagreements", is_flag=True, help="Only mail that another filter judged otherwise.")
@json_option
@with_query
@with_store
def command(config: Config, query: Query, limit: int | None, disagreements: bool, as_json: bool) -> None:
    """List the messages that were judged, oldest first. `explain ID` says why.

    Letter case and +detail in an address do not matter.
    """
    from mailfilter.admin import history
    from mailfilter.store.database import Database

    database = Database(config)
    history.catch_up(config, database)
    records = history.every_match(config, database, query, newest_first=bool(limit))
    if disagreements:
        records = (record for record in records if record.disagrees)
    found = False
    for record in list(islice(records, limit))[::-1] if limit else records:
        found = True
        click.echo(
            json.dumps(history.as_json(record)) if as_json else printable(_line(record, disagreements))
        )
    if not found and not as_json:
        warn(f"no message matches; history goes back {config.history.days:g} days")


def _line(record: Record, with_other: bool) -> str:
    became = record.outcome if record.outcome in (Fate.DEFERRED, Fate.REFUSED) else record.action
    if with_other:
        became = f"{record.other_filter}: {record.other_verdict}" if record.other_filter else "unmarked"
    recipients = ", ".join([*record.recipients[:3], *(["..."] if record.recipients[3:] else [])])
    return (
        f"{record.id}  {local_time(record.time):%Y-%m-%d %H:%M:%S}  {record.verdict:9} "
        f"{became:{18 if with_other else 10}} "
        f"{record.queue_id or record.next_queue_id or '-'}  "
        f"{record.author or record.sender or '<>'} -> {recipients or '-'}  {record.subject}"
    )
