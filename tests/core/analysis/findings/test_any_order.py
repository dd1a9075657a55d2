"""Whatever happens, in whatever order, it does not matter how often the rules read the view."""

import random
from dataclasses import replace

from agent_cockpit.core import events as ev
from agent_cockpit.core.analysis.findings.review import Review, findings_of
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from agent_cockpit.core.view.run_view import RunView
from tests.core.analysis.findings.scenes import Scene, arm
from tests.support import subgraph, tool_child

BRANCHES = [(), (), arm("north"), arm("south"), subgraph("inner"), tool_child("1")]
TEXTS = ["", "It is cold up north.", "It is warm down south.", "<function=tide>{}</function>"]


def add_at_random(scene, chance):
    branch = chance.choice(BRANCHES)
    author = chance.choice("ab")
    text = chance.choice(TEXTS)
    said = [event for event in scene.events if isinstance(event, ev.MessageDone)]
    old = chance.choice(said)

    def repeat():
        for _ in range(chance.randint(1, 4)):
            scene.calls(author, "track", chance.choice(["ok", "ok", "ok", None]), branch)

    def go_round():
        for giver, target in ["ab", "ba"] * chance.randint(1, 3):
            scene.hands_over(giver, target, branch=branch)

    def run_again():
        visit = scene.starts("pay", 1)
        scene.add(ev.ToolRan(name="charge", args={}, result=text))
        scene.pauses_and_resumes()
        scene.add(ev.ToolRan(name="charge", args={}, result=text), ev.VisitEnded(visit_id=visit))

    def end_in_silence():
        scene.says(author, "", branch)
        scene.child_ends(branch, result="")

    def fail():
        scene.ends("error", "boom")
        scene.add(ev.RunStarted(resumed=chance.random() < 0.5))

    def start_child():
        call = scene.calls(author, "research", None, topic=text)
        child = tool_child(call.id)
        scene.add(ev.ChildStarted(branch=child, name="researcher", call_id=call.id))
        return call, child

    def end_before_an_approval():
        call, child = start_child()
        asked = scene.calls("researcher", "pay", None, child)
        scene.add(ev.Asked(branch=child, question_id=asked.id, question="Pay?", call_id=asked.id))
        scene.add(ev.Answered(branch=child, question_id=asked.id, answer="nobody was told"))
        scene.child_ends(child)
        scene.answer(call)

    def use_a_call_id_again():
        call, child = start_child()
        scene.child_ends(child)
        scene.answer(call)
        again = replace(call, args={"topic": "another"})
        scene.says(author, tool_calls=(again,))
        scene.answer(again)

    instruction = chance.choice(["Help.", "Help.", "Help {name}."])
    moves = [
        repeat,
        go_round,
        run_again,
        end_in_silence,
        end_before_an_approval,
        use_a_call_id_again,
        fail,
        scene.user,
        scene.next_run,
        scene.pauses_and_resumes,
        lambda: scene.says(author, text, branch, cutoff=chance.choice([None, "limit"])),
        lambda: scene.calls(author, "fetch", branch=branch, failed=chance.random() < 0.7),
        lambda: scene.calls(author, "write_file", branch=branch, path="f", content=text),
        lambda: scene.writes(author, branch, notes=text),
        lambda: scene.sends("a", [old.message], instruction),
        lambda: scene.add(ev.ModelCalled(author=author, kept=0, added=(), basis="rules")),
        lambda: scene.child_ends(branch, chance.choice(["complete", "failed", "lost"]), text),
        lambda: scene.state(old.message, branch=branch),
        lambda: scene.add(ev.MessageRetracted(branch=old.branch, message_id=old.message.id)),
        lambda: scene.add(
            ev.MessageMoved(branch=branch, message_id=old.message.id, source=old.branch)
        ),
        lambda: scene.add(
            ev.MessagesRemoved(branch=old.branch, message_ids=(old.message.id,), why="rewound")
        ),
    ]
    chance.choice(moves)()


def test_a_review_that_follows_finds_what_a_new_one_does():
    raised = set()
    for seed in range(60):
        chance = random.Random(seed)
        scene = Scene()
        scene.user()
        for _ in range(30):
            add_at_random(scene, chance)
        scene.ends()
        view = RunView()
        review = Review(view)
        for event in scene.events:
            view.apply(event)
            followed = review.findings()
            raised.update(finding.rule for finding in followed)
            if chance.random() < 0.1 or event is scene.events[-1]:
                assert followed == findings_of(view), f"seed {seed}, event {view.clock.count}"
    assert raised >= set(RULE_IDS) - {"branch-drift", "guessed-attribution"}
