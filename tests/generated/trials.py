"""Runs generated apps through the real `cockpit` command, as their plans say."""

import json
from dataclasses import dataclass

from tests.commands import cockpit
from tests.generated.apps.compose import compose
from tests.generated.apps.core_kit import CoreKit
from tests.generated.apps.draft import Plan, app_name
from tests.generated.apps.log import Log, ModelCall, Removal, Visit
from tests.generated.core_models import ScriptServer
from tests.generated.relay import recording
from tests.generated.servers import SERVED_SOURCES, serving

SOURCES = ("core", *SERVED_SOURCES)


@dataclass
class Trial:
    """A Trial is one app after its run: what really happened, and what Cockpit reported."""

    source: str
    seed: int
    plan: Plan
    calls: list[ModelCall]
    visits: list[Visit]
    removed: set[str]
    report: dict | None
    failure: str | None
    """Why the conversation could not be held as planned. There is then no report."""


class _Derailed(Exception):
    pass


def prompt(turn):
    return f"MK-user-{turn} Please see to this."


def run_trials(source, seeds, folder):
    """Run the app of each seed. Its plan, log, streams and report are left in the folder."""
    if source == "core":
        return [_on_core(seed, folder / app_name(seed)) for seed in seeds]
    with serving(source, seeds, folder) as url:
        return [_attached(source, seed, url, folder / app_name(seed)) for seed in seeds]


def _on_core(seed, folder):
    folder.mkdir()
    app = compose(CoreKit, "core", seed, folder)
    team = folder / "team.yaml"
    team.write_text(json.dumps(app.team, indent=1), "utf-8")
    with ScriptServer(app.scripts) as server:
        model = ["--model", "openai:gpt-5-mini", "--base-url", server.url]

        def send(text, thread):
            return _reported("run", team, text, *model, *_on(thread))

        def approve(thread):
            return _reported("resume", thread, "--approve", "all")

        return _trial("core", seed, folder, send, approve)


def _attached(source, seed, server_url, folder):
    with recording(server_url, folder) as url:
        attach = ["attach", url, "--agent", app_name(seed)]

        def send(text, thread):
            return _reported(*attach, text, *_on(thread))

        def approve(thread):
            return _reported(*attach, *_on(thread), "--approve", "all")

        return _trial(source, seed, folder, send, approve)


def _on(thread):
    return ["--thread", thread] if thread else []


def _reported(*arguments):
    done = cockpit(*arguments, "--json")
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise _Derailed(f"cockpit exited with {done.returncode}: {done.stderr[-600:]}")
    return json.loads(done.stdout)


def _trial(source, seed, folder, send, approve):
    try:
        report = _converse(folder, send, approve)
    except _Derailed as error:
        (folder / "failure.txt").write_text(str(error), "utf-8")
    else:
        (folder / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
    return load_trial(source, seed, folder)


def load_trial(source, seed, folder):
    """The trial whose files are in this folder."""
    report = folder / "report.json"
    failure = folder / "failure.txt"
    log = Log(folder)
    return Trial(
        source=source,
        seed=seed,
        plan=Plan.load(folder) if report.exists() else Plan(),
        calls=log.read(ModelCall),
        visits=sorted(log.read(Visit), key=lambda visit: visit.started),
        removed={marker for removal in log.read(Removal) for marker in removal.markers},
        report=json.loads(report.read_text("utf-8")) if report.exists() else None,
        failure=failure.read_text("utf-8") if failure.exists() else None,
    )


def _converse(folder, send, approve):
    """The last report. ADK composes an app, and so writes its plan, when it is first used."""
    report = send(prompt(1), None)
    plan = Plan.load(folder)
    thread = report["thread"]
    for turn in range(1, plan.turns + 1):
        if turn > 1:
            report = send(prompt(turn), thread)
        for _ in range(plan.pauses):
            if report["outcome"] != "interrupted":
                raise _Derailed(f"turn {turn} ended in {report['outcome']}: {report['error']}")
            report = approve(thread)
    return report
