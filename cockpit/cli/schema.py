"""`schema`: describes team files to editors."""

import json

import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of team files, for editors."""
    from agent_cockpit.core.engine.team.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
