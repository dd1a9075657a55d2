"""Reads the pages of the manual, and follows a page's steps as its reader would."""

import itertools
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support import cockpit

ROOT = Path(__file__).parent.parent
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_FILE_HEADING = re.compile(r"# (\w+\.\w+)\n")
_CHILD_LINE = re.compile(r"  \[.*?\]")


@dataclass
class Block:
    """A fenced block of code."""

    language: str
    text: str

    @property
    def file_name(self):
        """The file to save it as, if its first line is a comment that names one."""
        heading = _FILE_HEADING.match(self.text)
        return heading[1] if heading else None


@dataclass
class Cell:
    """A cell of a table: its Markdown, and the pieces of it that are written as code."""

    text: str
    code: list[str]


class Page:
    """One Markdown file, parsed so that code can be told from prose."""

    def __init__(self, path):
        self.path = path
        self._tokens = _MARKDOWN.parse(path.read_text("utf-8"))

    @property
    def blocks(self):
        return [Block(token.info, token.content) for token in self._tokens if token.type == "fence"]

    @property
    def code(self):
        """Each piece of code within a sentence or a table."""
        return [token.content for token in self._inline() if token.type == "code_inline"]

    @property
    def links(self):
        targets = [token.attrGet("href") or token.attrGet("src") for token in self._inline()]
        return [target for target in targets if target]

    @property
    def anchors(self):
        anchors = []
        for token, following in itertools.pairwise(self._tokens):
            if token.type == "heading_open":
                words = re.sub(r"[^\w -]", "", following.content.lower())
                anchors.append(words.replace(" ", "-"))
        return anchors

    def rows(self, title):
        """The rows of every table whose first column has this title."""
        found = []
        for header, *rows in self._tables():
            if header[0].text == title:
                found.extend(rows)
        assert found, f"{self.path.name} has no table that starts with {title!r}"
        return found

    def listed(self, title):
        """All the code in the column that has this title, which is its table's first."""
        return [code for row in self.rows(title) for code in row[0].code]

    def _inline(self):
        for token in self._tokens:
            yield from token.children or ()

    def _tables(self):
        tables = []
        for token, following in itertools.pairwise(self._tokens):
            if token.type == "table_open":
                tables.append([])
            elif token.type == "tr_open":
                tables[-1].append([])
            elif token.type in ("th_open", "td_open"):
                code = [each.content for each in following.children if each.type == "code_inline"]
                tables[-1][-1].append(Cell(following.content, code))
        return tables


def page(name):
    return Page(ROOT / "docs" / f"{name}.md")


def all_pages():
    return [Page(path) for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]


class Reader:
    """Follows a page from top to bottom, in the working folder.

    A block that starts with a file's name is saved. Each line of an `sh` block is run, and must
    succeed. Each `$` line of a `console` block is run, and must print what the page shows: its
    standard output, then its standard error. There `…` stands for any text within a line, and a
    command may fail only if the page goes on to show its status with `echo $?`.
    """

    def __init__(self, monkeypatch):
        self.compared = 0
        self._monkeypatch = monkeypatch
        self._status = 0

    def follow(self, blocks):
        for block in blocks:
            if block.file_name:
                Path(block.file_name).write_text(block.text, "utf-8")
            elif block.language == "sh":
                self._run_lines(block.text)
            elif block.language == "console":
                self._compare_session(block.text)

    def _run_lines(self, text):
        for line in text.splitlines():
            printed = self._run(line)
            assert self._status == 0, f"{line}\n{printed}"

    def _compare_session(self, text):
        before, *exchanges = re.split(r"^\$ ", text, flags=re.MULTILINE)
        assert not before, "a console block starts with a command"
        for exchange in exchanges:
            line, _, shown = exchange.partition("\n")
            assert self._status == 0 or line == "echo $?", f"the command before {line!r} failed"
            assert_same_output(self._run(line), shown)
            self.compared += 1
        assert self._status == 0, "the last command failed, and the page does not say so"

    def _run(self, line):
        """Run one command as a shell would, and give what it printed."""
        match shlex.split(line, comments=True):
            case []:
                return ""
            case ["echo", "$?"]:
                printed = f"{self._status}\n"
                self._status = 0
                return printed
            case ["cd", folder]:
                self._monkeypatch.chdir(folder)
                return ""
            case ["source", ".venv/bin/activate"]:
                # The tests already run in that environment.
                return ""
            case ["make", "demo"]:
                # Its recipe, without the install before it or the pauses between words.
                return self._run(f"{_recipe('demo')} --fast")
            case ["cockpit", *arguments] if not {"|", ">", "&&"} & set(arguments):
                done = cockpit(*arguments)
            case _:
                done = _in_shell(line)
        self._status = done.returncode
        return done.stdout + done.stderr


def _recipe(target):
    makefile = (ROOT / "Makefile").read_text("utf-8")
    return re.search(rf"^{target}:.*\n\t@?\$\(BIN\)/(.*)", makefile, re.MULTILINE)[1]


def _in_shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    return subprocess.run(
        line, shell=True, env=environment, input="", capture_output=True, encoding="utf-8"
    )


def assert_same_output(printed, shown):
    printed_lines = _children_in_order(printed)
    shown_lines = _children_in_order(shown)
    problem = f"It printed:\n{printed}\nThe page shows:\n{shown}"
    assert len(printed_lines) == len(shown_lines), problem
    for printed_line, shown_line in zip(printed_lines, shown_lines, strict=True):
        pattern = ".*".join(re.escape(part) for part in shown_line.split("…"))
        assert re.fullmatch(pattern, printed_line), problem


def _children_in_order(output):
    """The lines, with those of children that ran together sorted by child, as these race."""
    lines = []
    for _, together in itertools.groupby(output.splitlines(), lambda line: bool(_child_of(line))):
        lines.extend(sorted(together, key=_child_of))
    return lines


def _child_of(line):
    label = _CHILD_LINE.match(line)
    return label[0] if label else ""
