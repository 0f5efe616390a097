// Convolution by its definition, for any dtype, strides and groups. A thread sums FILTERS outputs at one
// position, so each input that it loads feeds that many multiplies. Nothing is shared but through the caches:
// with FILTERS + 1 loads to FILTERS multiplies, loads set the pace.
//
// Neighbouring lanes take neighbouring positions, and so read the same weights. With ACROSS_GROUPS they take
// neighbouring groups instead, which suits channels-last tensors whose groups are narrow.
#include "kernels/conv/window.cuh"

template <typename In, typename Out, int FILTERS, bool ACROSS_GROUPS>
__global__ void __launch_bounds__(256, 2) direct(const ConvArgs args) {
    using Sum = Arithmetic<Out>;
    const i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x, positions = position_count(args);
    const i64 sets_a_group = ceil_div(args.filters, FILTERS), sets = args.groups * sets_a_group;
    if (index >= positions * sets) return;
    const i64 set = ACROSS_GROUPS ? index % sets : index / positions, group = set / sets_a_group;
    const i64 in_group = set % sets_a_group * FILTERS, first = group * args.filters + in_group;
    const int count = int(min(args.filters - in_group, i64(FILTERS)));

    const i64 x_step = args.x.strides[CONV_CHANNEL], w_step = args.w.strides[CONV_CHANNEL];
    const In *x = static_cast<const In *>(args.x.data) + group * args.channels * x_step;
    const In *w[FILTERS]; // past the group's last filter, that one again
#pragma unroll
    for (int f = 0; f < FILTERS; f++)
        w[f] =
            static_cast<const In *>(args.w.data) + (first + min(f, count - 1)) * args.w.strides[CONV_OUTER];

    const Window window(args, ACROSS_GROUPS ? index / sets : index % positions);
    Sum sums[FILTERS] = {};
    window.for_each_tap(args, [&](bool inside, i64 x_offset, i64 w_offset) {
#pragma unroll 2
        for (i64 c = 0; c < args.channels; c++, x_offset += x_step, w_offset += w_step) {
            const Sum input = convert<Sum>(inside ? x[x_offset] : In{});
#pragma unroll
            for (int f = 0; f < FILTERS; f++)
                sums[f] += input * convert<Sum>(w[f][w_offset]);
        }
    });

    Out *out = static_cast<Out *>(args.out.data) + window.out_offset;
#pragma unroll
    for (int f = 0; f < FILTERS; f++)
        if (f < count)
            out[(first + f) * args.out.strides[CONV_CHANNEL]] =
                convert<Out>(sums[f] + bias_of<Sum, Out>(args, first + f));
}
