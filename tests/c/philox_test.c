/* What scripts cannot reach of the generator: arbitrary counters, and arbitrary words. */
#include "core/util.h"
#include "kernels/random/reference.h"

#include <stdio.h>
#include <string.h>

static int failures;

static void expect(bool ok, const char *what, double detail) {
    if (ok) return;
    failures++;
    fprintf(stderr, "failed: %s (%.17g)\n", what, detail);
}

/* The vectors that come with Random123. */
static void test_known_answers(void) {
    static const struct {
        PhiloxBlock counter;
        uint64_t seed;
        PhiloxBlock answer;
    } cases[] = {
        {{{0, 0, 0, 0}}, 0, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
        {{{~0U, ~0U, ~0U, ~0U}}, UINT64_MAX, {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}}},
        {{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
         0x299f31d0a4093822,
         {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        PhiloxKey key = philox_key(cases[i].seed);
        PhiloxBlock got = philox_scramble(&key, cases[i].counter);
        expect(memcmp(&got, &cases[i].answer, sizeof got) == 0, "a known answer", i);
    }
}

static const DrawParams STANDARD = {.in_f32 = {.scale = 1}, .in_f64 = {.scale = 1}};

/* In units of the last place of `exact`, as an f32 or an f64. */
static double ulps(int width, double got, double exact) {
    if (exact == 0) return got == 0 ? 0 : INFINITY;
    return fabs(got - exact) / ldexp(1, ilogb(exact) - (width == 1 ? 23 : 52));
}

/* The limits are those that docs/reference.md states. A NaN or an infinity fails them too. */
static void check_block(int width, PhiloxBlock block) {
    Sample normals[PHILOX_WORDS], exponentials[PHILOX_WORDS];
    sample_block(DRAW_NORMAL, width, &STANDARD, block, normals);
    sample_block(DRAW_EXPONENTIAL, width, &STANDARD, block, exponentials);
    for (int member = 0; member < 2; member++) {
        double error = ulps(width, normals[member].real, reference_normal(width, block.words, member));
        expect(error <= 5, "a normal within 5 ulps", error);
    }
    double error = ulps(width, exponentials[0].real, reference_exponential(width, block.words));
    expect(error <= 2, "an exponential within 2 ulps", error);
    expect(exponentials[0].real > 0, "an exponential above 0", exponentials[0].real);
}

static void test_extreme_words(int width) {
    static const uint32_t words[] = {0, 1, 0x7fffffff, 0x80000000, 0xfffffffe, 0xffffffff};
    enum { N = COUNT_OF(words) };
    for (int choice = 0; choice < N * N * N * N; choice++) {
        PhiloxBlock block;
        for (int i = 0, rest = choice; i < PHILOX_WORDS; i++, rest /= N)
            block.words[i] = words[rest % N];
        check_block(width, block);
    }
}

/* Shifting the leading word takes the logarithm's argument near 0, and inverting it then near 1. */
static void test_accuracy(int width) {
    PhiloxKey key = philox_key(1);
    for (int number = 0; number < 400000 && failures < 10; number++) {
        PhiloxBlock block = philox_block(&key, number);
        uint32_t *leading = &block.words[width - 1];
        if (number & 1) *leading >>= number / 4 % 32;
        if (number & 2) *leading = ~*leading;
        check_block(width, block);
    }
}

static void test_integer_ends(void) {
    static const uint32_t zeros[] = {0, 0, 0, 0}, ones[] = {~0U, ~0U, ~0U, ~0U};
    static const uint64_t spans[] = {0, 99, UINT32_MAX, (uint64_t)UINT32_MAX + 1, UINT64_MAX - 1, UINT64_MAX};
    for (int i = 0; i < COUNT_OF(spans); i++) {
        DrawParams params = {.low = 7, .span = spans[i]};
        int width = spans[i] <= UINT32_MAX ? 2 : 4;
        expect(bounded_integer(&params, width, zeros) == 7, "words of zeros give lo", i);
        expect(bounded_integer(&params, width, ones) == 7 + spans[i], "words of ones give hi", i);
    }
}

int main(void) {
    test_known_answers();
    test_integer_ends();
    for (int width = 1; width <= 2; width++) {
        test_extreme_words(width);
        test_accuracy(width);
    }
    return failures != 0;
}
