/* How `tuned` chooses among its families of kernels, for gemm and for convolution. */
#pragma once

#include "ops/op.h"
#include "ops/precision.h"

/* tuned's parameters. Each overrides the model's choice, unless it is 0. Only gemm has the clusters. */
enum {
    TUNED_BM,
    TUNED_BN,
    TUNED_SPLITS,
    TUNED_ARCH,
    TUNED_CLUSTER_M,
    TUNED_CLUSTER_N,
    TUNED_CLUSTER_K,
    TUNED_PARAMS
};

#define TUNED_SHARED_PARAMS                                           \
    [TUNED_BM] = {"bm", 0, 0, 1024}, [TUNED_BN] = {"bn", 0, 0, 1024}, \
    [TUNED_SPLITS] = {"splits", 0, 0, 1024}, [TUNED_ARCH] = {"arch", 0, 0, 199}

/* A dtype with its precision, as bits. */
typedef enum {
    OF_F16 = 1,
    OF_BF16 = 2,
    OF_I8 = 4,
    OF_F32 = 8,
    OF_TF32 = 16,
    OF_SPLIT = 32,
    OF_F64 = 64,
    OF_FP8 = 128,
    OF_SPLIT_F64 = 256,
    OF_NARROW =
        OF_F16 | OF_BF16 | OF_I8 | OF_TF32 | OF_SPLIT, /* with 11 bits of precision in a factor, or fewer */
    OF_WIDE_MMA = OF_BF16 | OF_TF32 | OF_SPLIT,        /* those of them that need CAN_WIDE_MMA */
    OF_ANY = OF_NARROW | OF_F32 | OF_F64 | OF_FP8 | OF_SPLIT_F64,
} Arithmetic;

Arithmetic arithmetic_of(DType dtype, Precision precision);

/* What the kernels call its operands: a dtype's name, or "SplitF32". */
const char *arithmetic_operand(DType dtype, Precision precision);

/* What they call an operand's layout, by whether it is contiguous along k. */
const char *major_name(bool k_major);

/* The functions are those of an Impl. */
typedef struct {
    unsigned takes;   /* Arithmetic bits */
    unsigned needs;   /* Capability bits */
    bool has_tiles;   /* so that it heeds the parameters which ask for one */
    bool is_shortcut; /* for a few problems, so its refusal of another explains nothing */
    Status (*supports)(const void *problem, const int *params, const DeviceInfo *device); /* may be NULL */
    Status (*run)(Context *context, const void *problem);
    /* Whether NVIDIA's library is measured to be faster on problems of this kind. NULL for never. */
    bool (*trails)(const void *problem);
} Family;

/* A problem, and the families that may solve it. They are in order of preference, and end with NULL. The last
 * takes every problem, and needs no workspace. */
typedef struct {
    const Family *const *families;
    const void *problem;
    Arithmetic arithmetic;
} Dispatch;

/* Whether the parameters ask for a particular tile, cluster or split of k. */
bool tuned_asks_for_a_tile(const int *params);

/* Left to itself tuned takes everything. If no family has the tile that is asked for, one says why. */
Status dispatch_supports(Dispatch dispatch, const int *params, const DeviceInfo *device);

/* Runs the first family that takes the problem, and finds memory for its workspace. */
Status dispatch_run(Dispatch dispatch, Context *context);

/* Whether `auto` should try tuned before NVIDIA's library. */
bool dispatch_leads(Dispatch dispatch, const DeviceInfo *device);

/* The precision to solve a problem in. Where three f16 products are slower than one of f32, `auto` gives
 * "split" its accuracy from plain f32. */
Precision dispatch_precision(const Choice *choice, Precision precision, const DeviceInfo *device);
