"""`mailfilter plugins`."""

import inspect
import json
from typing import Any

import click

from mailfilter.cli.options import Settings, json_option, with_settings
from mailfilter.registry import ROLES, Offer, Registry


@click.command("plugins")
@json_option
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """List every part that config can name, with its options."""
    config = settings.load()
    registry = Registry.load(config.plugins)
    registry.check(config.ensemble)
    listing = {
        f"{role}s": [_describe(name, offer) for name, offer in sorted(registry.offers[role].items())]
        for role in ROLES
    }
    if as_json:
        click.echo(json.dumps(listing, default=str))
        return
    for role, parts in listing.items():
        click.secho(role.capitalize(), bold=True)
        for part in parts:
            origin = "" if part["plugin"] == "built-in" else f" [{part['plugin']}]"
            click.echo(f"  {part['name']:15} {part['summary']}{origin}")
            options = [
                f"{name} (required)"
                if name in part["required"]
                else f"{name}={json.dumps(value, default=str)}"
                for name, value in part["options"].items()
            ]
            if options:
                click.secho(f"  {'':15} {', '.join(options)}", dim=True)


def _describe(name: str, offer: Offer) -> dict[str, Any]:
    factory = offer.factories[name]
    parameters = [
        each
        for each in inspect.signature(factory).parameters.values()
        if each.kind is not each.VAR_KEYWORD and each.name != "resolver"  # which is given, not configured
    ]
    return {
        "name": name,
        "plugin": offer.plugin,
        "summary": " ".join(inspect.cleandoc(factory.__doc__ or "").partition("\n\n")[0].split()),
        "options": {each.name: None if each.default is each.empty else each.default for each in parameters},
        "required": [each.name for each in parameters if each.default is each.empty],
    }
