import json

import pytest

from agent_cockpit.core import events as ev
from agent_cockpit.core.store.codec import to_json
from agent_cockpit.core.store.export import EXPORT_VERSION
from tests.commands import cockpit
from tests.core.analysis.findings.scenes import Scene


@pytest.fixture
def scene():
    return Scene()


@pytest.fixture
def check(scene, tmp_path):
    def run(*flags):
        header = {"cockpit_export": EXPORT_VERSION, "thread": "t", "root": "r", "source": "cockpit"}
        lines = [json.dumps(header)]
        lines += [to_json({"kind": type(event).__name__, "event": event}) for event in scene.events]
        path = tmp_path / "thread.jsonl"
        path.write_text("\n".join(lines) + "\n")
        return cockpit("check", path, *flags)

    return run


def test_a_warning_is_shown_with_its_evidence_and_fails_only_a_strict_check(scene, check):
    scene.calls("clerk", "charge", "declined", failed=True)
    scene.ends()
    done = check()
    assert done.returncode == 0
    assert done.stdout.startswith("ignored-failure (warning): clerk's call of charge failed.")
    assert "\n  Error: declined\n" in done.stdout
    assert done.stdout.endswith("1 finding (1 warning).\n")
    assert check("--strict").returncode == 1


def test_a_failed_run_fails_the_check_and_is_told_of_even_if_its_rule_is_ignored(scene, check):
    scene.ends("error", "boom")
    assert check().returncode == 1
    done = check("--ignore", "run-failed")
    assert done.returncode == 0
    assert done.stdout == "Nothing was found, but the last run failed: boom\n"


def test_a_run_that_was_cut_off_is_told_of_and_fails_a_strict_check(scene, check):
    scene.user()
    done = check()
    assert done.returncode == 0
    assert done.stdout.startswith("Nothing was found, but the last run was cut off")
    assert check("--strict").returncode == 1


def test_a_run_that_the_user_stopped_is_told_of_and_passes(scene, check):
    scene.ends("aborted", ev.CANCELLED)
    done = check("--strict")
    assert done.returncode == 0
    assert "was stopped" in done.stdout


def test_a_paused_run_is_told_of_and_passes(scene, check):
    scene.ends("interrupted")
    done = check("--strict")
    assert done.returncode == 0
    assert done.stdout == "Nothing was found, but the last run is paused, and has not finished.\n"
