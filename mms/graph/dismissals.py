"""Pairs that look like a conflict, of which someone has said that both sides are right.
A fact that looks outdated, but is said to be still true, is paired with itself.

A dismissal holds only two ids, so it keeps no trace of a text that is later forgotten. The editor
removes it when either side is reworded, renamed, ended or deleted, and as that is an edit like any
other, undoing the change brings the dismissal back.
"""

from typing import Literal, NamedTuple

from mms.database import Connection
from mms.database.ids import entity_of

Subject = Literal["observation", "entity"]


class Dismissal(NamedTuple):
    subject: Subject
    first_id: int  # the lower
    second_id: int

    @classmethod
    def of(cls, subject: Subject, one_id: int, other_id: int) -> "Dismissal":
        return cls(subject, min(one_id, other_id), max(one_id, other_id))

    @property
    def entity_ids(self) -> tuple[int, int | None]:
        """The entity that holds both facts, or the two entities."""
        if self.subject == "entity":
            return self.first_id, self.second_id
        return entity_of(self.first_id), None


def holds(db: Connection, subject: Subject, one_id: int, other_id: int) -> bool:
    query = "SELECT 1 FROM dismissal WHERE (subject, first_id, second_id) = (?, ?, ?)"
    return db.execute(query, Dismissal.of(subject, one_id, other_id)).fetchone() is not None


def involving(db: Connection, subject: Subject, id: int) -> list[Dismissal]:
    query = """
        SELECT * FROM dismissal WHERE subject = ?1 AND first_id = ?2 UNION ALL
        SELECT * FROM dismissal WHERE subject = ?1 AND second_id = ?2"""
    return list(map(Dismissal._make, db.execute(query, (subject, id))))


def sides(db: Connection, dismissal: Dismissal) -> list[str]:
    """The two texts or names, less any that is gone."""
    column = "name" if dismissal.subject == "entity" else "content"
    query = f"SELECT {column} FROM {dismissal.subject} WHERE id = ?"
    ids = dismissal.first_id, dismissal.second_id
    return [text for id in ids for (text,) in db.execute(query, (id,))]


def everything(db: Connection) -> list[Dismissal]:
    return list(map(Dismissal._make, db.execute("SELECT * FROM dismissal ORDER BY 1, 2, 3")))
