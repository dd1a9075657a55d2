"""A line of surface.txt is a promise: add to it, but never change or remove one."""

import dataclasses
import inspect
from pathlib import Path

import agent_cockpit
from agent_cockpit.cli.main import cockpit

PINNED = Path(__file__).with_name("surface.txt")


def parameters(name, function):
    yield name + " async" * inspect.iscoroutinefunction(function)
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self" and not each.name.startswith("_"):
            where = "keyword" if each.kind is each.KEYWORD_ONLY else place
            yield f"{name}({each.name}) {where}{' required' * (each.default is each.empty)}"


def python_surface():
    for name in agent_cockpit.__all__:
        value = getattr(agent_cockpit, name)
        if name in ("Context", "AgentRef", "CockpitError"):  # Programs get these, and make none.
            yield name
        else:
            yield from parameters(name, value)
        is_agent = dataclasses.is_dataclass(value) and hasattr(value, "members")
        if inspect.isclass(value) and name != "Team" and not is_agent:
            for member, held in vars(value).items():
                if inspect.isfunction(held) and not member.startswith("_"):
                    yield from parameters(f"{name}.{member}", held)
                elif isinstance(held, property) and not member.startswith("_"):
                    yield f"{name}.{member}"


def command_surface():
    for name, command in cockpit.commands.items():
        yield f"cockpit {name}"
        for each in command.params:
            for flag in each.opts:
                yield f"cockpit {name} {flag}{' required' * each.required}"
                yield from (f"cockpit {name} {flag} {c}" for c in getattr(each.type, "choices", ()))


def test_the_public_names_arguments_and_flags_are_those_that_were_promised():
    assert {*python_surface(), *command_surface()} == set(PINNED.read_text().splitlines())
