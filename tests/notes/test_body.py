"""From the Markdown of one note to facts that make sense alone."""

from textwrap import dedent

import pytest

from mms import limits
from mms.formats.notes.body import read_body
from mms.formats.notes.front_matter import read_front_matter


def body(text):
    return read_body(dedent(text), ["Boat"], lambda target, is_wikilink: is_wikilink and target)


def facts(text):
    return [fact.text for fact in body(text).facts]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Boat\n## Engine\n### Oil\n- 15W-40", ["Engine › Oil › 15W-40"]),
        ("## Engine\n## Sails\nTwo.", ["Engine", "Sails › Two."]),
        ("3. Check:\n   - oil\n   - belt", ["3. Check: oil", "3. Check: belt"]),
        ("- Sails\n\t- jib\n\t\t- torn", ["Sails › jib › torn"]),
        ("- It leaks.\n  - aft", ["It leaks.", "It leaks. › aft"]),
        ("**Spares**\n- impeller\n\nNo more.", ["Spares › impeller", "No more."]),
        ("Pack these:\n\n## Food\nRice", ["Pack these:", "Food › Rice"]),
        ("**Berth:** 14\n**Depth**: 2 m", ["Berth: 14", "Depth: 2 m"]),
        ("Reef early.\n\n**Why:** gusts", ["Reef early.", "Reef early. › Why: gusts"]),
        ("Run:\n```sh\n# pump\n\nbilge\n```", ["Run:\n```sh\n# pump\n\nbilge\n```"]),
        ("Run:\n```\na\n```\n```\nb\n```", ["Run:\n```\na\n```", "Run:\n```\nb\n```"]),
        ("~~~\n```\n~~~", ["````\n```\n````"]),
        ("|Sail|Area|\n|-|-|\n|jib|12|old|\n||9|", ["Sail: jib; Area: 12; old", "Area: 9"]),
        ("|A|B|\n|-|-|\n|`x|y`|[[Quay|berth]]|", ["A: `x|y`; B: berth (Quay)"]),
        ("> [!warning]- Gas\n> Shut the valve.", ["Warning: Gas › Shut the valve."]),
        ("> [!tip] Wear gloves", ["Tip: Wear gloves"]),
        ("<details>\n<summary>Old</summary>\n\n<b>Teak</b>\n\n</details>", ["Old: Teak"]),
        ("<table><tr><th>Tank<tr><td>80 <i>l</i></table>", ["Tank: 80 l"]),
        ("<ul>\n    <li>oars</li>\n    <li>flares</li>\n</ul>", ["oars", "flares"]),
        ("<rules>\n- No shoes\n</rules>", ["rules › No shoes"]),
        ("<!-- sold\nin May -->", ["(comment: sold in May)"]),
        ("See [tides][t].\n\n[t]: /t\n[w]: /w", ["See tides (/t).", "w: /w"]),
        ("Wet[^1]\n\n[^1]: Very", ["Wet[^1]", "[^1]: Very"]),
        ("- [Hull](#hull)\n- [Keel](#keel)\n## Hull\nBlue", ["Keel", "Hull › Blue"]),
        ("**注意：**" + "先检查" * 10 + "\n机油。", ["注意：" + "先检查" * 10 + "机油。"]),
        ("Rope " * 15 + "\nEnds\nhere", ["Rope " * 15 + "Ends\nhere"]),
        (
            "[2025-03-04 10:22] - Oil\n2025-03-05: Belt",
            ["[2025-03-04 10:22] - Oil", "2025-03-05: Belt"],
        ),
        (
            '[Tides](/t "Daily") ![Bay](b.png "At dusk")',
            ["Tides (/t) (Daily) Bay (b.png) (At dusk)"],
        ),
        ('The <abbr title="Mean low water">MLW</abbr>', ["The (Mean low water) MLW"]),
        ("1、加油\n2、起锚", ["1、加油", "2、起锚"]),
        ("• oars\n• flares", ["• oars", "• flares"]),
        ("![chart](data:image/png;base64,AAAA) &amp; \\*", ["chart & *"]),
    ],
)
def test_each_block_becomes_facts_with_their_context(markdown, expected):
    assert facts(markdown) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Edit __init__.py, as 2*3*4 and 2**3 < 4**5",
        "Match src/**/*.ts and lib/**/*.js",
        r"Kept in C:\boat\_old\.cache and D:\.logs",
        "Takes a List<String> and <your-name>",
        "Keeps `**stars**` and `[[brackets]]` in code",
        "~~Leaks~~ no longer",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert facts(text) == [text]


def test_marks_become_tags():
    found = body("""
        #sailing #boats

        - [rig] Shrouds are new #steel #12 #fff `#code`
        - [ ] Paint
        - [x] Scrub
    """)
    assert found.tags == ["sailing", "boats"]
    assert [fact[:2] for fact in found.facts] == [
        ("Shrouds are new #steel #12 #fff `#code`", ("rig", "steel")),
        ("To do: Paint", ("todo",)),
        ("Done: Scrub", ()),
    ]


def test_only_a_label_gives_a_link_its_type():
    found = body("- moored_at [[Quay]]\n- **Owner:** [[Ash]]\n- Call [[Bo]]\n- [ ] ask [[Cy]]")
    assert found.relations == [
        ("moored_at", "Quay"),
        ("owner", "Ash"),
        ("links_to", "Bo"),
        ("links_to", "Cy"),
    ]
    assert [fact.text for fact in found.facts] == ["Owner: Ash", "Call Bo", "To do: ask Cy"]


def test_a_long_paragraph_is_cut_between_sentences_and_keeps_its_label():
    sentences = [
        f"Winch {n} was serviced by Dr. Oak, e.g. with new pawls. It works." for n in range(12)
    ]
    found = facts("**Deck:** " + " ".join(sentences))
    assert len(found) > 2
    assert all(fact.startswith("Deck: Winch") for fact in found)
    assert " ".join(fact.removeprefix("Deck: ") for fact in found) == " ".join(sentences)


def test_chinese_is_cut_at_its_own_full_stops():
    text = "".join(
        f"第{number}号绞盘已经保养完毕，棘爪和弹簧都换成了新的。" for number in range(20)
    )
    found = facts(text)
    assert "".join(found) == text
    assert all(fact.endswith("。") and len(fact) < 160 for fact in found)


def test_code_too_long_for_one_fact_is_cut_between_lines():
    found = facts("Log:\n```\n" + "depth 12.5 m\n" * 6_000 + "```")
    assert max(map(len, found)) <= limits.OBSERVATION_CHARACTERS
    assert "".join(found).count("depth 12.5 m") == 6_000


def test_nesting_that_the_parser_gives_up_on_is_reported():
    skipped = body("Fine\n\n" + ">" * 150 + " deep").report.skipped
    assert skipped.describe("skipped", 9) == ["skipped, line 3: nested too deeply"]


@pytest.mark.parametrize(
    ("yaml", "fields"),
    [
        ("a: no\nb: 1.10\nc: null\nd: 'null'", {"a": ["no"], "b": ["1.10"], "d": ["null"]}),
        ("a:\n- x\n- y\nb: [p, 'q, r']", {"a": ["x", "y"], "b": ["p", "q, r"]}),
        ("# why\nm:\n  type: t\n  n: {k: v}", {"m.type": ["t"], "m.n.k": ["v"]}),
        ("a: >\n  one\n\n  two", {"a": ["one\ntwo"]}),
        ("a: Fix: it\nb: 'open\nc: *bold*", {"a": ["Fix: it"], "b": ["open"], "c": ["*bold*"]}),
        ("a: see #12\ntags: [#x, #y]", {"a": ["see #12"], "tags": ["#x", "#y"]}),
        ("a: [[One]]\nb:\n\t- [[Two]]", {"a": ["[[One]]"], "b": ["[[Two]]"]}),
    ],
)
def test_front_matter_is_read_as_it_was_meant(yaml, fields):
    assert read_front_matter(f"---\n{yaml}\n---\nBody") == (fields, yaml.count("\n") + 3)


def test_front_matter_never_swallows_the_body():
    assert read_front_matter("---\na: b\n\n# Title\nNote: x\n\n---\n") == ({"a": ["b"]}, 3)
    assert read_front_matter("---\nJust a rule, then prose.\n---\n") == ({}, 0)
