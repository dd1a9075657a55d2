"""The manual's examples run, and what it lists is what there is."""

import re
import shlex
from pathlib import Path

from agent_cockpit import __all__ as public_names
from agent_cockpit.app.keys import KEYS
from agent_cockpit.cli.main import cockpit as commands
from agent_cockpit.core.analysis.findings.rules import RULE_IDS
from tests.support import cockpit

ROOT = Path(__file__).parent.parent
PATHS = ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))
PAGES = "".join(path.read_text("utf-8") for path in PATHS)
DOCS_SCRIPT = """\
pace: 0
replies: {planner: ['{"topics": ["tides"]}'], critic: [done], "*": [ok]}
"""


def test_the_teams_in_the_readme_and_docs_run(folder):
    (folder / "ok.yaml").write_text(DOCS_SCRIPT)
    files = re.findall(r"```\w+\n# (\w+\.\w+)\n(.*?)```", PAGES, re.DOTALL)
    assert len(files) >= 7
    for name, text in files:
        (folder / name).write_text(text)
    for name, _ in files:
        if name not in ("tools.py", "nodes.py"):
            reference = f"{name}:team" if name.endswith(".py") else name
            assert cockpit("run", reference, "go", "--model", "script:ok.yaml").returncode == 0


def test_a_command_shown_with_its_output_gives_that_output(monkeypatch):
    monkeypatch.chdir(ROOT)
    shown = re.findall(r"```console\n\$ cockpit (.*?)\n(.*?)```", PAGES, re.DOTALL)
    assert shown
    for arguments, output in shown:
        assert cockpit(*shlex.split(arguments)).stdout == output


def test_every_other_command_shown_is_one_that_cockpit_takes():
    blocks = "".join(re.findall(r"```sh\n(.*?)```", PAGES, re.DOTALL))
    shown = re.findall(r"(?:^|\| )cockpit (.*)", blocks, re.MULTILINE)
    assert len(shown) > 10
    for name, *arguments in (shlex.split(line, comments=True) for line in shown):
        commands.commands[name].make_context(name, arguments)


def test_every_key_flag_rule_and_public_name_is_in_the_manual():
    flags = [p.opts[0] for c in commands.commands.values() for p in c.params if "-" in p.opts[0]]
    keys = [f"`{name}`" for key in KEYS.values() for name in key.shown]
    assert not [word for word in (*flags, *keys, *RULE_IDS, *public_names) if word not in PAGES]


def test_every_link_leads_to_a_file_and_a_heading():
    for path in PATHS:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", path.read_text("utf-8")):
            text = (path.parent / target if target else path).read_text("utf-8")
            headings = [h.lower().replace(" ", "-") for h in re.findall("^#+ (.*)", text, re.M)]
            assert not anchor or anchor in headings, (path.name, anchor)


def test_each_field_report_names_tests_that_exist():
    table = (ROOT / "tests" / "field-reports.md").read_text("utf-8")
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert not [name for name in re.findall(r"`(test_\w+)`", table) if f"def {name}(" not in tests]
