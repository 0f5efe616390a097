#include "core/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

Hash hash_bytes(Hash hash, const void *data, size_t size) {
    const Hash prime = (Hash)1 << 88 | 0x13b;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * prime;
    return hash;
}

Hash hash_string(Hash hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

HashText hash_text(Hash hash) {
    HashText out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, (uint64_t)(hash >> 64), (uint64_t)hash);
    return out;
}
