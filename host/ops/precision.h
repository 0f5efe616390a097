/* How an f32 product may be worked out. Other dtypes, and the CPU, have only one way. */
#pragma once

#include "core/dtype.h"
#include "core/status.h"

typedef enum {
    PRECISION_IEEE,  /* f32 multiplies and adds */
    PRECISION_SPLIT, /* anything that is as accurate, such as several narrower products on tensor cores */
    PRECISION_TF32,  /* operands may be rounded to 10 bits of mantissa */
} Precision;

/* The names, ending with NULL. */
extern const char *const precision_names[];

/* Refuses any precision but "ieee" for operands that are not f32. */
Status precision_check(Precision precision, DType dtype);
