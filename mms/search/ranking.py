"""The second stage of a search: scoring the rows, and from them the entities.

Every row gets a rough score from the terms that it and its entity hold. The best are then read,
and scored again with their neighbours, their wording and how lately their entity was used.
"""

from collections.abc import Collection
from math import log
from sqlite3 import Connection
from typing import NamedTuple

from mms.database.ids import POSITION_BITS
from mms.search.decay import Recency
from mms.search.evidence import Evidence
from mms.search.query import Query
from mms.search.rows import NAME_ROWS, TYPE_ROWS
from mms.search.words import fold

# A term counts in full in the observation, and for less the further from it that it is.
OWN, NEXT, NEAR, ENTITY = 0.5, 0.2, 0.15, 0.15
NAME = 0.6  # more for a term in a name
WHOLE_NAME = 1.4  # and more again if the query holds all of that name
LENGTH = 0.03
PHRASE = 0.15
SHORTLIST = 30
SPREAD = 10
STEPS = (-1, 1)
_RECENT = 1e-6


class Ranked(NamedTuple):
    entity_id: int
    score: float
    name: str
    type: str
    observation_count: int
    relation_count: int
    observations: list[tuple[float, str]]  # the best that match, with their scores, best first
    is_matched_by_label: bool  # whether the name and type are all that match


class Ranker:
    def __init__(self, db: Connection, query: Query, evidence: Evidence, recency: Recency) -> None:
        self._db = db
        self._query = query
        self._evidence = evidence
        self._recency = recency
        self._tally()

    def _tally(self) -> None:
        evidence = self._evidence
        anywhere: dict[int, int] = {}
        self._labels: dict[int, int] = {}
        self._names: dict[int, int] = {}
        known = anywhere.get
        for row, mask in evidence.masks.items():
            if row < TYPE_ROWS:
                id = row >> POSITION_BITS
            else:
                id = row % TYPE_ROWS
                self._labels[id] = self._labels.get(id, 0) | mask
                if row >= NAME_ROWS:
                    self._names[id] = mask
            anywhere[id] = known(id, 0) | mask
        admitting = evidence.admitting
        if admitting != (1 << len(self._query.terms)) - 1:
            anywhere = {id: mask for id, mask in anywhere.items() if mask & admitting}
        self._precedence: dict[int, int] = {}
        self._whole_names = set()
        text = self._query.text.strip()
        for id, name, key in evidence.named:
            self._whole_names.add(id)
            if key == self._query.name_keys[0]:
                precedence = 3 if name == text else 2 if name.lower() == text.lower() else 1
                self._precedence[id] = max(precedence, self._precedence.get(id, 0))
                anywhere.setdefault(id, 0)
                evidence.masks.setdefault(NAME_ROWS + id, 0)
        self.matches = anywhere  # by entity: the terms that it holds anywhere

    def best(
        self, among: Collection[int], count: int, recent: Collection[int] = ()
    ) -> list[Ranked]:
        """The best `count` of these matching entities, best first."""
        rows = self._shortlist(among, count, recent)
        self._evidence.complete(row for row in rows if row < TYPE_ROWS)
        ranked = self._score(rows)
        precedence = self._precedence.get
        ranked.sort(key=lambda e: (precedence(e.entity_id, 0), e.score, e.entity_id), reverse=True)
        return ranked[:count]

    def unscored(self, ids: list[int]) -> list[Ranked]:
        """These entities, in this order, for a search that has filters and no words."""
        return self._score([NAME_ROWS + id for id in ids])

    def _name_bonus(self, id: int) -> float:
        weight = NAME + WHOLE_NAME if id in self._whole_names else NAME
        return weight * self._evidence.worth[self._names.get(id, 0)]

    def _shortlist(self, among: Collection[int], count: int, recent: Collection[int]) -> list[int]:
        worth, matches, labels = self._evidence.worth, self.matches, self._labels
        bonus = {id: (1 - OWN) * worth[matches[id]] * 0.6 for id in among}
        for id in self._names.keys() & bonus.keys():
            bonus[id] += self._name_bonus(id)
        for id in bonus.keys() & recent:
            bonus[id] += _RECENT
        for id in self._precedence.keys() & bonus.keys():
            bonus[id] += 1e6 * self._precedence[id]
        label = labels.get
        scored = [
            (0.7 * worth[mask | label(id, 0)] + bonus[id], id, row)
            for row, mask in self._evidence.masks.items()
            if (id := row >> POSITION_BITS if row < TYPE_ROWS else row % TYPE_ROWS) in bonus
        ]
        scored.sort(reverse=True)
        rows = [row for _, _, row in scored[:SHORTLIST]]
        masks = self._evidence.masks
        rows = list(
            {
                *rows,
                *(
                    row + step
                    for _, id, row in scored[:SPREAD]
                    if row < TYPE_ROWS
                    for step in STEPS
                    if row + step in masks or id in self._names
                ),
            }
        )
        entities = {id for _, id, _ in scored[:SHORTLIST]}
        for _, id, row in scored[SHORTLIST:]:
            if len(entities) >= count and id not in entities:
                break
            if id not in entities:
                entities.add(id)
                rows.append(row)
        return rows

    def _score(self, rows: list[int]) -> list[Ranked]:
        worth, held = self._evidence.worth, self._evidence.masks.get
        by_entity: dict[int, list[tuple[float, str]]] = {
            row % TYPE_ROWS: [] for row in rows if row >= TYPE_ROWS
        }
        phrase = fold(self._query.text).strip(" ?.!")
        telling = set()
        for row, content in self._db.execute(
            "SELECT value, content FROM json_each(?) CROSS JOIN observation ON observation.id = value",
            (str(rows),),
        ).fetchall():
            id = row >> POSITION_BITS
            if id not in self.matches:
                continue
            label = self._labels.get(id, 0)
            own = held(row, 0) | label
            if own != label:
                telling.add(id)
            beside = own | held(row - 1, 0) | held(row + 1, 0)
            near = beside | held(row - 2, 0) | held(row + 2, 0)
            score = OWN * worth[own] + NEXT * worth[beside] + NEAR * worth[near]
            score += ENTITY * worth[near | self.matches[id]]
            score *= 1 - LENGTH * log(len(content) + 20) + LENGTH * 3
            if phrase in fold(content):
                score *= 1 + PHRASE
            by_entity.setdefault(id, []).append((score, content))
        ranked = []
        for id, name, type, observations, relations, used_at, uses in self._db.execute(
            """SELECT entity.id, name, entity.type, observation_count, relation_count, used_at, use_count
               FROM json_each(?) CROSS JOIN entity ON entity.id = value""",
            (str(list(by_entity)),),
        ).fetchall():
            found = by_entity[id]
            bonus = self._name_bonus(id) if id in self._names else 0.0
            lift = self._recency.lift(id, used_at, uses)
            found = sorted([((score + bonus) * lift, text) for score, text in found], reverse=True)
            alone = (1 - ENTITY) * worth[self._labels.get(id, 0)] + ENTITY * worth[
                self.matches.get(id, 0)
            ]
            score = max((alone + bonus) * lift, found[0][0] if found else 0.0)
            ranked.append(
                Ranked(id, score, name, type, observations, relations, found, id not in telling)
            )
        return ranked
