"""Softmax along each row, in Triton. This file is also an entry: gpulua judge softmax softmax.py"""
import torch
import triton
import triton.language as tl


@triton.jit
def softmax_row(x, y, cols, BLOCK: tl.constexpr):
    """One program a row. It reads the row three times, and the later two come from the cache."""
    start = tl.program_id(0).to(tl.int64) * cols
    lanes = tl.arange(0, BLOCK)
    tops = tl.full([BLOCK], float("-inf"), tl.float32)
    for first in range(0, cols, BLOCK):
        values = tl.load(x + start + first + lanes, mask=first + lanes < cols, other=float("-inf"))
        tops = tl.maximum(tops, values.to(tl.float32))
    top = tl.max(tops, axis=0)
    totals = tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        values = tl.load(x + start + first + lanes, mask=first + lanes < cols, other=float("-inf"))
        totals += tl.exp(values.to(tl.float32) - top)
    total = tl.sum(totals, axis=0)
    for first in range(0, cols, BLOCK):
        values = tl.load(x + start + first + lanes, mask=first + lanes < cols, other=float("-inf"))
        weights = tl.exp(values.to(tl.float32) - top)
        tl.store(y + start + first + lanes, weights / total, mask=first + lanes < cols)


def solve(x, y, rows, cols):
    softmax_row[(rows,)](x, y, cols, BLOCK=4096, num_warps=8)


def by_pytorch(x, y, rows, cols):
    torch.softmax(x, 1, out=y)
