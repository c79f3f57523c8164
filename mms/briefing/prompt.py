"""The few facts that clearly bear on a prompt.

Search always has a best answer, but a hook that speaks at every prompt is noise. So a fact must
share more with the prompt than chance would. The measure is `Match.evidence`, in which a word
that occurs once in the memory counts 1, and a common or merely related word less:

    "Run the Heron backfill"        Heron: "Run the backfill with --dry-run"    2.5   shown
    "Reverse a list in Python"      Billing: "Written in Python"                1.0   not shown
    "Is my passport still valid?"   the user: "Passport expires in February"    1.0   shown

One rare word is enough, as in the last, when something else points to the fact: the word follows
"my", or the fact is a preference or a constraint, or is about the present project. An entity that
the prompt names brings its preferences and constraints or, if none of its facts matched, its first
few.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from mms.briefing.project import find_project
from mms.briefing.sections import Gatherer, Item, is_standing
from mms.briefing.text import Brief, fact_line, size_of
from mms.database import Connection
from mms.graph.conflicts import read_listed
from mms.search.dates import day_at, period_in
from mms.search.matches import Match, matching_facts
from mms.search.owner import owner_ids
from mms.search.text.words import fold, name_key, stands_alone

DEFAULT_BYTES = 1_200
_CLEAR = 1.5
_POINTED_TO = 0.6  # what it adds to a fact's evidence that something else points to it
_OF_THE_BEST = 0.6
_WEIGHED = 12
_MOST_FACTS = 6
_NAMED_ENTITIES, _OF_A_NAMED_ENTITY = 2, 3
_UNMISTAKABLE = 10  # a name of so many letters is not part of other words by chance
_EXCERPT = 300


def excerpt(prompt: str) -> str:
    """The part that is read. Of a long paste, what the person typed is before it or after it."""
    prompt = prompt.strip()
    if len(prompt) <= 2 * _EXCERPT:
        return prompt
    head, tail = prompt[:_EXCERPT].splitlines()[:2], prompt[1 - _EXCERPT :].splitlines()[-2:]
    return "\n".join([*head, *tail])


def remind(
    db: Connection,
    now: int,
    prompt: str,
    *,
    projects: Sequence[str] = (),
    shown: Collection[str] = (),
    max_bytes: int = DEFAULT_BYTES,
) -> Brief:
    """The text is empty if nothing bears on the prompt but what `shown` has the keys of."""
    lines, keys = [], []
    # What was shown keeps its place, or saying a thing twice would bring ever weaker matches.
    items = {item.key: item for item in _bearing_on(db, now, excerpt(prompt), projects)}
    for key, item in islice(items.items(), _MOST_FACTS):
        line = fact_line(item.entity.name, item.text, item.dates)
        if key not in shown and size_of(line) <= max_bytes:
            max_bytes -= size_of(line)
            lines.append(line)
            keys.append(key)
    return Brief("\n".join(lines), keys)


def _bearing_on(db: Connection, now: int, prompt: str, projects: Sequence[str]) -> Iterator[Item]:
    # "Can we deploy on Friday?" is not about all else that happens then, which the briefing has.
    if period := period_in(prompt, day_at(now)):
        prompt = f"{prompt[: period.start]} {prompt[period.end :]}".strip()
    if "\n" in prompt:  # In a paste, a small number is a line, a column or an exit status.
        prompt = re.sub(r"\b\d\d?\b", " ", prompt).strip()
    matches = matching_facts(db, prompt, now, _WEIGHED) if prompt else []
    if not matches:
        return
    owners = owner_ids(db)
    project = find_project(db, projects, owners)
    facts = {fact.id: fact for fact in read_listed(db, now, (match.id for match in matches))}
    own = {word[:5] for word in re.findall(r"\b(?:my|our) (\w+)", prompt.lower())}

    def evidence(match: Match) -> float:
        fact = facts[match.id]
        is_pointed_to = (
            is_standing(fact)
            or (project is not None and match.entity_id == project.id)
            or any(word[:5] in own for word in fact.words.split())
        )
        return match.evidence + _POINTED_TO * is_pointed_to

    weights = {match.id: evidence(match) for match in matches if not match.is_by_name}
    least = max(_CLEAR, _OF_THE_BEST * max(weights.values(), default=0))
    gatherer = Gatherer(db, now)
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    clear = list(gatherer.current(facts[id] for id in ranked if weights[id] >= least))
    yield from clear
    known = {*owners, project and project.id}  # the briefing has told of these
    names = {match.entity_id: match.name for match in matches}
    named = sorted(
        (id for id in names if _is_named(names[id], prompt)), key=lambda id: -len(names[id])
    )
    for entity_id in islice((id for id in named if id not in known), _NAMED_ENTITIES):
        about = (item for item in gatherer.about(entity_id) if item.kind == "observation")
        is_answered = any(item.entity.id == entity_id for item in clear)
        for item in islice(about, _OF_A_NAMED_ENTITY):
            if item.is_standing or not is_answered:
                yield item


def _is_named(name: str, prompt: str) -> bool:
    """In full, or as "Marta Silva" is by "Marta", or "RateLimiter" by "the rate limiter"."""
    if len(key := name_key(name)) >= _UNMISTAKABLE and key in name_key(prompt):
        return True
    first, *rest = name.split() or [name]
    is_first_name = len(rest) == 1 and name.istitle() and stands_alone(first, prompt)
    return is_first_name or (len(name) > 1 and stands_alone(fold(name), fold(prompt)))
