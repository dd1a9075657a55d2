"""Sums up many trials as the Markdown tables of the manual."""

from collections import Counter

from tests.generated.oracle import disagreements
from tests.generated.verdicts import false_alarms, is_bug_found


def agreement_table(trials):
    rows = []
    for source in dict.fromkeys(trial.source for trial in trials):
        own = [trial for trial in trials if trial.source == source]
        reports = [trial.report for trial in own if trial.report]
        agreeing = sum(not disagreements(trial) for trial in own)
        calls = sum(len(trial.calls) for trial in own)
        exact = sum(request["exact"] for report in reports for request in report["requests"])
        complete = sum(report["usage"]["complete"] for report in reports if report["usage"])
        rows.append([source, len(own), agreeing, calls, exact, complete])
    heads = ["Source", "Apps", "Agree", "Model calls", "Exact requests", "Complete totals"]
    return _table(heads, rows)


def findings_table(trials):
    with_bugs = [trial for trial in trials if trial.plan.bug]
    planted = Counter(trial.plan.bug.rule for trial in with_bugs)
    found = Counter(trial.plan.bug.rule for trial in with_bugs if is_bug_found(trial))
    lookalikes = Counter(trial.plan.resembles for trial in trials if trial.plan.resembles)
    alarms = Counter()
    for trial in trials:
        alarms.update({finding["rule"] for finding in false_alarms(trial)})
    rows = [
        [f"`{rule}`", planted[rule], found[rule], lookalikes[rule], alarms[rule]]
        for rule in sorted(planted | lookalikes | alarms)
    ]
    rows.append(["All", planted.total(), found.total(), lookalikes.total(), alarms.total()])
    return _table(["Rule", "Planted", "Found", "Look-alikes", "Apps with a false alarm"], rows)


def _table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
