"""The seeded graph that every server is given, and the text of later calls."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from scripts.benchmark.client import encode

Record = dict[str, Any]

SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aou"]
WORDS_BY_SYLLABLES = {2: 300, 3: 9_700, 4: 40_000}  # frequent words are short, as in real text
COMMON_RANKS, FIRST_RARE_RANK = 100, 2_000
ENTITY_TYPES = ["person", "project", "company", "tool", "place", "event", "decision", "concept"]
RELATION_TYPES = ["knows", "works_at", "uses", "depends_on", "part_of", "located_in"]
HUBS = 3
SMALLEST_SIZE = 20
PAST_YEARS = range(2010, 2020)  # each present fact has a predecessor in each


class Language:
    """Invented words whose frequencies follow Zipf's law."""

    def __init__(self, rng: random.Random) -> None:
        self.words: list[str] = []
        for length, count in WORDS_BY_SYLLABLES.items():
            made = ("".join(rng.choices(SYLLABLES, k=length)) for _ in range(count))
            self.words += dict.fromkeys(made)
        self.common = frozenset(self.words[:COMMON_RANKS])
        self.rare = frozenset(self.words[FIRST_RARE_RANK:])
        self._weights = list(itertools.accumulate(1 / n for n in range(1, len(self.words) + 1)))
        ideographs = [chr(code) for code in range(0x4E00, 0x5600)]
        self._cjk_words = ["".join(rng.choices(ideographs, k=2)) for _ in range(3_000)]
        self._cjk_weights = self._weights[: len(self._cjk_words)]

    def sentence(self, rng: random.Random) -> str:
        return " ".join(rng.choices(self.words, cum_weights=self._weights, k=rng.randint(5, 12)))

    def cjk_sentence(self, rng: random.Random) -> str:
        words = rng.choices(self._cjk_words, cum_weights=self._cjk_weights, k=rng.randint(4, 8))
        return "".join(word + rng.choice("のはをにがで") for word in words)

    def name(self, rng: random.Random, words: int) -> str:
        return " ".join(rng.choices(self.words, k=words)).title()


class Graph:
    """`size` entities with five observations each, but for one huge entity."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self.seed = size, seed
        rng = random.Random(seed)
        self.language = Language(rng)
        self.entities: dict[str, Record] = {}
        self.in_cjk: list[Record] = []
        self.contradictory: list[Record] = []
        self.without_spaces: list[Record] = []
        while len(self.entities) < size:
            self._add_entity(rng)

        names = list(self.entities)
        self.hub, self.huge = self.entities[names[0]], self.entities[names[HUBS]]
        self.ordinary = [self.entities[name] for name in names[HUBS + 1 :]]
        facts = (self.language.sentence(rng) for _ in range(size // 10))
        self.huge["observations"] = list(dict.fromkeys([*self.huge["observations"], *facts]))

        pairs = [rng.sample(names, 2) for _ in range(size)]
        for hub in names[:HUBS]:
            pairs += [[name, hub] for name in rng.sample(names[HUBS:], size // 20)]
        self.relations = [
            {"from": source, "to": target, "relationType": rng.choice(RELATION_TYPES)}
            for source, target in dict.fromkeys(map(tuple, pairs))
        ]
        self.relations_of: dict[str, list[Record]] = defaultdict(list)
        for relation in self.relations:
            self.relations_of[relation["from"]].append(relation)
            self.relations_of[relation["to"]].append(relation)

    def _add_entity(self, rng: random.Random) -> None:
        position = len(self.entities)
        entity = self.new_entity(rng, name_words=2)
        if position % 10 == 5:
            entity["name"] = entity["name"].lower().replace(" ", "-")
        if entity["name"] in self.entities:
            return
        self.entities[entity["name"]] = entity
        if position % 10 == 5:
            self.without_spaces.append(entity)
        elif position % 20 == 6:
            entity["observations"] = [self.language.cjk_sentence(rng) for _ in range(5)]
            self.in_cjk.append(entity)
        elif position % 50 == 7:
            habit = self.language.sentence(rng)
            entity["observations"][:2] = [f"always {habit}", f"never {habit}"]
            self.contradictory.append(entity)

    def new_entity(self, rng: random.Random, name_words: int = 3) -> Record:
        """By default its name has three words, so it is none of the graph's, which have two."""
        return {
            "name": self.language.name(rng, name_words),
            "entityType": rng.choice(ENTITY_TYPES),
            "observations": [self.language.sentence(rng) for _ in range(5)],
        }

    def phrase(self, rng: random.Random, pattern: str) -> str:
        """Stored words in a row, each rare or common as the R or C in `pattern` says.

        They are neighbours so that a server that looks for the query as one substring finds it.
        """
        kinds = [self.language.rare if kind == "R" else self.language.common for kind in pattern]
        while True:
            words = rng.choice(rng.choice(self.ordinary)["observations"]).split()
            start = rng.randrange(len(words))
            run = words[start : start + len(kinds)]
            if len(run) == len(kinds) and all(map(frozenset.__contains__, kinds, run)):
                return " ".join(run)

    def _past_of(self, entity: Record, rng: random.Random) -> list[Record]:
        return [
            {
                "content": self.language.sentence(rng),
                "validFrom": f"{year}-01-01",
                "validUntil": f"{year}-12-31",
            }
            for year in PAST_YEARS
            for _ in entity["observations"]
        ]

    def jsonl(self, *, with_past: bool = False) -> Iterator[bytes]:
        rng = random.Random(f"{self.seed} past")
        for entity in self.entities.values():
            past = {"pastObservations": self._past_of(entity, rng)} if with_past else {}
            yield encode({"type": "entity", **entity, **past}) + b"\n"
        for relation in self.relations:
            yield encode({"type": "relation", **relation}) + b"\n"
