"""A newcomer who does as the demo's guide says finds its bug, mends it and sees what changed."""

from tests.scenes import SMALL, screen_text
from tests.story import GUIDE, tell


async def test_the_guide_leads_from_the_finding_to_the_comparison(monkeypatch):
    monkeypatch.setattr("agent_cockpit.cli.teams.claim_stdout", lambda: None)
    monkeypatch.setattr("agent_cockpit.core.engine.tools.processes.leave_none_behind", lambda: None)
    seen = {}

    def look(name, app):
        seen[name] = screen_text(app)

    await tell(SMALL, look)

    steps = {
        "wall": GUIDE.while_running,
        "answer": GUIDE.on_finding,
        "evidence": GUIDE.after_evidence,
        "fork": GUIDE.in_fork,
    }
    for name, sentence in steps.items():
        assert sentence.replace("`", "") in seen[name], name
    assert "Saturday at 06:10" in seen["answer"]
    assert "cut-off-reply" in seen["finding"]
    assert "Sunday at 07:00" in seen["fork"]
    assert "finding" not in seen["fork"]
    assert "cause: the reply of lock" in seen["diff"]
