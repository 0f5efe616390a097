// The oracle: a thread sums one output in f64 (or for integers in i32, which wraps as the result does).
#include "kernels/conv/window.cuh"

template <typename In, typename Out> __global__ void __launch_bounds__(256) reference(const ConvArgs args) {
    using Sum = Either<is_float<In>, f64, i32>;
    const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x, positions = position_count(args);
    const i64 filter = index / positions, group = filter / args.filters;
    if (group >= args.groups) return;

    const i64 x_step = args.x.strides[CONV_CHANNEL], w_step = args.w.strides[CONV_CHANNEL];
    const In *x = static_cast<const In *>(args.x.data) + group * args.channels * x_step;
    const In *w = static_cast<const In *>(args.w.data) + filter * args.w.strides[CONV_OUTER];
    const Window window(args, index % positions);
    Sum sum = 0;
    window.for_each_tap(args, [&](bool inside, i64 x_offset, i64 w_offset) {
#pragma unroll 1
        for (i64 c = 0; c < args.channels; c++)
            sum += convert<Sum>(inside ? x[x_offset + c * x_step] : In{}) *
                   convert<Sum>(w[w_offset + c * w_step]);
    });
    static_cast<Out *>(args.out.data)[window.out_offset + filter * args.out.strides[CONV_CHANNEL]] =
        convert<Out>(sum + bias_of<Sum, Out>(args, filter));
}
