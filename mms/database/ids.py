"""An observation's id holds its entity in the high bits and its position in the low ones.

An observation or a relation that had already ended when it was written also has the bit PAST. That
puts it above all the others, in its table and in every index, so that reading the present never
has to walk over the past, however much of it there is.
"""

POSITION_BITS = 24
LAST_POSITION = (1 << POSITION_BITS) - 1
PAST = 1 << 59


def entity_of(observation_id: int) -> int:
    return (observation_id & ~PAST) >> POSITION_BITS


def observation_range(entity_id: int, *, past: bool = False) -> tuple[int, int]:
    """The lowest and highest id that the entity's observations can have, without PAST or with."""
    first = entity_id << POSITION_BITS | (PAST if past else 0)
    return first, first | LAST_POSITION
