"""PyTorch's side of ../pytorch.lua. It reads a request a line, in JSON, and answers each with a time in seconds."""
import contextlib
import json
import statistics
import sys

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
LARGER_THAN_L2 = torch.zeros(64 << 20, device="cuda")


def median_time(call, samples):
    """As gpu.bench does, it evicts L2 by reading, and holds the GPU back until the call has been queued."""
    call()
    times = []
    for _ in range(samples):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        LARGER_THAN_L2.sum()
        torch.cuda._sleep(500_000)
        start.record()
        call()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / 1000)
    return statistics.median(times)


def measure(op, shape, dtype, samples, k=None, causal=False):
    def draw():
        return torch.randn(shape, dtype=DTYPES[dtype], device="cuda")

    x = draw()
    if op == "sort":
        return median_time(lambda: x.sort(stable=True), samples)
    if op == "topk":
        return median_time(lambda: x.topk(k), samples)
    keys, values, times = draw(), draw(), []
    attend = torch.nn.functional.scaled_dot_product_attention
    for backend in (contextlib.nullcontext(), sdpa_kernel(SDPBackend.CUDNN_ATTENTION)):
        with backend:
            times.append(median_time(lambda: attend(x, keys, values, is_causal=causal), samples))
    return min(times)


for line in sys.stdin:
    print(measure(**json.loads(line)), flush=True)
