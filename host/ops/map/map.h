/* Elementwise work: arithmetic, comparisons, casts, fills and copies. */
#pragma once

#include "kernels/map/functions.h"
#include "ops/op.h"

#define MAP_FUNCTION(id, ...) id,
typedef enum { MAP_FUNCTIONS MAP_FUNCTION_COUNT } MapFunction;
#undef MAP_FUNCTION

enum { MAP_MAX_INPUTS = 3 };

typedef struct {
    const char *functor, *name;
    int arity;
    unsigned takes; /* MapTakes bits */
    MapYield yields;
} MapInfo;

extern const MapInfo map_infos[MAP_FUNCTION_COUNT];
extern const char *const map_input_names[MAP_MAX_INPUTS]; /* for messages */

/* A tensor, or without one a constant, which has the working dtype. */
typedef struct {
    const Tensor *tensor;
    Value constant;
} MapInput;

/* The dtype in which `function` works on tensors of `dtype`, and the dtype of what it then yields. */
DType map_working_dtype(MapFunction function, DType dtype);
DType map_result_dtype(MapFunction function, DType working);

/* out = function(inputs), broadcast to out's shape. The tensors share a dtype (but for the bool mask of
 * MAP_WHERE) and are cast to `working`; the result is cast to out's dtype. An input may be `out` itself,
 * but may not overlap it otherwise. */
Status op_map(MapFunction function, DType working, const Tensor *out, const MapInput inputs[MAP_MAX_INPUTS]);

/* `value` has out's dtype. */
Status op_fill(const Tensor *out, Value value);

/* Fills with a pattern that no computation gives: a NaN of all ones in floats, bytes of 0xA5 in integers. */
Status op_poison(const Tensor *out);
uint64_t poison_bits(DType dtype); /* one such element, in the low end of a word */

/* out[i] = first + i * step along a contiguous vector, worked out in `working`, which is f64 or i64. */
Status op_sequence(const Tensor *out, DType working, Value first, Value step);
