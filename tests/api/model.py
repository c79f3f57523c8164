"""A plain model of the graph, and random calls to put to it and to mms."""

import copy

from tests.support.graphs import entity, relation

NAMES = ["Ash", "ash", "Elm", "Oak", "Fir", "Yew", "東京"]
TYPES = ["person", "tree", "unknown"]
FACTS = ["Likes tea", "Plays oboe", "Lives in Oslo", "Grows fast", "部署方案", "Uses C++"]


class Refused(Exception):
    pass


def random_call(rng):
    def name():
        return rng.choice(NAMES)

    def some(make, most=3):
        return [make() for _ in range(rng.randint(1, most))]

    def facts():
        return some(lambda: rng.choice(FACTS))

    def meta():
        return rng.choice([{}, {}, {"source": name()}, {"confidence": rng.random(), "tags": ["t"]}])

    def link():
        return relation(name(), rng.choice(["knows", "likes"]), name())

    def creation():
        return entity(name(), *facts(), type=rng.choice(TYPES), **meta())

    updates = {"entityType": rng.choice(TYPES), "newName": name(), "aliases": some(name)[1:]}
    return rng.choice(
        [
            *[("create_entities", {"entities": some(creation, 2)})] * 3,
            *[("create_relations", {"relations": some(link, 2)})] * 3,
            ("add_observations", {"observations": [{"entityName": name(), "contents": facts()}]}),
            ("delete_entities", {"entityNames": [name()]}),
            (
                "delete_observations",
                {"deletions": [{"entityName": name(), "observations": facts()}]},
            ),
            ("delete_relations", {"relations": some(link, 6)}),
            ("merge_entities", {"sourceName": name(), "targetName": name()}),
            ("update_entities", {"name": name(), **dict(rng.sample(list(updates.items()), 2))}),
            (
                "update_observations",
                {
                    "entityName": name(),
                    "oldContent": facts()[0],
                    "newContent": facts()[0],
                    "correction": True,  # tests/api/test_time_properties.py has the other kind
                    **meta(),
                },
            ),
        ]
    )


class Model:
    def __init__(self):
        self.entities = []
        self.relations = []  # [entity, type, entity], so that they follow a rename

    def call(self, tool, arguments):
        """Returns whether it was accepted. A refused call changes nothing."""
        trial = copy.deepcopy(self)
        try:
            getattr(trial, tool)(**arguments)
        except Refused:
            return False
        self.__dict__ = trial.__dict__
        return True

    def graph(self):
        return {
            "entities": [
                {k: v for k, v in it.items() if k != "aliases" or v} for it in self.entities
            ],
            "relations": [relation(a["name"], type, b["name"]) for a, type, b in self.relations],
        }

    def _exact(self, name):
        return next((it for it in self.entities if it["name"] == name), None)

    def _holder(self, name):
        return next((it for it in self.entities if name in (it["name"], *it["aliases"])), None)

    def _find(self, name):
        fitting = [
            it
            for it in self.entities
            if name.lower() in [spelling.lower() for spelling in (it["name"], *it["aliases"])]
        ]
        return _needed(self._holder(name) or (len(fitting) == 1 and fitting[0]))

    def create_entities(self, entities):
        for item in entities:
            name, type = item["name"], item["entityType"]
            held = self._holder(name)
            if not held:
                self.entities.append(held := entity(name, type=type, aliases=[]))
            if held["entityType"] == "unknown":
                held["entityType"] = type
            _needed(held["name"] == name or type in (held["entityType"], "unknown"))
            _extend(held["observations"], item["observations"])

    def create_relations(self, relations):
        links = [[self._find(r["from"]), r["relationType"], self._find(r["to"])] for r in relations]
        _extend(self.relations, links)

    def add_observations(self, observations):
        for item in observations:
            _extend(self._find(item["entityName"])["observations"], item["contents"])

    def delete_entities(self, entityNames):
        self.entities = [it for it in self.entities if it["name"] not in entityNames]
        self.relations = [
            r for r in self.relations if r[0] in self.entities and r[2] in self.entities
        ]

    def delete_observations(self, deletions):
        for item in deletions:
            if held := self._exact(item["entityName"]):
                held["observations"] = [
                    x for x in held["observations"] if x not in item["observations"]
                ]

    def delete_relations(self, relations):
        self.relations = [
            r for r in self.relations if relation(r[0]["name"], r[1], r[2]["name"]) not in relations
        ]

    def merge_entities(self, sourceName, targetName):
        source, target = _needed(self._exact(sourceName)), _needed(self._exact(targetName))
        _needed(source is not target)
        _extend(target["observations"], source["observations"])
        target["aliases"] += [sourceName, *source["aliases"]]
        if target["entityType"] == "unknown":
            target["entityType"] = source["entityType"]
        for link in self.relations:
            moved = [target if part is source else part for part in link]
            if target not in link and moved not in self.relations:
                link[:] = moved
        self.delete_entities([sourceName])

    def update_entities(self, name, entityType=None, newName=None, aliases=None):
        held = _needed(self._exact(name))
        for taken in filter(None, [newName, *(aliases or ())]):
            _needed(self._holder(taken) in (None, held))
        held["entityType"] = entityType or held["entityType"]
        if aliases is not None:
            held["aliases"] = [alias for alias in held["aliases"] if alias in aliases]
            _extend(held["aliases"], [alias for alias in aliases if alias != name])
        if newName not in (None, name):
            held["aliases"] = [alias for alias in held["aliases"] if alias != newName] + [name]
            held["name"] = newName

    def update_observations(self, entityName, oldContent, newContent, **meta):
        facts = _needed(self._exact(entityName))["observations"]
        _needed(oldContent in facts)
        if newContent != oldContent and newContent in facts:
            facts.remove(newContent)
        facts[facts.index(oldContent)] = newContent


def _needed(value):
    if not value:
        raise Refused
    return value


def _extend(held, more):
    held.extend(item for item in more if item not in held)
