#pragma once

#include "kernels/portable.h"

enum {
    ROWS_PACKET_BYTES = 16,
    ROWS_MAX_THREADS = 512,
    ROWS_THREADS_PER_SM = 1024, /* the kernels keep to the 64 registers that this leaves a thread */
};

/* Element j of row o * inner + i is data[o * outer_stride + i * inner_stride + j * stride]. */
typedef struct {
    void *data;
    int64_t outer_stride, inner_stride, stride;
} RowsOperand;

typedef struct {
    RowsOperand x, out;
    const void *w, *b; /* aligned to a packet, or NULL; a copy for each of `shifts`, `pitch` packets apart */
    uint64_t *board;   /* zeros, if rows have several parts: see board.cuh */
    int64_t rows, inner, length, pitch;
    double eps;
    int32_t tiles, parts; /* tile t has part t % parts of its rows */
    int32_t notes;        /* on the board, for each row */
    int32_t packets;      /* that each thread holds */
    int32_t alignment;    /* of the first part in memory, in elements: a power of two */
    uint32_t shifts;      /* bit s is set if some row has a packet that starts at column s */
    int32_t lag;          /* unless 0, each tile is read twice, this many tiles apart: see normalise.cuh */
} RowsArgs;

typedef struct {
    const void *from; /* NULL if there is no such vector */
    int64_t stride;
    void *to;
} PrepareVector;

typedef struct {
    uint64_t *board;
    int64_t words;
    PrepareVector w, b;
    int64_t length, pitch; /* the pitch is 0 if there is nothing to copy */
    uint32_t shifts;
} PrepareArgs;
