import json

import pytest

from mms.api.service import CATALOGUE_FILE
from mms.api.tools import INSTRUCTIONS, READ_ONLY_INSTRUCTIONS, introduced
from scripts import build_catalogue

TOOLS = json.loads(CATALOGUE_FILE.read_bytes())["tools"]


def test_the_catalogue_and_its_page_are_current():
    for path, text in build_catalogue.files().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m scripts.build_catalogue"


def test_the_definitions_are_small():
    seen = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in TOOLS]
    assert len(json.dumps(seen)) <= 11_000


@pytest.mark.parametrize("instructions", [INSTRUCTIONS, READ_ONLY_INSTRUCTIONS], ids=len)
@pytest.mark.parametrize(
    ("space", "purpose"),
    [(None, ""), ("work", "Acme"), ("w" * 100, "p" * 200)],
    ids=lambda it: str(it)[:4],
)
def test_the_first_line_says_what_to_call_in_what_codex_shows(instructions, space, purpose):
    text = introduced(instructions, space, purpose)
    first = text.partition("\n")[0]
    assert len(first) <= 250
    assert all(word in first for word in ("read_briefing", "search_nodes", (space or "")[:20]))
    assert purpose in text


def schemas_within(schema):
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for each in filter(None, [*schema.get("properties", {}).values(), *inner]):
        yield from schemas_within(each)


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool["name"])
def test_schemas_use_only_what_every_client_accepts(tool):
    for schema in [*schemas_within(tool["inputSchema"]), *schemas_within(tool["outputSchema"])]:
        assert isinstance(schema["type"], str)
        assert not schema.keys() & {"$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf"}
        assert ("items" in schema) == (schema["type"] == "array")
