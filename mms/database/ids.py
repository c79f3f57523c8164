"""An observation's id holds its entity in the high bits and its position in the low ones."""

POSITION_BITS = 24
LAST_POSITION = (1 << POSITION_BITS) - 1


def observation_range(entity_id: int) -> tuple[int, int]:
    """The lowest and highest id that the entity's observations can have."""
    first = entity_id << POSITION_BITS
    return first, first | LAST_POSITION
