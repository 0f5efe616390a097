/* An element of a draw by the textbook's formulas, in f64, with the system's logarithm, sine and cosine. */
#pragma once

#include "kernels/random/sample.h"

PORTABLE double reference_exponential(int width, const uint32_t *words) {
    return -log(width == 1 ? open_unit_f32(words[0]) : open_unit_f64(join_words(words)));
}

/* `words` are those of the pair, and `member` is 0 or 1. */
PORTABLE double reference_normal(int width, const uint32_t *words, int member) {
    const uint32_t *turn = words + width;
    double radius = sqrt(2 * reference_exponential(width, words));
    double angle = width == 1 ? angle_f32(turn[0]) : angle_f64(join_words(turn));
    if (turn[0] & TURN_OPPOSITE) radius = -radius;
    if (turn[0] & TURN_MIRROR) member = !member;
    return radius * (member ? sin(angle) : cos(angle));
}

PORTABLE Sample reference_sample(Distribution distribution, int width, const DrawArgs *args, int64_t index) {
    int64_t word = (args->skip + index) * width;
    PhiloxBlock block = philox_block(&args->key, args->first_block + word / PHILOX_WORDS);
    const uint32_t *words = block.words + word % PHILOX_WORDS;
    const ScalingF64 *scaling = &args->params.in_f64;
    Sample sample;
    if (distribution == DRAW_NORMAL) {
        double standard = reference_normal(width, words - index % 2 * width, (int)(index % 2));
        sample.real = fma(standard, scaling->scale, scaling->shift);
    } else if (distribution == DRAW_EXPONENTIAL) {
        sample.real = reference_exponential(width, words) * scaling->scale;
    } else {
        sample = sample_one(distribution, width, &args->params, words);
    }
    return sample;
}
