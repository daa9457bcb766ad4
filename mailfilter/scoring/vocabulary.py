"""A set of feature ids that finds the position of any id in constant time."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from mailfilter.api.features import Ids

UNCHECKED: Final = "wrap"
"""The quickest mode of `take`, for positions that are known to be in range."""
_SPREAD = np.array(0x9E3779B1, np.uint32)


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """A perfect hash: ids fall into small buckets, and each bucket has a multiplier that sends its ids to
    slots that no other id has. A binary search takes five times as long."""

    ids: Ids
    """Distinct, rising and never empty."""
    multipliers: Ids
    slots: NDArray[np.int32]
    shifts: Ids

    @classmethod
    def of(cls, ids: Ids) -> Self:
        bucket_bits, slot_bits = max(len(ids).bit_length() - 1, 1), len(ids).bit_length() + 1
        shifts = np.array([32 - bucket_bits, 32 - slot_bits], np.uint32)
        multipliers = np.ones(1 << bucket_bits, np.uint32)
        slots = np.full(1 << slot_bits, -1, np.int32)
        buckets = (ids * _SPREAD) >> shifts[0]
        chance = np.random.default_rng(0)
        waiting = np.arange(len(ids), dtype=np.int32)
        while len(waiting):
            bucket = buckets[waiting]
            multipliers[bucket] = chance.integers(1 << 32, size=len(waiting), dtype=np.uint32) | 1
            # Without the XOR, no multiplier would move id 0 off a slot that is taken.
            slot = ((ids[waiting] ^ multipliers[bucket]) * multipliers[bucket]) >> shifts[1]
            free = slots[slot] < 0
            slots[slot[free]] = waiting[free]
            placed = slots[slot] == waiting
            clashed = np.zeros(len(multipliers), bool)
            clashed[bucket[~placed]] = True
            again = clashed[bucket]
            slots[slot[again & placed]] = -1
            waiting = waiting[again]
        return cls(ids, multipliers, np.maximum(slots, 0), shifts)

    def positions(self, ids: Ids) -> NDArray[np.intp]:
        """Where each id is in `self.ids`. An unknown id gets some other id's position."""
        slot = ids * _SPREAD
        slot >>= self.shifts[0, ...]  # an array of no dimensions is quicker to shift by than a scalar
        slot = self.multipliers.take(slot, mode=UNCHECKED)
        slot *= slot ^ ids
        slot >>= self.shifts[1, ...]
        return self.slots.take(slot, mode=UNCHECKED).astype(np.intp)
