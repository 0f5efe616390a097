#include "core/dtype.h"

#include <math.h>
#include <string.h>

const char *const dtype_names[DTYPE_COUNT + 1] = {"f16", "bf16", "f32", "f64", "i8",  "u8",   "i16",
                                                  "u16", "i32",  "u32", "i64", "u64", "bool", NULL};

const DTypeInfo dtype_infos[DTYPE_COUNT] = {
    [DTYPE_F16] = {2, KIND_FLOAT, 10, 5}, [DTYPE_BF16] = {2, KIND_FLOAT, 7, 8},
    [DTYPE_F32] = {4, KIND_FLOAT, 23, 8}, [DTYPE_F64] = {8, KIND_FLOAT, 52, 11},
    [DTYPE_I8] = {1, KIND_SIGNED, 0, 0},  [DTYPE_U8] = {1, KIND_UNSIGNED, 0, 0},
    [DTYPE_I16] = {2, KIND_SIGNED, 0, 0}, [DTYPE_U16] = {2, KIND_UNSIGNED, 0, 0},
    [DTYPE_I32] = {4, KIND_SIGNED, 0, 0}, [DTYPE_U32] = {4, KIND_UNSIGNED, 0, 0},
    [DTYPE_I64] = {8, KIND_SIGNED, 0, 0}, [DTYPE_U64] = {8, KIND_UNSIGNED, 0, 0},
    [DTYPE_BOOL] = {1, KIND_BOOL, 0, 0},
};

DType dtype_bits(DType dtype) {
    static const DType by_size[] = {[1] = DTYPE_U8, [2] = DTYPE_U16, [4] = DTYPE_U32, [8] = DTYPE_U64};
    return by_size[dtype_size(dtype)];
}

uint64_t dtype_max(DType dtype) {
    if (dtype == DTYPE_BOOL) return 1;
    return UINT64_MAX >> (64 - 8 * dtype_size(dtype) + (dtype_kind(dtype) == KIND_SIGNED));
}

int64_t dtype_min(DType dtype) {
    return dtype_kind(dtype) == KIND_SIGNED ? -(int64_t)dtype_max(dtype) - 1 : 0;
}

int dtype_max_exponent(DType dtype) {
    return (1 << (dtype_infos[dtype].exponent_bits - 1)) - 1;
}

double dtype_largest(DType dtype) {
    return ldexp(2 - ldexp(1, -dtype_infos[dtype].mantissa_bits), dtype_max_exponent(dtype));
}

/* 2^exponent, for exponents of normal doubles. */
static double power_of_two(int exponent) {
    return (Value){.u = (uint64_t)(exponent + 1023) << 52}.f;
}

/* A 16-bit float is a sign, 15 - `mantissa` bits of exponent and `mantissa` bits of fraction. */
static double half_widen(uint16_t bits, int mantissa) {
    int top = 0x7fff >> mantissa, bias = top / 2;
    int exponent = (bits & 0x7fff) >> mantissa, fraction = bits & ((1 << mantissa) - 1);
    double x = fraction ? NAN : INFINITY;
    if (exponent == 0)
        x = fraction * power_of_two(1 - bias - mantissa);
    else if (exponent < top)
        x = (fraction + (1 << mantissa)) * power_of_two(exponent - bias - mantissa);
    return bits & 0x8000 ? -x : x;
}

static uint16_t half_round(double x, int mantissa) {
    if (isnan(x)) return 0x7fff;
    int top = 0x7fff >> mantissa, bias = top / 2, sign = signbit(x) ? 0x8000 : 0;
    int exponent = (int)((Value){.f = fabs(x)}.u >> 52) - 1023;
    if (exponent > bias) return (uint16_t)(sign | top << mantissa);
    if (exponent < 1 - bias) exponent = 1 - bias;
    /* The leading one of `units`, and any carry from rounding, add themselves to the exponent's field. */
    int units = (int)lrint(fabs(x) * power_of_two(mantissa - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << mantissa) + units));
}

void values_load(Value *values, DType dtype, const void *data, int64_t stride, int64_t count) {
#define LOAD(type, field, widened)                 \
    for (int64_t n = 0; n < count; n++) {          \
        type x = ((const type *)data)[n * stride]; \
        values[n].field = (widened);               \
    }                                              \
    break
    switch (dtype) {
    case DTYPE_F16: LOAD(uint16_t, f, half_widen(x, 10));
    case DTYPE_BF16: LOAD(uint16_t, f, half_widen(x, 7));
    case DTYPE_F32: LOAD(float, f, x);
    case DTYPE_F64: LOAD(double, f, x);
    case DTYPE_I8: LOAD(int8_t, i, (int64_t)x);
    case DTYPE_U8: LOAD(uint8_t, u, x);
    case DTYPE_I16: LOAD(int16_t, i, x);
    case DTYPE_U16: LOAD(uint16_t, u, x);
    case DTYPE_I32: LOAD(int32_t, i, x);
    case DTYPE_U32: LOAD(uint32_t, u, x);
    case DTYPE_BOOL: LOAD(uint8_t, u, x != 0);
    default: LOAD(uint64_t, u, x);
    }
#undef LOAD
}

void values_store(const Value *values, DType dtype, void *data, int64_t stride, int64_t count) {
#define STORE(type, narrowed)                          \
    for (int64_t n = 0; n < count; n++) {              \
        Value x = values[n];                           \
        ((type *)data)[n * stride] = (type)(narrowed); \
    }                                                  \
    break
    switch (dtype) {
    case DTYPE_F16: STORE(uint16_t, half_round(x.f, 10));
    case DTYPE_BF16: STORE(uint16_t, half_round(x.f, 7));
    case DTYPE_F32: STORE(float, x.f);
    case DTYPE_F64: STORE(double, x.f);
    case DTYPE_I8:
    case DTYPE_U8: STORE(uint8_t, x.u);
    case DTYPE_I16:
    case DTYPE_U16: STORE(uint16_t, x.u);
    case DTYPE_I32:
    case DTYPE_U32: STORE(uint32_t, x.u);
    case DTYPE_BOOL: STORE(uint8_t, x.u != 0);
    default: STORE(uint64_t, x.u);
    }
#undef STORE
}

static Value float_to_integer(double x, DType to) {
    if (to == DTYPE_BOOL) return (Value){.u = x != 0};
    if (isnan(x)) return (Value){.u = 0};
    if (x <= (double)dtype_min(to)) return (Value){.i = dtype_min(to)};
    if (x >= (double)dtype_max(to)) return (Value){.u = dtype_max(to)};
    return x < 0 ? (Value){.i = (int64_t)x} : (Value){.u = (uint64_t)x};
}

static double integer_to_float(Value x, DType from, DType to) {
    bool is_signed = dtype_kind(from) == KIND_SIGNED;
    /* By way of a double, an f32 would be rounded twice. */
    if (to == DTYPE_F32) return is_signed ? (float)x.i : (float)x.u;
    return is_signed ? (double)x.i : (double)x.u;
}

void values_cast(Value *values, DType from, DType to, int64_t count) {
    if (dtype_is_float(from) == dtype_is_float(to)) return;
    for (int64_t n = 0; n < count; n++) {
        if (dtype_is_float(from))
            values[n] = float_to_integer(values[n].f, to);
        else
            values[n].f = integer_to_float(values[n], from, to);
    }
}

uint64_t value_bits(Value value, DType dtype) {
    _Alignas(uint64_t) unsigned char element[sizeof(uint64_t)] = {0};
    values_store(&value, dtype, element, 1, 1);
    uint64_t bits = 0;
    memcpy(&bits, element, sizeof bits);
    return bits;
}

double element_get(DType dtype, const void *data, int64_t index) {
    Value x;
    values_load(&x, dtype, (const char *)data + index * dtype_size(dtype), 1, 1);
    values_cast(&x, dtype, DTYPE_F64, 1);
    return x.f;
}

void element_set(DType dtype, void *data, int64_t index, double x) {
    Value value = {.f = x};
    values_cast(&value, DTYPE_F64, dtype, 1);
    values_store(&value, dtype, (char *)data + index * dtype_size(dtype), 1, 1);
}
