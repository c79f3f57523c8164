"""The signs of every vector's components: an eighth of its size, and enough to shortlist by."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mms.search.semantic.model import Vector

# The query's smallest components say little, and leaving them out sharpens the estimate.
_TELLING_SHARE = 0.55
# With that share, the signs of two vectors of cosine c agree in about 1/2 + this * c of places.
_AGREEMENT_PER_COSINE = 0.48
_ESTIMATE_ERROR = 0.14  # twice the standard deviation, with 384 dimensions
_ALL_AT_ONCE = 200  # so few are quick to check, and the count of matches is then exact


class Sketches(NamedTuple):
    """Never changed in place, so searches need no lock. It may list vectors that are gone."""

    ids: NDArray[np.int64]
    signs: NDArray[np.uint64]  # a column for each vector, so that each row is one quick pass
    total: NDArray[np.int64]  # the vectors' sum, which points to what they have in common

    @classmethod
    def empty(cls, dimensions: int) -> "Sketches":
        signs = _packed(np.empty((0, dimensions), np.bool_)).T
        return cls(np.empty(0, np.int64), signs, np.zeros(dimensions, np.int64))

    def extended(self, batches: Iterable[Sequence[tuple[int, bytes]]]) -> "Sketches":
        ids, signs, total = [self.ids], [self.signs], self.total
        for batch in filter(None, batches):
            ids.append(np.array([id for id, _ in batch], np.int64))
            rows = matrix([vector for _, vector in batch])
            signs.append(_packed(rows > 0).T)
            total = total + rows.sum(axis=0, dtype=np.int64)
        if len(ids) == 1:
            return self
        joined = np.ascontiguousarray(np.concatenate(signs, axis=1))
        return Sketches(np.concatenate(ids), joined, total)

    def candidates(self, query: Vector, least: float, count: int) -> Iterator[NDArray[np.int64]]:
        """The ids that may have a cosine of `least`: the best `count`, then ever more at a time."""
        sizes = np.abs(query)
        is_telling = sizes >= np.sort(sizes)[-int(_TELLING_SHARE * len(query))]
        wanted, telling = _packed(np.array([query > 0, is_telling]))
        distances = np.zeros(len(self.ids), np.uint16)
        differing = np.empty(len(self.ids), np.uint64)
        for row, bits, mask in zip(self.signs, wanted, telling, strict=True):
            np.bitwise_xor(row, bits, out=differing)
            differing &= mask
            distances += np.bitwise_count(differing)
        share = 0.5 - _AGREEMENT_PER_COSINE * (least - _ESTIMATE_ERROR)
        (left,) = np.nonzero(distances <= int(share * np.count_nonzero(is_telling)))
        # A stable sort of small integers is a radix sort, and gives every page the same order.
        left = left[np.argsort(distances[left], kind="stable")]
        if len(left) <= _ALL_AT_ONCE:
            count = _ALL_AT_ONCE
        while len(left):
            yield self.ids[left[:count]]
            left, count = left[count:], 2 * count


def matrix(vectors: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(len(vectors), -1)


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    count, length = bits.shape
    packed = np.zeros((count, -(-length // 64) * 8), np.uint8)
    packed[:, : -(-length // 8)] = np.packbits(bits, axis=1)
    return packed.view(np.uint64)
