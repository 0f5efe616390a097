// What one output position of a convolution reads and writes, for any strides and 64-bit sizes.
#pragma once

#include "kernels/conv/args.h"
#include "kernels/prelude.cuh"

// Output positions, counted through the whole batch.
__device__ inline i64 position_count(const ConvArgs &args) {
    return args.batch * args.axes[0].out * args.axes[1].out * args.axes[2].out;
}

template <typename Sum, typename Out> __device__ Sum bias_of(const ConvArgs &args, i64 filter) {
    return args.bias ? convert<Sum>(static_cast<const Out *>(args.bias)[filter * args.bias_stride]) : Sum(0);
}

struct Window {
    i64 sample;
    i64 corner[CONV_AXES]; // the input under the first tap; negative in the padding
    i64 out_offset;        // of the first filter's output

    __device__ Window(const ConvArgs &args, i64 position) : out_offset(0) {
#pragma unroll
        for (int a = CONV_AXES - 1; a >= 0; a--) {
            const ConvAxis &axis = args.axes[a];
            const i64 index = position % axis.out;
            position /= axis.out;
            corner[a] = index * axis.stride - axis.padding;
            out_offset += index * args.out.strides[CONV_SPACE + a];
        }
        sample = position;
        out_offset += sample * args.out.strides[CONV_OUTER];
    }

    // Calls visit(inside, x_offset, w_offset) for each tap. The offsets are those of channel 0, and the one
    // in x means nothing unless the tap is inside.
    template <int AXIS = 0, typename Visit>
    __device__ void for_each_tap(const ConvArgs &args, Visit visit, bool inside = true, i64 x_offset = 0,
                                 i64 w_offset = 0) const {
        if constexpr (AXIS == CONV_AXES) {
            visit(inside, x_offset + sample * args.x.strides[CONV_OUTER], w_offset);
        } else {
            const ConvAxis &axis = args.axes[AXIS];
#pragma unroll 1
            for (i64 tap = 0; tap < axis.taps; tap++) {
                const i64 index = corner[AXIS] + tap * axis.dilation;
                for_each_tap<AXIS + 1>(args, visit, inside && index >= 0 && index < axis.in,
                                       x_offset + index * args.x.strides[CONV_SPACE + AXIS],
                                       w_offset + tap * args.w.strides[CONV_SPACE + AXIS]);
            }
        }
    }
};
