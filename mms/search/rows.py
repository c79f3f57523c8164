"""The ids of the index's rows.

An observation's row has the observation's id. Types lie above all observations and names above
all types, so reading a word's rows downwards meets the names first and the oldest facts last.
"""

from mms.database.ids import POSITION_BITS

TYPE_ROWS = 1 << 60
NAME_ROWS = 2 << 60


def entity_of(row: int) -> int:
    return row >> POSITION_BITS if row < TYPE_ROWS else row % TYPE_ROWS
