/* What the host passes to the tensor-core convolution and to the kernels that prepare its operands.
 *
 * A stage of the pipeline is one tap and one line of channels. The TMA wants those channels contiguous and
 * aligned, so other operands are packed into rows first: one for each position of x, or each tap of w.
 * A few channels would leave most of a line empty. Then a row is folded: it holds the channels of all the
 * taps along the width, for one output, and the convolution that remains has a single tap along the width. */
#pragma once

#include "kernels/conv/implicit/args.h"
#include "kernels/gemm/wgmma/args.h"

/* A thread packs a run of elements at a time, and four neighbouring lanes a piece. */
enum { CONV_PACK_RUN = 8, CONV_PACK_PIECE = 4 * CONV_PACK_RUN };

/* Packs samples of x, or filters of w. Offsets within one of them fit 32 bits. */
typedef struct {
    const void *from;
    void *to; /* [samples][depth][height][width][pitch] */
    int64_t sample_stride;
    uint32_t strides[CONV_AXES], channel_stride; /* of `from` */
    Divisor rows, height, width;                 /* of a packed sample */
    Divisor channels;
    uint32_t length, pitch; /* of a row: its elements, and those with the zeros that follow them */
    /* Tap t of row i along the width is at i * step + t * dilation - padding, or 0 outside [0, extent). */
    uint32_t step, dilation, padding, extent;
    bool packets;            /* each run is contiguous and aligned */
    uint32_t shares, blocks; /* blocks for a sample, and in all; 0 if this operand needs no packing */
    Magnitudes *of_shares, *of_samples; /* for precision "split" */
} ConvPackJob;

typedef struct {
    ConvPackJob x, w;
} ConvPackArgs;

/* How results leave: as a matrix whose rows are positions, by the TMA or by hand, or one by one. */
typedef enum { CONV_OUT_BY_TMA, CONV_OUT_BY_ROWS, CONV_OUT_SCATTERED } ConvOutput;

typedef struct {
    TensorMap x, w, out;   /* x in im2col mode; out only for CONV_OUT_BY_TMA */
    ImplicitArgs implicit; /* with the operands as they were given, and k through the channels first */
    GemmArgs matrix;       /* out as a gemm's, unless it is scattered; k is whole lines for each tap */
    bool streams_out;      /* it is too large to stay in L2, and should not push x out */
    int32_t axes;          /* of the map of x: 2 or 3 */
    /* The convolution that the TMA sees, by axis. */
    Divisor taps[CONV_AXES];
    int32_t strides[CONV_AXES], dilations[CONV_AXES], paddings[CONV_AXES];
    Divisor lines;   /* for each tap */
    uint32_t length; /* of a group's part of a row */
    const Magnitudes *samples, *filters;
} WgmmaConvArgs;
