/* Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
 * It is a keyed scramble of a counter, so any part of the stream can be had at once, with no stored state. */
#pragma once

#include "kernels/portable.h"

enum { PHILOX_ROUNDS = 10, PHILOX_WORDS = 4 };

typedef struct {
    uint32_t words[PHILOX_WORDS];
} PhiloxBlock;

/* Every round's key. The host works them out once, and a kernel reads them straight from its parameters. */
typedef struct {
    uint32_t rounds[PHILOX_ROUNDS][2];
} PhiloxKey;

PORTABLE PhiloxKey philox_key(uint64_t seed) {
    PhiloxKey key;
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        key.rounds[round][0] = (uint32_t)seed + round * 0x9E3779B9U;
        key.rounds[round][1] = (uint32_t)(seed >> 32) + round * 0xBB67AE85U;
    }
    return key;
}

/* A round is two wide multiplies, then a mixing of their halves with the other words and the key. */
typedef struct {
    uint64_t first, second;
} PhiloxProducts;

PORTABLE PhiloxProducts philox_multiply(uint32_t word0, uint32_t word2) {
    PhiloxProducts products = {(uint64_t)word0 * 0xD2511F53U, (uint64_t)word2 * 0xCD9E8D57U};
    return products;
}

PORTABLE PhiloxBlock philox_mix(PhiloxBlock x, PhiloxProducts p, const uint32_t key[2]) {
    PhiloxBlock mixed = {{(uint32_t)(p.second >> 32) ^ x.words[1] ^ key[0], (uint32_t)p.second,
                          (uint32_t)(p.first >> 32) ^ x.words[3] ^ key[1], (uint32_t)p.first}};
    return mixed;
}

/* All the rounds, for a caller that has the products of the first. */
PORTABLE PhiloxBlock philox_finish(const PhiloxKey *key, PhiloxBlock counter, PhiloxProducts products) {
    PhiloxBlock x = philox_mix(counter, products, key->rounds[0]);
    for (int round = 1; round < PHILOX_ROUNDS; round++)
        x = philox_mix(x, philox_multiply(x.words[0], x.words[2]), key->rounds[round]);
    return x;
}

PORTABLE PhiloxBlock philox_scramble(const PhiloxKey *key, PhiloxBlock counter) {
    return philox_finish(key, counter, philox_multiply(counter.words[0], counter.words[2]));
}

/* Counters are laid out as cuRAND's host generator has them, which deals its output from this many
 * subsequences in turn. Word 2 is the subsequence. */
enum { PHILOX_SUBSEQUENCES = 1 << 16 };

PORTABLE PhiloxBlock philox_counter(uint64_t number) {
    uint64_t turn = number / PHILOX_SUBSEQUENCES;
    PhiloxBlock counter = {
        {(uint32_t)turn, (uint32_t)(turn >> 32), (uint32_t)(number % PHILOX_SUBSEQUENCES), 0}};
    return counter;
}

/* Words 4 * number to 4 * number + 3 of the stream. */
PORTABLE PhiloxBlock philox_block(const PhiloxKey *key, uint64_t number) {
    return philox_scramble(key, philox_counter(number));
}
