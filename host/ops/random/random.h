/* Random draws. */
#pragma once

#include "kernels/random/args.h"
#include "ops/op.h"

/* All of a generator's state. It belongs to no device. */
typedef struct {
    uint64_t seed;
    int64_t position; /* the next word of the seed's stream, from 0 */
} Generator;

typedef struct {
    Distribution distribution;
    union {
        struct {
            double lo, hi;
        } uniform;
        struct {
            double mean, std;
        } normal;
        double rate;        /* exponential */
        double probability; /* Bernoulli */
        struct {
            Value lo, hi; /* both included; u64 if the output is, and otherwise i64 */
        } integers;
    };
} DrawRequest;

extern const Op random_op;

/* Fills `out` in row-major order and, if that succeeds, moves the generator past the words it took.
 * Raw bits start and stop at any word. Other draws take whole blocks, so that a small one does not leave
 * the next out of step with its 16-byte stores. */
Status op_random(const Choice *choice, Generator *generator, const Tensor *out, const DrawRequest *request);
