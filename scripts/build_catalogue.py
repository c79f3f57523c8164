"""Write mms/api/catalogue.json and docs/tools.md from the definitions in mms/api.

The server reads that file instead of building it, since that takes pydantic and mcp_types, whose
imports would double its start-up time. Run: .venv/bin/python -m scripts.build_catalogue
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mcp_types
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from mms.api import resources, schemas
from mms.api.prompts import PROMPTS
from mms.api.service import CATALOGUE_FILE
from mms.api.tool import Tool
from mms.api.tools import INSTRUCTIONS, TOOLS

TOOLS_PAGE = Path(__file__).parent.parent / "docs" / "tools.md"

# Every byte of a schema is paid for in each conversation. A refusal names a limit when it is met.
_UNSAID = ("title", "minLength", "maxLength", "exclusiveMaximum")
# Of any other tool, Claude Code shows the model only the name, until it asks for more.
_LOADED_UP_FRONT = ("read_briefing", "search_nodes")


class _PlainSchema(GenerateJsonSchema):
    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return _trimmed(value)


def _trimmed(schema: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in schema.items() if key not in _UNSAID and value != []}
    if "properties" in kept:
        kept["properties"] = {name: _trimmed(it) for name, it in kept["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(kept.get(key), dict):
            kept[key] = _trimmed(kept[key])
    return {"type": kept["type"]} | kept


def _schema(fields: schemas.Fields) -> dict[str, Any]:
    return _PlainSchema().generate(schemas.record(fields))


def _wire(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(by_alias=True, exclude_none=True, mode="json")


def _tool(tool: Tool[Any]) -> mcp_types.Tool:
    return mcp_types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=_schema(tool.arguments),
        output_schema=_schema(tool.result),
        annotations=mcp_types.ToolAnnotations(
            read_only_hint=not tool.writes,
            destructive_hint=tool.effect == "alters",
            idempotent_hint=True,
            open_world_hint=False,
        ),
        _meta={"anthropic/alwaysLoad": True} if tool.name in _LOADED_UP_FRONT else None,
    )


def catalogue() -> dict[str, Any]:
    as_json: dict[str, Any] = {"mime_type": "application/json"}
    template = mcp_types.ResourceTemplate(
        uri_template=resources.ENTITY_TEMPLATE, **resources.ENTITY._asdict(), **as_json
    )
    prompts = [
        mcp_types.Prompt(
            name=name,
            title=prompt.title,
            description=prompt.description,
            arguments=[
                mcp_types.PromptArgument(
                    name=prompt.argument, description=prompt.argument_description, required=True
                )
            ],
        )
        for name, prompt in PROMPTS.items()
    ]
    return {
        "serverInfo": {"name": "mms", "title": "Memory"},
        "instructions": INSTRUCTIONS,
        "tools": [_wire(_tool(tool)) for tool in TOOLS.values()],
        "resources": [
            _wire(mcp_types.Resource(uri=uri, **view.about._asdict(), **as_json))
            for uri, view in resources.VIEWS.items()
        ],
        "resourceTemplates": [_wire(template)],
        "prompts": [_wire(prompt) for prompt in prompts],
    }


def _outline(schema: dict[str, Any]) -> str:
    """A schema in brief: {key, optional?, list[], map{}}."""
    if "properties" in schema:
        keys = [
            name + ("" if name in schema.get("required", ()) else "?") + _outline(value)
            for name, value in schema["properties"].items()
        ]
        return f"{{{', '.join(keys)}}}"
    if schema["type"] == "array":
        return f"[{_outline(schema['items'])}]"
    return "{}" if schema["type"] == "object" else ""


def _notes(schema: dict[str, Any]) -> Iterator[str]:
    for name, value in schema.get("properties", {}).items():
        if "description" in value:
            yield f"  - `{name}`: {value['description']}."
        yield from _notes(value.get("items", {}))


def _page(catalogue: dict[str, Any]) -> Iterator[str]:
    yield "<!-- Made by scripts/build_catalogue.py. -->\n# Tools, resources and prompts\n"
    yield "This is what a model is told. [reference.md](reference.md) has the rules behind it."
    yield "`?` marks an optional argument, or a key left out when empty; `[]` a list; `{}` a map."
    yield "Any result may also have `ignored[]` and `message`.\n"
    yield f"## Instructions\n\n{catalogue['instructions']}\n\n## Tools"
    for tool in catalogue["tools"]:
        yield f"\n### {tool['name']}\n\n{tool['description']}\n"
        yield f"- Arguments: `{_outline(tool['inputSchema'])[1:-1]}`"
        yield from _notes(tool["inputSchema"])
        result = _outline(tool["outputSchema"])[1:-1]
        yield f"- Result: `{result.replace(', ignored?[]', '').replace(', message?', '')}`"
    yield "\n## Resources\n\n| URI | Holds, as JSON |\n|---|---|"
    for resource in catalogue["resources"] + catalogue["resourceTemplates"]:
        yield f"| `{resource.get('uri') or resource['uriTemplate']}` | {resource['description']} |"
    yield "\n## Prompts\n\n| Prompt | Argument | Does |\n|---|---|---|"
    for prompt in catalogue["prompts"]:
        argument = prompt["arguments"][0]["name"]
        yield f"| `{prompt['name']}` | `{argument}` | {prompt['description']} |"


def files() -> dict[Path, str]:
    built = catalogue()
    return {
        CATALOGUE_FILE: json.dumps(built, indent=1, ensure_ascii=False) + "\n",
        TOOLS_PAGE: "\n".join(_page(built)) + "\n",
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
