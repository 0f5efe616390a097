/* Element types, and how the host reads, writes and converts elements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_I8,
    DTYPE_U8,
    DTYPE_I16,
    DTYPE_U16,
    DTYPE_I32,
    DTYPE_U32,
    DTYPE_I64,
    DTYPE_U64,
    DTYPE_BOOL,
    DTYPE_COUNT
} DType;

typedef enum { KIND_FLOAT, KIND_SIGNED, KIND_UNSIGNED, KIND_BOOL } DTypeKind;

typedef struct {
    int size; /* bytes */
    DTypeKind kind;
    int mantissa_bits, exponent_bits; /* floats only; the leading one is not counted */
} DTypeInfo;

/* The names, ending with NULL. Each is also the type's name in kernels/prelude.cuh. */
extern const char *const dtype_names[DTYPE_COUNT + 1];
extern const DTypeInfo dtype_infos[DTYPE_COUNT];

static inline const char *dtype_name(DType dtype) {
    return dtype_names[dtype];
}

static inline int64_t dtype_size(DType dtype) {
    return dtype_infos[dtype].size;
}

static inline DTypeKind dtype_kind(DType dtype) {
    return dtype_infos[dtype].kind;
}

static inline bool dtype_is_float(DType dtype) {
    return dtype_kind(dtype) == KIND_FLOAT;
}

/* The unsigned integer dtype of the same size, for moving elements bit for bit. */
DType dtype_bits(DType dtype);

/* The range of an integer or bool dtype. */
int64_t dtype_min(DType dtype);
uint64_t dtype_max(DType dtype);

/* The exponent and the size of a float dtype's largest finite value. */
int dtype_max_exponent(DType dtype);
double dtype_largest(DType dtype);

/* An element widened without loss: floats in `f`, signed integers in `i`, the rest in `u`. */
typedef union {
    double f;
    int64_t i;
    uint64_t u;
} Value;

/* Move `count` elements that lie `stride` elements apart. Storing rounds floats to nearest, ties to even,
 * and wraps integers. */
void values_load(Value *values, DType dtype, const void *data, int64_t stride, int64_t count);
void values_store(const Value *values, DType dtype, void *data, int64_t stride, int64_t count);

/* Readies values of one dtype to be stored as another. A float becomes an integer by truncating and
 * saturating, with NaN as 0; anything but zero becomes true. */
void values_cast(Value *values, DType from, DType to, int64_t count);

/* The bytes of `value` as an element, in the low end of a word. */
uint64_t value_bits(Value value, DType dtype);

/* Element `index` of `data` as a double, and a double cast into it: for the plainest reference code. */
double element_get(DType dtype, const void *data, int64_t index);
void element_set(DType dtype, void *data, int64_t index, double x);
