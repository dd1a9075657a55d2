"""Runs many generated apps, and prints each disagreement and the tables.

python -m tests.generated --seeds 0-99
python -m tests.generated langgraph --seeds 17 --keep scratch
"""

import os
import sys
import tempfile
from pathlib import Path

import click

from tests.generated.oracle import disagreements
from tests.generated.tables import agreement_table, findings_table
from tests.generated.trials import SOURCES, run_trials
from tests.generated.verdicts import wrong_verdicts


def _seeds(text):
    seeds = []
    for span in text.split(","):
        first, _, last = span.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    return seeds


@click.command()
@click.argument("sources", nargs=-1, type=click.Choice(SOURCES))
@click.option("--seeds", default="0-19", type=_seeds, metavar="3,10-19", help="For each source.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Leave each app's plan, log, streams and report in a new folder inside this one.",
)
def main(sources, seeds, keep):
    """Compare Cockpit's reports of generated apps with the apps' own logs."""
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=keep))
        click.echo(f"The files are in {folder}")
        sys.exit(_judge(sources or SOURCES, seeds, folder))
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(_judge(sources or SOURCES, seeds, Path(scratch)))


def _judge(sources, seeds, folder):
    os.environ["COCKPIT_HOME"] = str(folder / "home")
    os.environ.pop("OPENAI_API_KEY", None)
    trials = []
    status = 0
    for source in sources:
        (folder / source).mkdir()
        for trial in run_trials(source, seeds, folder / source):
            trials.append(trial)
            faults = [f"{each.kind}: {each.detail}" for each in disagreements(trial)]
            faults += wrong_verdicts(trial)
            if faults:
                status = 1
                click.echo(f"{source} {trial.seed}: {', '.join(trial.plan.parts)}")
                click.echo("\n".join(f"  {fault}" for fault in faults))
    click.echo(f"\n{agreement_table(trials)}\n\n{findings_table(trials)}")
    return status


if __name__ == "__main__":
    main()
