from agent_cockpit.core.engine.step_ids import StepId, run_prefix

ROOT = StepId.of_root(3, "brief")
CHILD = ROOT.below("1", "research").below("2", "numbers", retries=1)
TURN = StepId.of_turn(3, "a-b", "77", "chat")


def test_ids_are_the_text_that_journals_hold():
    step = ROOT.step("4")
    assert CHILD == "3/brief/1:research/2:numbers~1"
    assert TURN == "3/@a-b/77:chat"
    assert ROOT.prompt() == "3/brief#prompt"
    assert ROOT.discarded("retry") == "3/brief#retry"
    assert step.inbox() == "3/brief#4!inbox"
    assert step.approval(0) == "3/brief#4!approval0"
    assert step.began(0) == "3/brief#4!began0"
    assert step.again(1) == "3/brief#4!again1"
    assert step.job(1) == "3/brief#4!1"
    assert ROOT.order() == "3/brief!order"
    assert TURN.asked() == "3/@a-b/77:chat!asked"
    assert TURN.ended() == "3/@a-b/77:chat!ended"
    assert StepId.episode() == "episode"
    assert StepId.receipt("7f") == "command/7f"


def test_an_id_gives_back_what_it_was_built_from():
    record = CHILD.step("4").approval(0)
    assert record.subject == CHILD.step("4")
    assert record.path == CHILD
    assert record.slot == "4"
    assert record.agent_names() == ["brief", "research", "numbers"]
    assert record.turn is None


def test_a_step_in_a_retained_turn_knows_the_turn_and_the_agent():
    step = TURN.below("1", "helper").step("2")
    assert step.turn == TURN
    assert step.retained_id == "a-b"
    assert step.agent_names() == ["chat", "helper"]


def test_a_path_is_not_under_one_that_it_only_starts_like():
    worker = ROOT.below("1", "worker")
    assert worker.step("1").inbox().is_under(worker)
    assert worker.below("1", "helper").is_under(worker)
    assert not ROOT.below("1", "worker_2").is_under(worker)
    assert not ROOT.below("1", "worker", retries=1).is_under(worker)
    assert not StepId.of_root(31, "brief").startswith(run_prefix(3))
