import pytest

from agent_cockpit.core.errors import InputError
from agent_cockpit.core.sources.langgraph.inputs import node_to_write_as, schemas_of, with_text
from agent_cockpit.core.sources.live.schemas import check, template
from tests.fake_server import FakeServer

TRIP = {
    "type": "object",
    "required": ["port", "boat", "log"],
    "properties": {
        "port": {"type": "string", "default": None},
        "days": {"anyOf": [{"type": "null"}, {"type": "integer"}], "default": 3},
        "boat": {"$ref": "#/$defs/Boat"},
        "log": {"type": "array"},
    },
    "$defs": {
        "Boat": {
            "type": "object",
            "required": ["rig"],
            "properties": {"rig": {"enum": ["sloop", "ketch"]}},
        }
    },
}


def test_a_template_has_defaults_and_blanks_and_fits_its_schema():
    blank = template(TRIP)
    assert blank == {"port": "", "days": 3, "boat": {"rig": "sloop"}, "log": []}
    check(blank, TRIP, "input")


def test_a_schema_that_holds_itself_gives_a_template_that_ends():
    tree = {"type": "object", "properties": {"twig": {"$ref": "#/$defs/Tree"}}}
    assert template(tree | {"$defs": {"Tree": tree}}) == {"twig": {"twig": {"twig": {}}}}


def test_a_graph_may_go_without_a_key_of_its_own_but_not_without_one_inside():
    schema = schemas_of({"input_schema": TRIP})["input"]
    check({"port": "Dover"}, schema, "input")
    with pytest.raises(InputError, match="At boat: 'rig' is a required"):
        check({"boat": {}}, schema, "input")


def test_a_url_in_a_schema_is_never_fetched():
    with FakeServer("ag-ui") as elsewhere:
        check({}, {"$ref": f"{elsewhere.url}/schema.json"}, "input")
    assert elsewhere.headers == []


def test_a_prompt_goes_into_the_only_key_that_takes_text():
    schemas = schemas_of({"input_schema": TRIP})
    assert with_text({"days": 2}, "Dover", schemas) == {"days": 2, "port": "Dover"}
    with pytest.raises(InputError, match="--input"):
        with_text({"port": "Calais"}, "Dover", schemas)


def test_state_is_written_as_a_node_that_sets_nothing_off():
    edges = [
        {"source": "route", "target": "__end__", "conditional": True},
        {"source": "split", "target": "__end__"},
        {"source": "split", "target": "last"},
        {"source": "last", "target": "__end__"},
    ]
    assert node_to_write_as({"edges": edges}) == "last"
    assert node_to_write_as({"edges": edges[:3]}) is None
