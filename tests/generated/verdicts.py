"""Compares Cockpit's findings with the bug that was planted in an app, if one was."""

import json


def is_bug_found(trial):
    return any(_names_the_bug(finding, trial.plan.bug) for finding in _findings(trial))


def false_alarms(trial):
    """The findings, warnings included, that the planted bug does not account for."""
    bug = trial.plan.bug
    if bug is None:
        return _findings(trial)
    return [
        finding
        for finding in _findings(trial)
        if not _names_the_bug(finding, bug) and finding["rule"] not in bug.allows
    ]


def wrong_verdicts(trial):
    """What is wrong with the findings, in words."""
    wrong = [f"false alarm {each['rule']}: {each['message']}" for each in false_alarms(trial)]
    if trial.plan.bug and not is_bug_found(trial):
        wrong.append(f"missed {trial.plan.bug.rule} of {trial.plan.bug.names}")
    return wrong


def _findings(trial):
    return trial.report["findings"] if trial.report else []


def _names_the_bug(finding, bug):
    text = json.dumps(finding)
    return finding["rule"] == bug.rule and any(name in text for name in bug.names)
