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

PORTABLE PhiloxBlock philox_round(PhiloxBlock x, const uint32_t key[2]) {
    uint64_t first = (uint64_t)x.words[0] * 0xD2511F53U, second = (uint64_t)x.words[2] * 0xCD9E8D57U;
    PhiloxBlock mixed = {{(uint32_t)(second >> 32) ^ x.words[1] ^ key[0], (uint32_t)second,
                          (uint32_t)(first >> 32) ^ x.words[3] ^ key[1], (uint32_t)first}};
    return mixed;
}

PORTABLE PhiloxBlock philox_scramble(const PhiloxKey *key, PhiloxBlock counter) {
    for (int round = 0; round < PHILOX_ROUNDS; round++)
        counter = philox_round(counter, key->rounds[round]);
    return counter;
}

/* Words 4 * number to 4 * number + 3 of the stream. The counter is laid out as cuRAND's host generator has
 * it, which deals its output from 65536 subsequences in turn. */
PORTABLE PhiloxBlock philox_block(const PhiloxKey *key, uint64_t number) {
    PhiloxBlock counter = {
        {(uint32_t)(number >> 16), (uint32_t)(number >> 48), (uint32_t)number & 0xffff, 0}};
    return philox_scramble(key, counter);
}
