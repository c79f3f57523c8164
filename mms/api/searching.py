"""search_nodes: the entities that match some words, with their best observations."""

from mms import limits
from mms.api import forms, paging
from mms.api.moments import SINCE
from mms.api.shapes import (
    BOOLEAN,
    INTEGER,
    KNOWN_NAME,
    STRING,
    STRINGS,
    expected,
    list_of,
    map_of,
    optional,
    record,
    text,
    texts,
    whole_number,
)
from mms.api.tool import Arguments, Call, Result, Tool


def search_nodes(call: Call, arguments: Arguments) -> Result:
    raise NotImplementedError


SEARCH_NODES = Tool(
    search_nodes,
    title="Search memory",
    description=(
        "Search memory. Do this before answering anything that past conversations may bear on, "
        "and before creating an entity. Returns the best entities with their matching "
        "observations, and entities one relation away. It matches words, so if nothing fits, try "
        "other words for the same thing."
    ),
    effect="reads",
    arguments={
        "query": expected(
            text(max_length=limits.QUERY_CHARACTERS),
            "Keywords or a whole question, in any language; any word may match. With a filter it "
            "may be empty, which lists the newest",
        ),
        "limit": optional(whole_number(), "Entities per page; default 10, 0 for all that fit"),
        "entityType": optional(KNOWN_NAME),
        "tags": optional(texts(KNOWN_NAME)),
        **SINCE,
        **paging.CURSOR,
    },
    result={
        "entities": list_of(
            record(
                {
                    **forms.HEADING,
                    "snippets": STRINGS,
                    "observationsCount": INTEGER,
                    "relationsCount": INTEGER,
                }
            )
        ),
        "relatedEntities": optional(
            list_of(
                record(
                    {
                        **forms.HEADING,
                        "relationType": STRING,
                        "relatedTo": STRING,
                        "direction": STRING,
                    }
                )
            )
        ),
        "total": INTEGER,
        "totalCapped": optional(BOOLEAN),
        "limit": INTEGER,
        "hasMore": BOOLEAN,
        "corrections": optional(map_of(STRING)),
        "semanticPending": optional(INTEGER),
        **paging.CONTINUED,
    },
)
