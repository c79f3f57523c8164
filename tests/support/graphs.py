"""Shorthand for tools' arguments, and for putting pages back together."""


def entity(name, *observations, type="person", **meta):
    return {"name": name, "entityType": type, "observations": list(observations), **meta}


def relation(origin, type, target):
    return {"from": origin, "to": target, "relationType": type}


def join_entities(pages):
    """The entities of some pages, with those that were split made whole."""
    joined = {}
    for page in pages:
        for part in page["entities"]:
            whole = joined.setdefault(part["name"], part)
            for key in ("observations", "observationDetails"):
                if whole is not part and key in part:
                    joined[part["name"]] = whole = {**whole, key: whole[key] + part[key]}
    return list(joined.values())


def join(pages, key):
    return [item for page in pages for item in page.get(key, ())]
