import json

from hypothesis import given
from hypothesis import strategies as st

from mms.cli.setup import jsonc

TEXT = st.sampled_from(["a", "b", "//", "/*", ",}", '"', "\\", "夜"])
VALUES = st.recursive(
    TEXT | st.none() | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(TEXT, VALUES, max_size=3)
FILLERS = st.sampled_from(["", " ", "\n  ", '// a, "b {\n', "/* ,] */", "\r\n\t// }\r\n"])


def untidy(value, draw):
    """JSON with comments between any two tokens, and trailing commas."""
    if not isinstance(value, dict | list):
        return draw(FILLERS) + json.dumps(value) + draw(FILLERS)
    if isinstance(value, dict):
        ends, items = "{}", [f"{untidy(k, draw)}:{untidy(v, draw)}" for k, v in value.items()]
    else:
        ends, items = "[]", [untidy(item, draw) for item in value]
    comma = "," if items and draw(st.booleans()) else ""
    return draw(FILLERS) + ends[0] + ",".join(items) + comma + draw(FILLERS) + ends[1]


@given(OBJECTS, OBJECTS, st.data())
def test_any_text_can_be_made_to_hold_any_value(old, new, data):
    text = untidy(old, data.draw)
    assert jsonc.loads(text) == old
    assert jsonc.loads(jsonc.updated(text, new)) == new


@given(OBJECTS, VALUES, st.data())
def test_adding_and_removing_a_key_changes_only_white_space(old, value, data):
    text = untidy(old, data.draw)
    after = jsonc.updated(jsonc.updated(text, old | {"new": value}), old)
    assert "".join(after.split()) == "".join(text.split())


@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain(old, new, indent):
    assert json.loads(jsonc.updated(json.dumps(old, indent=indent), new)) == new
