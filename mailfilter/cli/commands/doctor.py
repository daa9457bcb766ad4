"""`mailfilter doctor`"""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from mailfilter.api.errors import ConfigError
from mailfilter.cli.commands.serve import overrides, serving_options
from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.cli.terminal import printable

if TYPE_CHECKING:
    from mailfilter.admin.doctor.finding import Finding

COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command("doctor")
@serving_options
@json_option
@with_settings
def command(settings: Settings, as_json: bool, **flags: Any) -> None:
    """Check the set-up, and say how to mend each fault.

    It takes the options of `serve`, and exits 1 if it finds a fault.
    """
    findings = []
    for finding in _findings(settings, flags):
        findings.append(finding)
        if not as_json:
            status = click.style(f"{finding.status:8}", fg=COLOURS[finding.status])
            click.echo(f"{status}{finding.check:14}{printable(finding.detail)}")
            if finding.remedy:
                click.echo(f"{'':22}to mend: {printable(finding.remedy)}")
    sound = all(finding.status != "fault" for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": sound, "findings": [finding._asdict() for finding in findings]}))
    sys.exit(not sound)


def _findings(settings: Settings, flags: dict[str, Any]) -> Iterator["Finding"]:
    from mailfilter.admin.doctor import examine, finding, parts

    try:
        config = settings.load(overrides(flags))
    except ConfigError as error:
        yield finding.Finding("config", "fault", str(error), parts.MEND_CONFIG)
    else:
        yield from examine(config)
