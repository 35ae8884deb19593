"""Numbers 64-bit keys in the order in which they first appear. `np.unique` sorts, which takes ten times as long."""

import numpy as np

from passline import Array

from ..compiled import compiled

SPREAD = np.uint64(0x9E3779B97F4A7C15)


@compiled
def number(keys: Array) -> tuple[Array, Array, Array]:
    """Each key's number, the different keys, and the index at which each first appears."""
    numbers, firsts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    known, bits, count, done = np.empty(len(keys), np.int64), 12, 0, 0
    while done < len(keys):
        bits += 2
        table = _table(known[:count], bits)
        while done < len(keys) and count < len(table) // 3:
            slot = _slot(table, bits, known, keys[done])
            if table[slot] < 0:
                table[slot], known[count], firsts[count] = count, keys[done], done
                count += 1
            numbers[done] = table[slot]
            done += 1
    return numbers, known[:count], firsts[:count]


@compiled
def neighbours(known: Array, steps: Array) -> Array:
    """For each step and key, the numbers of the keys one step up and down, or `len(known)` where there is none."""
    bits = int(np.log2(len(known))) + 4  # half of the keys sought are not there, and an empty slot says so at once
    table, found = _table(known, bits), np.full((len(steps), len(known), 2), len(known), np.uint32)
    for axis, step in enumerate(steps):
        for index, key in enumerate(known):
            above = table[_slot(table, bits, known, key + step)]
            if above >= 0:
                found[axis, index, 0], found[axis, above, 1] = above, index
    return found


@compiled
def _table(known: Array, bits: int) -> Array:
    table = np.full(1 << bits, -1, np.int32)
    for index, key in enumerate(known):
        table[_slot(table, bits, known, key)] = index
    return table


@compiled
def _slot(table: Array, bits: int, known: Array, key: int) -> np.uint64:
    """Where the key's number is, or else where it belongs."""
    slot = np.uint64(key) * SPREAD >> np.uint64(64 - bits)
    while table[slot] >= 0 and known[np.uint32(table[slot])] != key:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot
