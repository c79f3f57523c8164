"""Following the relations that a question asks about.

"Where does Ash's sister work?" names Ash, and has the words "sister" and "work" left. The walk
starts at Ash, and each step along a relation uses up the word that fits its type best:

    Ash <-sister of- Bo             uses "sister"   1.0
        Bo -works at-> Acme         uses "work"     2.0   the best chain
    Ash -works at-> Initech         uses "work"     1.0   too far behind to be shown

A chain of one step goes to `relatedEntities`, and a longer one to `paths`. The entity at its end
is then ranked as if the question had named it, which is how "where does Ash's sister live?" finds
Bo's "Lives in Lyon".

No list of words is complete. So if no fact answers "what is Ash's sister's alma mater?", a step
may be a guess: it uses up a word that fits nothing, and scores next to nothing.
"""

import re
from functools import cache
from typing import NamedTuple

from mms.search.candidates import Candidates
from mms.search.links import Link, links_between, links_of
from mms.search.owner import owner_ids
from mms.search.postings import Reader
from mms.search.query import Query
from mms.search.roles import Word, fit, keys_of, relation_type, types_named
from mms.search.subjects import Subject, subjects_of, words_left

_LONGEST = 3
# A longer text is no question about relations. Japanese has two concepts to a character.
_MOST_WORDS, _MOST_CONCEPTS = 12, 60
_BEAM = 6  # the chains of each length that are extended, at two statements each
_MOST_PATHS = 5
_MOST_CONNECTIONS = 2
_MARGIN = 0.22  # under what the wrong direction costs, over what another word for a role does
_ENTITY_TYPE = 0.6  # for a word that names the type of the entity reached: "my projects"
_UNMET = 0.5  # lost in proportion to the words of a type that nothing asks for: "place of death"
_ENDING = 0.25  # "where do I work?" means "works at" and not "works on"
_GUESS = 0.3

# Each of these implies a step: "where does Ash's sister work?" has two.
_STEP_MARKS = r"['’]s\b|\b(?:my|our|of|does|did)\b|[の的의]"
_SHARING = r"\b(?:with|else|same|colleagues?|co-?workers?|teammates?)\b|同僚|同事|一緒|一起|同じ"
# The answer to these is no entity, so "rents a desk at" does not settle "how much is my rent?".
_VALUE = r"how (?:much|old|often|do|can)\b|why\b"
_CONNECTING = r"\b(?:connect|relat|link|between|know|common)|関係|关系|つなが"


class Chain(NamedTuple):
    score: float
    start: int
    links: tuple[Link, ...] = ()
    used: frozenset[int] = frozenset()  # places among the words left
    guesses: int = 0

    @property
    def end(self) -> int:
        return self.links[-1].other_id if self.links else self.start


class Walk:
    def __init__(self, reader: Reader, query: Query, candidates: Candidates) -> None:
        self._reader, self._candidates = reader, candidates
        self.subjects: list[Subject] = []
        self.starts: list[int] = []
        self.words: list[Word] = []
        self.chains: list[Chain] = []  # best first
        self.is_complete = False  # whether they answer all that was asked
        text = query.text.lower()
        asked = self.asked_types = types_named(reader.relation_types, frozenset(query.concepts))
        self._steps_implied = len(_compiled(_STEP_MARKS).findall(text))
        is_connecting = len(candidates.names) > 1 and _compiled(_CONNECTING).search(text)
        has_relations = reader.relation_types != "[]" or reader.has_past_relations
        if not has_relations or len(query.concepts) > _MOST_CONCEPTS:
            return
        if not (
            asked
            or self._steps_implied
            or is_connecting
            or candidates.owners
            or len(candidates.named) > 1
            or (candidates.named and reader.has_past_relations)
        ):
            return
        self.subjects = subjects_of(reader, query, candidates)
        answered = {it for it, n in query.concepts.items() if n in candidates.concepts_in_facts}
        self.words = words_left(query.text, self.subjects, answered)
        self._endings = set(text.rstrip("?").split()) - {"of"}
        if "where" in self._endings:
            self._endings |= {"at", "in", "for"}
        self._asks_for_value = _compiled(_VALUE).match(text)
        self._is_sharing = _compiled(_SHARING).search(text)
        named = [subject.id for subject in self.subjects]
        # A question that names nobody is about its asker, as Japanese ones are without saying so.
        # Not so keywords that facts hold: "package manager" is after nobody's boss.
        is_topic = query.is_keywords and text.isascii() and len(answered) == len(query.concepts) > 1
        is_implied = asked and not named and not is_topic
        self._owners = candidates.owners or (owner_ids(reader.db) if is_implied else [])
        self.starts = list(dict.fromkeys(named + self._owners))
        if 0 < len(self.words) <= _MOST_WORDS:
            self._walk()
        ends = named if len(named) > 1 else self.starts
        if len(ends) > 1 and named and (is_connecting or not self.words or len(named) > 1):
            self._connect(ends[0], ends[1], is_asked=bool(is_connecting) or not self.words)

    def _walk(self) -> None:
        found: list[Chain] = []
        beam = [Chain(0.0, id) for id in self.starts]
        for _ in range(_LONGEST):
            longer = [each for chain in beam for each in self._extend(chain)]
            longer.sort(key=lambda chain: -chain.score)
            found += filter(self._is_credible, longer)
            beam = longer[:_BEAM]
        found.sort(key=lambda chain: -chain.score)
        if not found:
            return
        best = found[0]
        if best.guesses:  # the steps that are sure come first, and a guess is only an offer
            sure = [chain for chain in found if not chain.guesses]
            self.chains = _leading(sure) + [c for c in found if c.guesses][:_MOST_PATHS]
        else:
            self.chains = _leading([chain for chain in found if not chain.guesses])
            self.is_complete = len(best.used) == len(self.words) and not self._asks_for_value

    def _extend(self, chain: Chain) -> list[Chain]:
        free = [place for place in range(len(self.words)) if place not in chain.used]
        last = chain.links[-1] if chain.links else None
        is_shared = self._is_sharing and len(chain.links) == 1 and not chain.guesses
        if not (free or is_shared) or (last and last.other_degree < 2 and not self._is_then):
            return []
        links = links_of(self._reader, chain.end)
        if self.asked_types and (last is None or last.other_degree > len(links)):
            links = list(dict.fromkeys(links + links_of(self._reader, chain.end, self.asked_types)))
        visited = {chain.start, *(link.other_id for link in chain.links)}
        may_guess = self._steps_implied and len(chain.links) < 2 and not self._is_answered(chain)
        longer = []
        for link in links:
            if link.other_id in visited:
                continue
            gain, used = self.fit(link, free)
            guesses = chain.guesses
            if (
                is_shared
                and last
                and relation_type(link.type) == relation_type(last.type)
                and last.is_outgoing > link.is_outgoing
            ):
                gain += _GUESS + _MARGIN  # who works with Ash: back along the same relation
            elif not gain and may_guess and free:
                # What an entity has points away from it more often than at it.
                gain, guesses = _GUESS if link.is_outgoing else _GUESS / 2, guesses + 1
            if gain:
                score, steps = chain.score + gain, (*chain.links, link)
                longer.append(Chain(score, chain.start, steps, chain.used | used, guesses))
        return longer

    @property
    def _is_then(self) -> bool:
        """Stored degrees are those of today."""
        return self._reader.when.as_of

    def fit(self, link: Link, free: list[int] | None = None) -> tuple[float, frozenset[int]]:
        """How well some of the words, or of those still `free`, ask for this step, and which."""
        free = list(range(len(self.words))) if free is None else free
        type, entity_type = relation_type(link.type), relation_type(link.other_type)
        fits = [(fit(self.words[place], type, bool(link.is_outgoing)), place) for place in free]
        fits = sorted([each for each in fits if each[0]], reverse=True)[: len(type.words)]
        gain = (
            sum(value for value, _ in fits) * (1 - _UNMET * (1 - len(fits) / len(type.words)))
            if fits
            else 0.0
        )
        used = {place for _, place in fits}
        if gain and type.ending in self._endings:
            gain += _ENDING
        for place in free:
            if place not in used and self.words[place].keys in entity_type.words:
                return gain + _ENTITY_TYPE, frozenset([*used, place])
        return gain, frozenset(used)

    def _is_answered(self, chain: Chain) -> bool:
        """Whether a fact of the entity reached holds a word of the question."""
        candidates = self._candidates
        return bool(candidates.entities.get(chain.end, 0) & ~candidates.labels.get(chain.end, 0))

    def _is_credible(self, chain: Chain) -> bool:
        """Each guess needs a word of its own, and "my" alone is no ground for guessing."""
        if not chain.guesses:
            return True
        is_mine = chain.start in self._owners
        return (
            len(chain.links) == 2
            and chain.guesses <= len(self.words) - len(chain.used)
            and chain.guesses + is_mine <= self._steps_implied
            and not (is_mine and chain.guesses == 2)
        )

    def _connect(self, start: int, end: int, *, is_asked: bool) -> None:
        """Add the shortest chains between two entities. Unless asked for, one is enough."""
        found = shortest_chains(self._reader, start, end)[: _MOST_CONNECTIONS if is_asked else 1]
        chains = [Chain(0.0, start, links) for links in found]
        self.chains = chains + self.chains if is_asked else self.chains + chains
        self.is_complete |= is_asked and bool(chains)

    def terms_used(self, chain: Chain, query: Query) -> tuple[int, int]:
        """The terms of the words that a chain used, and how many of those words have none."""
        mask = unknown = 0
        for place in chain.used:
            keys = self.words[place].keys
            concepts = {query.concepts.get(key) for key in keys.union(*map(keys_of, keys))}
            bits = sum(1 << n for n, term in enumerate(query.terms) if term.concept in concepts)
            mask |= bits
            unknown += not bits
        return mask, unknown


def shortest_chains(reader: Reader, start: int, end: int) -> list[tuple[Link, ...]]:
    """Of up to three steps, those through the least connected entities first.

    Only each end's newest relations are read, so a hub costs no more than any other entity. Each
    step between those is a look-up, which finds a relation however old it is.
    """
    if direct := links_between(reader, [start], [end]):
        return [(link,) for _, link in direct]
    near, far = ({link.other_id: link for link in links_of(reader, id)} for id in (start, end))
    last = dict(links_between(reader, list(near.keys() | far.keys()), [end]))
    first = {link.other_id: link for _, link in links_between(reader, [start], list(last))} | near
    chains: list[tuple[Link, ...]] = [(first[id], last[id]) for id in first if id in last]
    if not chains:
        middle = links_between(reader, list(near), list(far))
        chains = [(near[id], link, last[link.other_id]) for id, link in middle]
    return sorted(chains, key=lambda links: sum(link.other_degree for link in links))


def _leading(chains: list[Chain]) -> list[Chain]:
    close = [chain for chain in chains if chain.score >= chains[0].score - _MARGIN]
    return close if close and len(close[0].links) == 1 else close[:_MOST_PATHS]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)
