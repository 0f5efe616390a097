// out[i] = first + i * step. Work is f64, or i64, which wraps.
#include "kernels/map/args.h"
#include "kernels/prelude.cuh"

template <class Out, class Work> __global__ void sequence(SequenceArgs args) {
    i64 i = i64(blockIdx.x) * MAP_THREADS + threadIdx.x;
    if (i >= args.count) return;
    Work x;
    if constexpr (is_float<Work>)
        x = fma(f64(i), from_bits<f64>(args.step), from_bits<f64>(args.first));
    else
        x = args.first + i * args.step;
    static_cast<Out *>(args.out)[i] = convert<Out>(x);
}
