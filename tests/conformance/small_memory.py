"""The memory tools of the small server. `fault` names the one check that they must fail."""

import json
import os


class Memory:
    def __init__(self, fault, path):
        self.fault = fault.removeprefix("memory/")
        self.path = path
        self.entities, self.relations = {}, []
        if path and os.path.exists(path) and self.fault != "restart":
            with open(path, encoding="utf-8") as file:
                self.entities, self.relations = json.load(file)

    def call(self, tool, arguments):
        result = getattr(self, tool)(**arguments) or {}
        if self.fault != "kill":
            self.save()
        return result

    def save(self):
        if self.path:
            with open(self.path, "w", encoding="utf-8") as file:
                json.dump([self.entities, self.relations], file)

    def create_entities(self, entities):
        for entity in entities:
            if self.fault == "create-entities":
                entity["entityType"] = "unknown"
            if self.fault == "unicode":
                entity["observations"] = [" ".join(text.split()) for text in entity["observations"]]
            if self.fault == "parallel-creates":
                self.entities.clear()
            if self.fault == "create-again" or entity["name"] not in self.entities:
                self.entities[entity["name"]] = entity

    def create_relations(self, relations):
        repeats = self.fault == "create-relations"
        self.relations += [each for each in relations if repeats or each not in self.relations]

    def add_observations(self, observations):
        for each in observations:
            if each["entityName"] in self.entities or self.fault != "no-silent-loss":
                held = self.entities[each["entityName"]]["observations"]
                if self.fault == "parallel-observations":
                    held.clear()
                held += [
                    t for t in each["contents"] if t not in held or self.fault == "add-observations"
                ]
        return {"added": observations}

    def delete_entities(self, entityNames):
        for name in entityNames:
            if self.fault != "undeletable":
                self.entities.pop(name, None)
        if self.fault != "delete-entities":
            self.relations = [
                r for r in self.relations if not {r["from"], r["to"]} & {*entityNames}
            ]

    def delete_observations(self, deletions):
        for each in deletions:
            for name, entity in self.entities.items():
                if name == each["entityName"] or self.fault == "delete-observations":
                    entity["observations"] = [
                        t for t in entity["observations"] if t not in each["observations"]
                    ]

    def delete_relations(self, relations):
        keys = (
            ("from", "to") if self.fault == "delete-relations" else ("from", "to", "relationType")
        )
        doomed = [[each[key] for key in keys] for each in relations]
        self.relations = [r for r in self.relations if [r[key] for key in keys] not in doomed]

    def open_nodes(self, names):
        return {
            "entities": [
                e for n, e in self.entities.items() if n in names or self.fault == "open-nodes"
            ],
            "relations": [r for r in self.relations if r["from"] in names],
        }

    def search_nodes(self, query):
        query = query if self.fault == "search-nodes" else query.lower()
        return self.open_nodes([name for name, e in self.entities.items() if query in str(e)])

    def read_graph(self, cursor=None):
        if cursor:
            return {
                "entities": [],
                "relations": [] if self.fault == "read-graph" else self.relations,
            }
        return {"entities": list(self.entities.values()), "nextCursor": "relations"}

    def merge_entities(self, sourceName, targetName):
        contents = self.entities.pop(sourceName)["observations"]
        self.add_observations([{"entityName": targetName, "contents": contents}])
        for each in self.relations:
            if each["from"] == sourceName and self.fault != "merge-entities":
                each["from"] = targetName

    def update_entities(self, name, entityType):
        if self.fault != "update-entities":
            self.entities[name]["entityType"] = entityType

    def update_observations(self, entityName, oldContent, newContent):
        held = self.entities[entityName]["observations"]
        held.append(newContent)
        if self.fault != "update-observations":
            held.remove(oldContent)

    def detect_conflicts(self, entityName):
        held = self.entities[entityName]["observations"]
        return {"conflicts": [t for t in held if "abled" in t or self.fault == "detect-conflicts"]}


TOOL_NAMES = [name for name in vars(Memory) if "_" in name.strip("_")]
