// The arithmetic of the depthwise kernels.
//
// A filter sees one channel, so there is no sum over channels for tensor cores to do, and a 3x3 filter does
// too little arithmetic to outlast its loads. The aim is the speed of a copy. A thread holds its filter in
// registers and slides down a patch of the image: it loads each row once, some rows ahead of its use, and
// adds it to every output that it lies under.
#pragma once

#include "kernels/conv/depthwise/args.h"
#include "kernels/conv/digits.cuh"
#include "kernels/conv/window.cuh"
#include "kernels/ptx/global.cuh"

// One axis of a patch: its OUTPUTS, and the inputs that they read.
template <int TAPS_, int STRIDE_, int OUTPUTS_> struct Extent {
    static constexpr int TAPS = TAPS_, STRIDE = STRIDE_, OUTPUTS = OUTPUTS_;
    static constexpr int INPUTS = (OUTPUTS - 1) * STRIDE + TAPS;
};

// What one access holds: CHANNELS neighbouring channels, or else up to LOAD or STORE neighbouring columns.
// Padding makes a patch's first input lie SKEW columns past a multiple of LOAD.
template <int CHANNELS_, int LOAD_, int STORE_, int SKEW_> struct Access {
    static constexpr int CHANNELS = CHANNELS_, LOAD = LOAD_, STORE = STORE_, SKEW = SKEW_;

    // The columns in the widest aligned load that starts at `column` and stays before `end`.
    __device__ static constexpr int load_width(int column, int end) {
        int width = LOAD;
        while ((SKEW + column) % width != 0 || column + width > end)
            width /= 2;
        return width;
    }
};

// Element i. The compiler would take two instructions for the upper bf16 of a word, where a mask is enough.
template <typename T, int N> __device__ Arithmetic<T> widened(const Packet<T, N> &packet, int i) {
    if constexpr (is_same<T, bf16> && N > 1) {
        u32 word;
        memcpy(&word, &packet[i - i % 2], sizeof word);
        return __uint_as_float(i % 2 ? word & 0xffff0000 : word << 16);
    } else {
        return convert<Arithmetic<T>>(packet[i]);
    }
}

// A Patch knows where the elements lie. Both of its functions count from its corner:
//
//     template <class Values> Values load(int row, int column)   zeros in the padding
//     void store(int row, int column, Values values)             nothing past the edges
template <typename T, class Down, class Across, class Wide, int AHEAD, class Patch> struct Slider {
    using Sum = Arithmetic<T>;
    static constexpr int CHANNELS = Wide::CHANNELS, TAPS = Down::TAPS * Across::TAPS;

    const Patch patch;
    Sum bias[CHANNELS], weights[TAPS][CHANNELS]; // for the kernel to fill
    // Every loop is unrolled, so only the rows in use take registers.
    Sum inputs[Down::INPUTS][Across::INPUTS][CHANNELS];

    // Starts the first loads.
    __device__ explicit Slider(const Patch &patch) : patch(patch) {
#pragma unroll
        for (int row = 0; row < AHEAD && row < Down::INPUTS; row++)
            load_row(row);
    }

    // For threads of one channel. Neighbours should have the same, so that a tap costs a warp few requests.
    __device__ void read_filter(const ConvArgs &conv, u32 filter) {
        const T *w = static_cast<const T *>(conv.w.data) + i64(filter) * TAPS;
        bias[0] = bias_of<Sum, T>(conv, filter);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            weights[tap][0] = convert<Sum>(w[tap]);
    }

    template <int COLUMN = 0> __device__ void load_row(int row) {
        if constexpr (COLUMN < Across::INPUTS) {
            constexpr int COLUMNS = Wide::load_width(COLUMN, Across::INPUTS);
            const auto loaded = patch.template load<Packet<T, COLUMNS * CHANNELS>>(row, COLUMN);
#pragma unroll
            for (int i = 0; i < COLUMNS * CHANNELS; i++)
                inputs[row][COLUMN + i / CHANNELS][i % CHANNELS] = widened(loaded, i);
            load_row<COLUMN + COLUMNS>(row);
        }
    }

    __device__ void store_row(int row, const Sum (&sums)[Across::OUTPUTS][CHANNELS]) const {
#pragma unroll
        for (int column = 0; column < Across::OUTPUTS; column += Wide::STORE) {
            Packet<T, Wide::STORE * CHANNELS> values;
#pragma unroll
            for (int i = 0; i < Wide::STORE * CHANNELS; i++)
                values[i] = convert<T>(sums[column + i / CHANNELS][i % CHANNELS]);
            patch.store(row, column, values);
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
                    sums[column][c] = fma(inputs[row][column * Across::STRIDE + tap][c],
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
