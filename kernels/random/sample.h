/* From words of the stream to samples, by the same arithmetic on both devices.
 *
 * An element takes a fixed number of words, its `width`: nothing is rejected and drawn again, so its value
 * follows from its index. Reals are f32 at a width of 1 and f64 at a width of 2. */
#pragma once

#include "kernels/random/args.h"
#include "kernels/random/elementary.h"

/* An f32 is held as a double too. The kernels' compiler drops the conversions there and back. */
typedef union {
    double real;
    uint64_t integer;
} Sample;

PORTABLE bool draws_reals(Distribution distribution) {
    return distribution == DRAW_UNIFORM || distribution == DRAW_NORMAL || distribution == DRAW_EXPONENTIAL;
}

/* Two words as one number, the low one first. */
PORTABLE uint64_t join_words(const uint32_t *words) {
    return (uint64_t)words[1] << 32 | words[0];
}

/* Both forms give the same bits. On the GPU, where subnormals cost nothing, 24 bits read as an f32 are their
 * value times 2^-149, and need no conversion. Its minimum and maximum put -0 below +0. */
PORTABLE float uniform_f32(const ScalingF32 *scaling, uint32_t bits) {
#ifdef __CUDA_ARCH__
    float x = fmaf(__uint_as_float(bits >> 8) * 0x1p126F, scaling->scale, scaling->shift);
    return fminf(fmaxf(x, scaling->least), scaling->greatest);
#else
    float x = fmaf((float)(bits >> 8) * 0x1p-23F, scaling->scale, scaling->shift);
    if (x < scaling->least || (x == scaling->least && signbit(x))) x = scaling->least;
    return x > scaling->greatest || (x == scaling->greatest && !signbit(x)) ? scaling->greatest : x;
#endif
}

PORTABLE double uniform_f64(const ScalingF64 *scaling, uint64_t bits) {
    double x = fma((double)(int64_t)(bits >> 11) * 0x1p-52, scaling->scale, scaling->shift);
    double least = scaling->least, greatest = scaling->greatest; /* read first, or each test is a branch */
    return x < least ? least : x > greatest ? greatest : x;
}

/* Strictly between 0 and 1, so the logarithm is finite and not zero. Small values keep all of their bits:
 * they make the tails. */
PORTABLE float open_unit_f32(uint32_t bits) {
    return fmaf((float)bits, 0x1p-32F - 0x1p-56F, 0x1p-33F);
}

PORTABLE double open_unit_f64(uint64_t bits) {
    return fma((double)bits, 0x1p-64 - 0x1p-117, 0x1p-65);
}

/* Box and Muller's pair of normals is a point at a radius of sqrt(-2 log u), in a uniform direction.
 * The direction is an angle within pi / 4 of zero, and two low bits that carry it to the other quarters. */
enum { TURN_OPPOSITE = 1, TURN_MIRROR = 2 };

PORTABLE float angle_f32(uint32_t bits) {
    return (float)(int32_t)bits * (0.785398163F * 0x1p-31F);
}

PORTABLE double angle_f64(uint64_t bits) {
    return (double)(int64_t)bits * (0.7853981633974483 * 0x1p-63);
}

PORTABLE void normal_pair_f32(const ScalingF32 *scaling, uint32_t distance, uint32_t turn, Sample *pair) {
    BitsF32 scale = {1.17741002F * scaling->scale}; /* sqrt(2 log 2), as the logarithm is binary */
    scale.bits = (int32_t)((uint32_t)scale.bits + (turn << 31)); /* TURN_OPPOSITE, in one instruction */
    float radius = root_f32(minus_log_f32(open_unit_f32(distance), true)) * scale.value;
    float angle = angle_f32(turn), cosine = cosine_f32(angle), sine = sine_f32(angle);
    pair[0].real = fmaf(radius, turn & TURN_MIRROR ? sine : cosine, scaling->shift);
    pair[1].real = fmaf(radius, turn & TURN_MIRROR ? cosine : sine, scaling->shift);
}

PORTABLE void normal_pair_f64(const ScalingF64 *scaling, uint64_t distance, uint64_t turn, Sample *pair) {
    double radius = sqrt(2.0 * minus_log_f64(open_unit_f64(distance))) * scaling->scale;
    double angle = angle_f64(turn), cosine = cosine_f64(angle), sine = sine_f64(angle);
    if (turn & TURN_OPPOSITE) radius = -radius;
    pair[0].real = fma(radius, turn & TURN_MIRROR ? sine : cosine, scaling->shift);
    pair[1].real = fma(radius, turn & TURN_MIRROR ? cosine : sine, scaling->shift);
}

PORTABLE uint64_t high_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

/* The words are a fraction of 64 or 128 bits, which is multiplied by the number of values. The host picks a
 * width with at least 32 bits to spare, so no value is likelier than another by more than 1 part in 2^32. */
PORTABLE uint64_t bounded_integer(const DrawParams *params, int width, const uint32_t *words) {
    uint64_t choices = params->span + 1, leading = join_words(words);
    if (width == 2) return params->low + high_product(leading, choices);
    if (choices == 0) return params->low + leading; /* all 2^64 of them */
    uint64_t trailing = high_product(join_words(words + 2), choices);
    return params->low + high_product(leading, choices) + (leading * choices + trailing < trailing);
}

/* One element from its own words, for every distribution but the normal. */
PORTABLE Sample sample_one(Distribution distribution, int width, const DrawParams *params,
                           const uint32_t *words) {
    Sample sample;
    switch (distribution) {
    case DRAW_UNIFORM:
        if (width == 1)
            sample.real = uniform_f32(&params->in_f32, words[0]);
        else
            sample.real = uniform_f64(&params->in_f64, join_words(words));
        break;
    case DRAW_EXPONENTIAL:
        if (width == 1)
            sample.real = minus_log_f32(open_unit_f32(words[0]), false) * params->in_f32.scale;
        else
            sample.real = minus_log_f64(open_unit_f64(join_words(words))) * params->in_f64.scale;
        break;
    case DRAW_BERNOULLI: sample.integer = words[0] < params->threshold; break;
    case DRAW_INTEGERS: sample.integer = bounded_integer(params, width, words); break;
    default: sample.integer = words[0];
    }
    return sample;
}

/* The PHILOX_WORDS / width elements of a block. */
PORTABLE void sample_block(Distribution distribution, int width, const DrawParams *params, PhiloxBlock block,
                           Sample *samples) {
    const uint32_t *words = block.words;
    if (distribution != DRAW_NORMAL) {
        for (int i = 0; i < PHILOX_WORDS / width; i++, words += width)
            samples[i] = sample_one(distribution, width, params, words);
    } else if (width == 1) {
        normal_pair_f32(&params->in_f32, words[0], words[1], samples);
        normal_pair_f32(&params->in_f32, words[2], words[3], samples + 2);
    } else {
        normal_pair_f64(&params->in_f64, join_words(words), join_words(words + 2), samples);
    }
}
