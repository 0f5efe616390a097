// What the depthwise kernels share.
//
// A filter sees one channel, so there is no sum over channels for tensor cores to do, and a 3x3 filter does
// too little arithmetic to outlast its loads. The aim is the speed of a copy. A thread holds its filter in
// registers and slides down a patch of the image: it loads each row once, some rows ahead of its use, and
// adds it to every output that it lies under. The overlap between neighbouring patches comes from the caches.
#pragma once

#include "kernels/conv/window.cuh"
#include "kernels/ptx/global.cuh"

// One axis of a patch: its OUTPUTS, and the inputs that they read.
template <int TAPS_, int STRIDE_, int OUTPUTS_> struct Extent {
    static constexpr int TAPS = TAPS_, STRIDE = STRIDE_, OUTPUTS = OUTPUTS_;
    static constexpr int INPUTS = (OUTPUTS - 1) * STRIDE + TAPS;
};

// What one access holds: CHANNELS neighbouring channels, or else up to LOAD or STORE neighbouring columns.
// Padding makes a patch's first input lie SKEW columns past a multiple of LOAD. The STEPs are the elements
// from one of a patch's columns to the next: as constants they cost neither registers nor instructions.
template <int CHANNELS_, int LOAD_, int STORE_, int SKEW_, int X_STEP_, int OUT_STEP_> struct Access {
    static constexpr int CHANNELS = CHANNELS_, LOAD = LOAD_, STORE = STORE_, SKEW = SKEW_;
    static constexpr int X_STEP = X_STEP_, OUT_STEP = OUT_STEP_;

    // The columns in the widest aligned load that starts at `column` and stays before `end`.
    __device__ static constexpr int load_width(int column, int end) {
        int width = LOAD;
        while ((SKEW + column) % width != 0 || column + width > end)
            width /= 2;
        return width;
    }
};

// Takes the fastest digit off a number of mixed radix.
__device__ inline u32 take_digit(u32 &number, u32 radix) {
    const u32 digit = number % radix;
    number /= radix;
    return digit;
}

// Where a patch lies along an axis. Its outputs are `dilation` apart, and patches interleave to fill the
// gaps: so its inputs are evenly spaced too, and dilation changes nothing but addresses.
template <class Along> struct Placement {
    int first_out, first_in, spacing, outs, ins;

    __device__ Placement(const ConvAxis &axis, u32 patch)
        : spacing(axis.dilation), outs(axis.out), ins(axis.in) {
        const int phase = spacing > 1 ? take_digit(patch, spacing) : 0;
        first_out = phase + patch * Along::OUTPUTS * spacing;
        first_in = first_out * Along::STRIDE - int(axis.padding);
    }

    __device__ bool has_input(int i) const { return u32(first_in + i * spacing) < u32(ins); }
    __device__ bool has_output(int i) const { return first_out + i * spacing < outs; }
};

template <typename T, class Down, class Across, class Wide, int AHEAD> struct Slider {
    using Sum = Arithmetic<T>;
    static constexpr int CHANNELS = Wide::CHANNELS, TAPS = Down::TAPS * Across::TAPS;
    static constexpr int HEIGHT = CONV_SPACE + 1, WIDTH = CONV_SPACE + 2;

    const ConvArgs &args;
    const Placement<Down> down;
    const Placement<Across> across;
    const bool active;
    const T *x;
    T *out;
    Sum bias[CHANNELS];
    Sum weights[TAPS][CHANNELS]; // for the kernel to fill
    // Every loop is unrolled, so only the rows in use take registers.
    T inputs[Down::INPUTS][Across::INPUTS][CHANNELS];

    // Starts the first loads. A thread that is not `active` touches no memory.
    __device__ Slider(const ConvArgs &args, bool active, u32 sample, u32 filter, u32 patch_down,
                      u32 patch_across)
        : args(args), down(args.axes[1], patch_down), across(args.axes[2], patch_across), active(active) {
        const u32 channel = args.filters > 1 ? filter / u32(args.filters) : filter;
        x = element<const T>(args.x, sample, channel, down.first_in, across.first_in);
        out = element<T>(args.out, sample, filter, down.first_out, across.first_out);
#pragma unroll
        for (int row = 0; row < AHEAD && row < Down::INPUTS; row++)
            load_row(row);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            bias[c] = active ? bias_of<Sum, T>(args, filter + c) : 0;
    }

    template <typename Element>
    __device__ static Element *element(const ConvOperand &t, u32 sample, u32 channel, int row, int column) {
        return static_cast<Element *>(t.data) + sample * t.strides[CONV_OUTER] +
               channel * t.strides[CONV_CHANNEL] + i64(row) * int(t.strides[HEIGHT]) +
               i64(column) * int(t.strides[WIDTH]);
    }

    __device__ int row_step(const ConvOperand &t) const {
        return down.spacing * int(t.strides[HEIGHT]);
    }

    // The image's width is a multiple of LOAD, so a load is wholly inside it or wholly in the padding.
    template <int COLUMN = 0> __device__ void load_row(int row) {
        if constexpr (COLUMN < Across::INPUTS) {
            constexpr int COLUMNS = Wide::load_width(COLUMN, Across::INPUTS);
            using Load = Packet<T, COLUMNS * CHANNELS>;
            const T *from = x + i64(row) * row_step(args.x) + i64(COLUMN) * Wide::X_STEP;
            const Load loaded = load_or_zero(active && down.has_input(row) && across.has_input(COLUMN),
                                             reinterpret_cast<const Load *>(from));
#pragma unroll
            for (int i = 0; i < COLUMNS * CHANNELS; i++)
                inputs[row][COLUMN + i / CHANNELS][i % CHANNELS] = loaded[i];
            load_row<COLUMN + COLUMNS>(row);
        }
    }

    __device__ void store_row(int row, const Sum (&sums)[Across::OUTPUTS][CHANNELS]) const {
        using Store = Packet<T, Wide::STORE * CHANNELS>;
        T *to = out + i64(row) * row_step(args.out);
#pragma unroll
        for (int column = 0; column < Across::OUTPUTS; column += Wide::STORE) {
            Store values;
#pragma unroll
            for (int i = 0; i < Wide::STORE * CHANNELS; i++)
                values[i] = convert<T>(sums[column + i / CHANNELS][i % CHANNELS]);
            store_if(active && down.has_output(row) && across.has_output(column),
                     reinterpret_cast<Store *>(to + i64(column) * Wide::OUT_STEP), values);
        }
    }

    // Adds a row of inputs, under a row of the filter, to a row of outputs. The first tap starts the sum.
    __device__ void add_row(int row, int tap_row, Sum (&sums)[Across::OUTPUTS][CHANNELS]) const {
#pragma unroll
        for (int tap = 0; tap < Across::TAPS; tap++)
#pragma unroll
            for (int column = 0; column < Across::OUTPUTS; column++)
#pragma unroll
                for (int c = 0; c < CHANNELS; c++)
                    sums[column][c] = fma(convert<Sum>(inputs[row][column * Across::STRIDE + tap][c]),
                                          weights[tap_row * Across::TAPS + tap][c],
                                          tap_row + tap == 0 ? bias[c] : sums[column][c]);
    }

    __device__ void slide() {
        Sum sums[Down::OUTPUTS][Across::OUTPUTS][CHANNELS];
#pragma unroll
        for (int row = 0; row < Down::INPUTS; row++) {
            if (row + AHEAD < Down::INPUTS) load_row(row + AHEAD);
#pragma unroll
            for (int out_row = 0; out_row < Down::OUTPUTS; out_row++) {
                const int tap_row = row - out_row * Down::STRIDE;
                if (tap_row >= 0 && tap_row < Down::TAPS) add_row(row, tap_row, sums[out_row]);
                if (tap_row == Down::TAPS - 1) store_row(out_row, sums[out_row]);
            }
        }
    }
};
