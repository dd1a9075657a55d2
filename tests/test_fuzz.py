"""Seeded mutations of real inputs. COCKPIT_TEST_FUZZ sets how many rounds each test makes."""

import copy
import gzip
import io
import json
import os
import random
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from agent_cockpit import CockpitError, load_team
from agent_cockpit.core.analysis.markdown import markdown_blocks
from agent_cockpit.core.analysis.placement import why_child, why_message
from agent_cockpit.core.analysis.report import report
from agent_cockpit.core.analysis.sight import what_it_saw
from agent_cockpit.core.analysis.timeline import Axis
from agent_cockpit.core.analysis.wording import activity, tokens
from agent_cockpit.core.models.scripted import load_script
from agent_cockpit.core.sources.files.driver import FileDriver
from agent_cockpit.core.sources.files.framing import Framer
from agent_cockpit.core.sources.files.inputs import Input, InputChunk
from agent_cockpit.core.view.run_view import RunView
from agent_cockpit.headless import Printer
from tests.support import RECORDINGS, texts

ROOT = Path(__file__).parent.parent
ROUNDS = int(os.environ.get("COCKPIT_TEST_FUZZ", 15))
STREAMS = [
    *sorted(path for path in RECORDINGS.rglob("*.*") if path.suffix != ".md"),
    ROOT / "tests/compatibility/export-1.jsonl",
]
YAML_FILES = sorted(ROOT.glob("cockpit/demos/*/*.yaml"))
JUNK = [None, True, 0, -1, 1e308, 10**40, "", "\ud83d", "a|b.c@1", [], {}, [None], [[]], {"id": {}}]


class Pieces(Input):
    """A file that arrives in these pieces."""

    def __init__(self, pieces):
        super().__init__("pieces")
        self.__dict__["pieces"] = pieces

    async def chunks(self, follow=False):
        for piece in filter(None, self.pieces):
            yield InputChunk(piece, is_fresh=False)


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


async def shown(*pieces):
    """The report, once everything that the app could ask of the view has been asked."""
    view = RunView()
    driver = FileDriver([Pieces(pieces)])
    out = io.StringIO()
    printer = Printer(view, out, out, speech=True)
    await driver.open(printer)
    printer.summarise()
    axis = Axis(view, 0)
    for stream in view.streams():
        for start, end, _ in axis.spans(stream):
            int(start + end)
        for entry in stream.transcript.entries:
            why_message(entry)
    for child in view.children.all:
        why_child(child), activity(child), tokens(child), child.brief
    for request in view.requests.all:
        what_it_saw(view, request)
    out.writelines(markdown_blocks(view, driver.about))
    assert not re.search("[\x00-\x08\x1b\ud800-\udfff]", out.getvalue())
    whole = json.loads(json.dumps(report(view, driver.about), allow_nan=False))
    assert not view.running
    return whole


def nothing_spins(whole):
    return whole["outcome"] == "interrupted" or all(
        each["status"] != "running" for each in whole["children"]
    )


@pytest.mark.parametrize("path", STREAMS, ids=lambda path: path.name)
async def test_a_stream_split_at_any_bytes_gives_the_same_view(path):
    chance = random.Random(path.name)
    raw = content(path)
    whole = await shown(raw)
    text = raw.decode()
    for saved in (raw, text.encode("utf-16"), gzip.compress(raw)):
        inside_characters = [m.start() for m in re.finditer(rb"[\x80-\xbf]", saved)][:50]
        cuts = sorted({1, 2, 3, *inside_characters, *chance.sample(range(len(saved)), 60)})
        pieces = [saved[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert await shown(*pieces) == whole


@pytest.mark.parametrize("path", STREAMS, ids=lambda path: path.name)
async def test_a_stream_cut_short_anywhere_leaks_nothing_and_leaves_nothing_spinning(path):
    chance = random.Random(path.name)
    raw = content(path)
    parents = texts((await shown(raw))["transcript"], "assistant")
    first_frame_ends = end_of_first_frame(raw)
    for _ in range(ROUNDS):
        length = chance.randrange(len(raw))
        try:
            cut = await shown(raw[:length])
        except CockpitError:
            assert length < first_frame_ends, f"refused although {length} bytes hold a whole frame"
            continue
        assert nothing_spins(cut)
        for text in texts(cut["transcript"], "assistant"):
            assert any(whole.startswith(text) for whole in parents)


def end_of_first_frame(raw):
    """How many bytes it takes to tell the format. One JSON document may need all of them."""
    framer = Framer()
    length = 0
    for line in raw.splitlines(keepends=True):
        length += len(line)
        if any(framer.feed(line)):
            break
    return length


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


class Frame(NamedTuple):
    event: str
    data: str


def frames_of(path):
    framer = Framer()
    found = [frame for batch in framer.feed(content(path)) for frame in batch]
    found.append(framer.finish())
    return [Frame(each.event, on_one_line(each.data or "null")) for each in found if each]


def on_one_line(text):
    return json.dumps(json.loads(text))


def with_one_value_replaced(frame, donor, chance):
    """The new value is junk, or what the donor has under the same key."""
    data = [json.loads(frame.data)]
    holder, key = chance.choice(list(places_in(data)))
    likely = [other[key] for other, name in places_in([json.loads(donor.data)]) if name == key]
    values = likely if likely and chance.random() < 0.4 else JUNK
    holder[key] = copy.deepcopy(chance.choice(values))
    return frame._replace(data=json.dumps(data[0]))


def mutated(frames, chance):
    frames = list(frames)
    for _ in range(chance.randint(1, 12)):
        here, there = chance.choices(range(len(frames)), k=2)
        frame = frames[here]
        donor = frames[there]
        how = chance.random()
        if how < 0.1:
            frames.insert(here, donor)
        elif how < 0.2:
            frames[here] = donor
            frames[there] = frame
        elif how < 0.3:
            frames[here] = frame._replace(event=donor.event)
        else:
            frames[here] = with_one_value_replaced(frame, donor, chance)
    return frames


@pytest.mark.parametrize("path", STREAMS, ids=lambda path: path.name)
async def test_no_frame_however_wrong_crashes_a_decoder_or_the_view(path):
    frames = frames_of(path)
    read = 0
    for seed in range(ROUNDS):
        print("seed", seed)
        wrong = mutated(frames, random.Random(f"{path.name}{seed}"))
        stream = "".join(f"event: {frame.event}\ndata: {frame.data}\n\n" for frame in wrong)
        try:
            whole = await shown(stream.encode())
        except CockpitError:
            assert wrong[0] != frames[0], "refused although its first frame tells the format"
            continue
        assert nothing_spins(whole)
        read += 1
    assert read >= ROUNDS / 2


WORDS = [
    *("[", "]", "{", "}", ":", ": ", ", ", "- ", "\n", "\n  ", "\t", "'", '"', "#", "~", "no"),
    *("&a ", "*a", "<<: ", "? ", "!!binary ", "!x ", "---\n", "\0", '"\\ud83d"', '"\\0"'),
    *('"\\UFFFFFFFF"', "1e999", "[]", "{}", "[[]]", "{a: b}", "-1", "9" * 5000, "START"),
    *("graph: ", "loop: ", "mcp: ", "limits: "),
]  # fmt: skip


@pytest.mark.parametrize("path", YAML_FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_mangled_team_file_or_script_loads_or_is_refused_with_its_name(path, tmp_path):
    tokens_of_file = re.findall(r"[\w.]+|\s+|.", path.read_text("utf-8"))
    for seed in range(ROUNDS * 2):
        chance = random.Random(f"{path.parent.name}{seed}")
        mangled = list(tokens_of_file)
        for _ in range(chance.randint(1, 2)):
            mangled[chance.randrange(len(mangled))] = chance.choice(chance.choice([WORDS, mangled]))
        target = tmp_path / path.name
        target.write_text("".join(mangled), "utf-8")
        try:
            (load_team if path.stem == "team" else load_script)(target)
        except CockpitError as error:
            assert str(target) in str(error)  # noqa: PT017
