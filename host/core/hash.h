/* FNV-1a in 128 bits: for cache keys and for noticing damage, not against an adversary. */
#pragma once

#include <stddef.h>

__extension__ typedef unsigned __int128 Hash;

#define HASH_START ((Hash)0x6c62272e07bb0142U << 64 | 0x62b821756295c58dU)

Hash hash_bytes(Hash hash, const void *data, size_t size);

/* Includes the string's end, so that ("ab", "c") and ("a", "bc") differ. */
Hash hash_string(Hash hash, const char *text);

typedef struct {
    char text[33];
} HashText;

HashText hash_text(Hash hash);
