"""Files as people save them, and files that are too much."""

import gzip
import json
import resource
import subprocess

import pytest
import yaml

from agent_cockpit import load_team
from agent_cockpit.core.models.scripted import load_script
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.view.run_view import RunView
from tests.core.sources.replaying import data_frames, notices, recording, view_of
from tests.support import COCKPIT, agent, call, calling, cockpit, report_of, run, scripted

HEADERS = "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\r\ncontent-type: text/plain\r\n\r\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n\n" + text.replace("\n\n", "\n\n\n\n") + "\n\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "curl -i": lambda text: (HEADERS + text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
TEAM = "version: 1\nroot: no\nagents:\n  no: {instruction: on 🌊, description: 1.10}\n"
SCRIPT = "replies:\n  no: [1.10, 🌊]\n"


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(
    "name", ["content-blocks", "adk/task-tool.json", "ag_ui/nested", "modes/in-process-v2.jsonl"]
)
async def test_a_recording_reads_the_same_however_it_was_saved(name, how, tmp_path):
    text = recording(name).read_bytes().decode().replace("\r\n", "\n")
    (path := tmp_path / "any name.txt").write_bytes(SAVED[how](text))
    assert report_of(await view_of(path)) == report_of(await view_of(recording(name)))


@pytest.mark.parametrize("indent", [None, 2, "\t"])
async def test_json_lines_may_be_pretty_printed_or_an_array(indent, tmp_path):
    original = recording("modes/in-process-v2.jsonl")
    values = [json.loads(line) for line in original.read_bytes().splitlines()]
    for text in (
        json.dumps(values, indent=indent),
        "\n".join(json.dumps(v, indent=indent) for v in values),
    ):
        (tmp_path / "dump").write_text(text)
        assert report_of(await view_of(tmp_path / "dump")) == report_of(await view_of(original))


def as_json(text):
    return json.dumps(yaml.load(text, yaml.BaseLoader), indent="\t").encode()


@pytest.mark.parametrize("save", [*SAVED.values(), as_json], ids=[*SAVED, "json"])
def test_a_team_file_and_a_script_read_the_same_however_they_were_saved(save, tmp_path):
    (path := tmp_path / "a: b.txt").write_bytes(save(TEAM))
    only = load_team(path).agents["no"]
    assert (only.instruction, only.description) == ("on 🌊", "1.10")
    path.write_bytes(save(SCRIPT))
    assert [reply.text for reply in load_script(path).replies["no"]] == ["1.10", "🌊"]


def within_a_gigabyte(*arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    done = subprocess.run([*COCKPIT, *arguments], capture_output=True, text=True, preexec_fn=limit)
    assert "Traceback" not in done.stderr
    return done


def test_a_frame_of_64_mib_is_read(tmp_path):
    frame = json.dumps({"image": "A" * (64 << 20), "messages": [["user", "hello"]]})
    (tmp_path / "big").write_text(f"event: values\ndata: {frame}\n\n")
    assert "You: hello" in within_a_gigabyte("replay", tmp_path / "big").stdout


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
START = b"event: metadata\ndata: {}\n\n"


@pytest.mark.parametrize(
    ("command", "make", "said"),
    [
        ("replay", lambda: gzip.compress(b"x" * (1 << 20)) * 4000, "larger than 128 MiB"),
        (
            "replay",
            lambda: gzip.compress(START + b"\n" * (1 << 20)) * 4000,
            "millions of like lines",
        ),
        ("replay", lambda: b"[" * 100_000 + b"]" * 100_000, "nested more than 200 deep"),
        ("run", lambda: b"#" * (5 << 20), "larger than 4 MiB"),
        ("run", lambda: gzip.compress(b"#" * (1 << 20)) * 1000, "larger than 4 MiB"),
        ("run", ALIASES.encode, "aliases expand"),
        ("run", lambda: b"a: &a [*a]", "an alias holds itself"),
        ("run", lambda: b"a: " + b"[" * 100_000, "nests too deeply"),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(command, make, said, tmp_path):
    (tmp_path / "file").write_bytes(make())
    done = within_a_gigabyte(command, tmp_path / "file", *["hi"] * (command == "run"))
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


DOUBLING = [{"op": "copy", "from": "", "path": f"/{n}"} for n in range(60)]


@pytest.mark.parametrize(
    ("frames", "said"),
    [
        (
            START + b"event: values\ndata: " + b"[" * 201 + b'"\\ud83d"' + b"]" * 201 + b"\n\n",
            "200 deep",
        ),
        (START + b"event: values" + b"|a:1" * 100_000 + b"\ndata: {}\n\n", "500 deep"),
        (data_frames({"author": "a", "actions": {}, "branch": "a." * 100_000}), "500 deep"),
        (
            data_frames(
                {"type": "RUN_STARTED", "threadId": "t", "runId": "r"},
                {"type": "STATE_DELTA", "delta": DOUBLING},
            ),
            "1,000,000 values",
        ),
    ],
    ids=["nesting", "namespace", "adk branch", "patch"],
)
async def test_a_frame_past_a_limit_is_skipped_with_a_warning(frames, said, tmp_path):
    (tmp_path / "file").write_bytes(frames)
    await FileDriver([tmp_path / "file"]).open((view := RunView()).apply)
    assert said in notices(view)[0]


async def test_endless_broken_frames_are_counted_after_the_first_thousand(tmp_path):
    (tmp_path / "file").write_bytes(START + b"event: values\ndata: {\n\n" * 1500)
    said = notices(await view_of(tmp_path / "file"))
    assert (len(said), "broken (500)" in said[-1]) == (1002, True)


async def test_a_huge_tool_result_is_cut_and_says_so():
    def flood() -> str:
        return "x" * 3_000_000

    model = scripted(a=[calling(call("flood")), "done"])
    await run(agent("a", tools=[flood]), model)
    assert model.heard("a")[-1].endswith(
        "x\n[Cut at 2,000,000 of 3,000,000 characters: limits.tool_output.]"
    )


async def test_a_last_frame_is_cut_short_only_if_that_is_its_fault(tmp_path):
    session = recording("adk/task-tool.json").read_text()
    (tmp_path / "file").write_text(f"```json\n{session}\n```")
    assert (await view_of(tmp_path / "file")).outcome == "success"
    (tmp_path / "file").write_text(session.replace('"events"', ',"events"'))
    assert "mistake at line 1 (Expecting" in cockpit("replay", tmp_path / "file").stderr


@pytest.mark.parametrize("stamp", [[], {}, "now", 1e308])
async def test_a_timestamp_that_is_none_is_left_out(stamp, tmp_path):
    params = {"namespace": ["a:1"], "timestamp": stamp, "data": {}}
    (tmp_path / "file").write_bytes(data_frames({"seq": 1, "method": "values", "params": params}))
    assert (await view_of(tmp_path / "file")).clock.now is None


async def test_an_export_that_has_lost_a_runs_start_leaves_nothing_spinning(tmp_path):
    progress = {"kind": "Progress", "event": {"branch": [["branch", "a", "", 0]]}}
    (tmp_path / "file").write_text(f'{{"cockpit_export": 1}}\n{json.dumps(progress)}\n')
    assert (await view_of(tmp_path / "file")).children.all[0].detail == "lost"
