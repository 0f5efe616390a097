/* random_bits against cuRAND's host Philox generator, word for word. That generator needs no GPU. */
#include <stdio.h>

enum { SKIPPED = 77 };

#if GPULUA_CUDA
#include "core/util.h"
#include "cpu/cpu.h"
#include "cuda/curand.h"
#include "ops/random/random.h"

#include <string.h>

/* The longest draw passes 4 * 65536 words, where the counter's two halves first carry. */
enum { LONGEST = 600001 };

static Status compare_draw(curandGenerator_t theirs, Generator *ours, int64_t count) {
    static unsigned expected[LONGEST];
    TRY(CURAND_CALL(curandGenerate, theirs, expected, (size_t)count));
    Tensor bits;
    Status status = tensor_create(&bits, (Shape){1, {count}}, DTYPE_U32, cpu_device());
    if (status == STATUS_OK)
        status = op_random(&(Choice){0}, ours, &bits, &(DrawRequest){.distribution = DRAW_BITS});
    if (status == STATUS_OK && memcmp(tensor_data(&bits), expected, (size_t)count * sizeof *expected) != 0)
        status = fail(STATUS_FAILED, "seed %lu: the %ld words before word %ld differ", ours->seed, count,
                      ours->position);
    tensor_release(&bits);
    return status;
}

static Status compare_streams(curandGenerator_t theirs) {
    static const Generator starts[] = {
        {0, 0},
        {1234, 0},
        {1 + ((uint64_t)1 << 40), 3},
        {UINT64_MAX, ((int64_t)1 << 34) - 6},
        {7, (int64_t)1 << 52},
    };
    static const int64_t counts[] = {3, 1, 6, LONGEST, 4, 1025};
    for (int s = 0; s < COUNT_OF(starts); s++) {
        Generator ours = starts[s];
        TRY(CURAND_CALL(curandSetPseudoRandomGeneratorSeed, theirs, ours.seed));
        TRY(CURAND_CALL(curandSetGeneratorOffset, theirs, (unsigned long long)ours.position));
        for (int c = 0; c < COUNT_OF(counts); c++)
            TRY(compare_draw(theirs, &ours, counts[c]));
    }
    return STATUS_OK;
}

int main(void) {
    if (curand_open() != STATUS_OK) {
        puts(status_message());
        return SKIPPED;
    }
    curandGenerator_t theirs = NULL;
    Status status = CURAND_CALL(curandCreateGeneratorHost, &theirs, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    if (status == STATUS_OK) {
        status = compare_streams(theirs);
        curand.curandDestroyGenerator(theirs);
    }
    if (status != STATUS_OK) fprintf(stderr, "failed: %s\n", status_message());
    return status != STATUS_OK;
}
#else
int main(void) {
    puts("cuRAND is not available in a CPU-only build");
    return SKIPPED;
}
#endif
