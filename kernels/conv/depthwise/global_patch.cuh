// A patch that is read and written where it lies. The overlap between neighbours comes from the caches.
#pragma once

#include "kernels/conv/depthwise/slide.cuh"

// Where a patch lies along an axis. Its outputs are `dilation` apart, and patches interleave to fill the
// gaps: so its inputs are evenly spaced too, and dilation changes nothing but addresses.
template <class Along> struct Placement {
    int first_out, first_in, spacing, outs, ins;

    __device__ Placement(const ConvAxis &axis, u32 patch)
        : spacing(axis.dilation), outs(axis.out), ins(axis.in) {
        const u32 run = spacing > 1 ? patch / spacing : patch, phase = patch - run * spacing;
        first_out = phase + run * Along::OUTPUTS * spacing;
        first_in = first_out * Along::STRIDE - int(axis.padding);
    }

    __device__ bool has_input(int i) const { return u32(first_in + i * spacing) < u32(ins); }
    __device__ bool has_output(int i) const { return first_out + i * spacing < outs; }
};

// The STEPs are the elements from one of a patch's columns to the next: as constants they cost neither
// registers nor instructions.
template <typename T, class Down, class Across, int X_STEP, int OUT_STEP> struct GlobalPatch {
    static constexpr int HEIGHT = CONV_SPACE + 1, WIDTH = CONV_SPACE + 2;

    const ConvArgs &args;
    const Placement<Down> down;
    const Placement<Across> across;
    const bool active; // if not, it touches no memory
    const T *x;
    T *out;

    __device__ GlobalPatch(const ConvArgs &args, bool active, u32 sample, u32 filter, u32 patch_down,
                           u32 patch_across)
        : args(args), down(args.axes[1], patch_down), across(args.axes[2], patch_across), active(active) {
        const u32 channel = args.filters > 1 ? filter / u32(args.filters) : filter;
        x = element(args.x, sample, channel, down.first_in, across.first_in);
        out = element(args.out, sample, filter, down.first_out, across.first_out);
    }

    __device__ static T *element(const ConvOperand &t, u32 sample, u32 channel, int row, int column) {
        return static_cast<T *>(t.data) + sample * t.strides[CONV_OUTER] + channel * t.strides[CONV_CHANNEL] +
               i64(row) * int(t.strides[HEIGHT]) + i64(column) * int(t.strides[WIDTH]);
    }

    __device__ int row_step(const ConvOperand &t) const { return down.spacing * int(t.strides[HEIGHT]); }

    // The image's width is a multiple of a load's, so a load is wholly inside it or wholly in the padding.
    template <class Values> __device__ Values load(int row, int column) const {
        const T *from = x + i64(row) * row_step(args.x) + i64(column) * X_STEP;
        return load_or_zero(active && down.has_input(row) && across.has_input(column),
                            reinterpret_cast<const Values *>(from));
    }

    template <class Values> __device__ void store(int row, int column, const Values &values) const {
        T *to = out + i64(row) * row_step(args.out) + i64(column) * OUT_STEP;
        store_if(active && down.has_output(row) && across.has_output(column), reinterpret_cast<Values *>(to),
                 values);
    }
};
