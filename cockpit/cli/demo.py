"""`demo`: runs a bundled team on the scripted model."""

from dataclasses import replace

import click

from agent_cockpit.cli.driving import drive
from agent_cockpit.cli.options import output_options
from agent_cockpit.cli.present import Output
from agent_cockpit.cli.teams import DEMO
from agent_cockpit.core.view.run_view import RunView


@click.command()
@click.argument("name", required=False)
@click.option("--fast", is_flag=True, help="Drop the pauses between words.")
@output_options
def demo(name: str | None, fast: bool, output: Output) -> None:
    """Run a scripted team: crossing, tides, dispatch, approval, inbox or swarm."""
    from agent_cockpit.core.engine.launch import launch
    from agent_cockpit.demos import GUIDES, load_demo

    if name is None:
        # The story of crossing is told with keys, so it needs the app.
        name = "crossing" if output.is_app else "tides"
    chosen = load_demo(name, fast=fast)
    driver = launch(chosen.team, reference=DEMO + name, model=chosen.model)
    if not output.is_app:
        click.echo(
            "This demo is scripted: the engine is real, the replies are not.", err=output.json
        )
    invitation = "This demo is scripted, so its replies do not depend on what you send"
    view = RunView()

    async def converse() -> None:
        for prompt in chosen.prompts:
            if view.outcome in (None, "success") and driver.refusal("send") is None:
                await driver.send(prompt)

    drive(driver, view, replace(output, guide=GUIDES.get(name)), converse, invitation)
