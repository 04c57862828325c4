"""Checksums of 512-byte blocks, so that reading a row checks little more than that row.

A block's checksum is its number plus one, plus the sum of its 32-bit words, each times a
constant, modulo 2^64. Any change within one word changes it. Calling zlib for each block would
cost far more than the reading that it guards; these kernels run at the speed of memory.
"""

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Keys, Mask, Rows
from graphtide._core.kernels import inner_kernel, kernel

BLOCK = 512
WORDS = BLOCK // 4
Blocks = NDArray[np.uint32]  # A block in each row.

_FACTORS = np.array([pow(0x9E3779B1, k + 1, 1 << 32) for k in range(WORDS)], np.uint32)


@inner_kernel
def _checksum(blocks: Blocks, block: int, number: int) -> np.uint64:
    total = np.uint64(number + 1)
    for k in range(WORDS):
        total += np.uint64(blocks[block, k]) * np.uint64(_FACTORS[k])
    return total


@kernel
def checksums(blocks: Blocks, first: int) -> Keys:
    """Return the checksums of blocks that are numbered from ``first`` on."""
    found = np.empty(len(blocks), np.uint64)
    for block in range(len(blocks)):
        found[block] = _checksum(blocks, block, first + block)
    return found


@kernel
def check_rows(
    blocks: Blocks, expected: Keys, sound: Mask, offset: int, size: int, count: int, rows: Rows
) -> bool:
    """Check some of the ``count`` rows of ``size`` bytes at ``offset``, and mark sound blocks."""
    for row in rows:
        if 0 <= row < count:
            start = offset + row * size
            for block in range(start // BLOCK, (start + size + BLOCK - 1) // BLOCK):
                if not sound[block]:
                    if _checksum(blocks, block, block) != expected[block]:
                        return False
                    sound[block] = True
    return True
