#include "cuda/cache.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IMAGE, SYMBOL, PTX, LOG, PART_COUNT, MAX_PART_BYTES = 1 << 30 };

/* An entry is this, then the parts. The checksum starts from the key, so a renamed entry fails it too. */
typedef struct {
    Hash checksum;
    uint64_t sizes[PART_COUNT];
} Header;

static bool entry_path(Hash key, char path[PATH_MAX]) {
    const char *root = getenv("XDG_CACHE_HOME"), *below = "";
    if (!root || root[0] != '/') {
        root = getenv("HOME");
        below = "/.cache";
    }
    return root &&
           snprintf(path, PATH_MAX, "%s%s/gpulua/kernels/%s", root, below, hash_text(key).text) < PATH_MAX;
}

static Hash checksum(Hash key, char *const parts[PART_COUNT], const uint64_t sizes[PART_COUNT]) {
    for (int i = 0; i < PART_COUNT; i++)
        key = hash_bytes(hash_bytes(key, &sizes[i], sizeof sizes[i]), parts[i], sizes[i]);
    return key;
}

static bool read_parts(FILE *file, const Header *header, char *parts[PART_COUNT]) {
    for (int i = 0; i < PART_COUNT; i++) {
        uint64_t size = header->sizes[i];
        parts[i] = size <= MAX_PART_BYTES ? calloc(size + 1, 1) : NULL;
        if (!parts[i] || fread(parts[i], 1, size, file) != size) return false;
    }
    return true;
}

bool cache_load(Hash key, Binary *binary) {
    char path[PATH_MAX];
    FILE *file = entry_path(key, path) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    Header header = {0};
    char *parts[PART_COUNT] = {NULL};
    bool whole = fread(&header, sizeof header, 1, file) == 1 && read_parts(file, &header, parts) &&
                 checksum(key, parts, header.sizes) == header.checksum;
    fclose(file);
    *binary = (Binary){.image = parts[IMAGE],
                       .image_size = header.sizes[IMAGE],
                       .symbol = parts[SYMBOL],
                       .ptx = parts[PTX],
                       .log = parts[LOG]};
    if (!whole) binary_release(binary);
    return whole;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_entry(int descriptor, Hash key, const Binary *binary) {
    char *const parts[PART_COUNT] = {binary->image, binary->symbol, binary->ptx, binary->log};
    Header header = {
        .sizes = {binary->image_size, strlen(binary->symbol), strlen(binary->ptx), strlen(binary->log)}};
    header.checksum = checksum(key, parts, header.sizes);
    bool written = write(descriptor, &header, sizeof header) == sizeof header;
    for (int i = 0; written && i < PART_COUNT; i++)
        written = write(descriptor, parts[i], header.sizes[i]) == (ssize_t)header.sizes[i];
    return written;
}

void cache_store(Hash key, const Binary *binary) {
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!entry_path(key, path)) return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0) return;
    bool written = write_entry(descriptor, key, binary);
    if (close(descriptor) != 0 || !written || rename(draft, path) != 0) unlink(draft);
}
