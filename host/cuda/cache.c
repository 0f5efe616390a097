#include "cuda/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IMAGE, SYMBOL, PTX, LOG, PART_COUNT, MAX_PART_BYTES = 1 << 30 };

enum { USUAL_LIMIT_MIB = 1024, TRIMS_PER_LIMIT = 16 };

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
    futimens(fileno(file), NULL); /* an entry's time of change is that of its last use */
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

typedef struct {
    char name[sizeof(HashText) + 8];
    int64_t bytes;
    struct timespec used;
} Entry;

/* Entries, and the drafts that killed processes left. Nothing else in the folder is ours to remove. */
static int is_entry(const struct dirent *file) {
    return strspn(file->d_name, "0123456789abcdef") == sizeof(HashText) - 1 &&
           strlen(file->d_name) < sizeof((Entry *)NULL)->name;
}

static int latest_first(const void *left, const void *right) {
    const struct timespec *a = &((const Entry *)left)->used, *b = &((const Entry *)right)->used;
    if (a->tv_sec != b->tv_sec) return a->tv_sec > b->tv_sec ? -1 : 1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* Keeps the most recently used entries that fit in `limit` bytes. */
static void trim(const char *folder, int64_t limit) {
    struct dirent **files = NULL;
    int count = scandir(folder, &files, is_entry, NULL);
    if (count < 0) return;
    Entry *entries = calloc(count + 1, sizeof *entries);
    int descriptor = open(folder, O_DIRECTORY | O_CLOEXEC), listed = 0;
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (entries && fstatat(descriptor, files[i]->d_name, &status, 0) == 0) {
            entries[listed] = (Entry){.bytes = status.st_size, .used = status.st_mtim};
            memcpy(entries[listed++].name, files[i]->d_name, strlen(files[i]->d_name));
        }
        free(files[i]);
    }
    if (entries) qsort(entries, listed, sizeof *entries, latest_first);
    for (int i = 0; i < listed; i++) {
        limit -= entries[i].bytes;
        if (limit < 0) unlinkat(descriptor, entries[i].name, 0);
    }
    if (descriptor >= 0) close(descriptor);
    free(entries);
    free((void *)files);
}

static int64_t limit_bytes(void) {
    const char *text = getenv("GPULUA_CACHE_MIB");
    char *end = NULL;
    double mebibytes = text ? strtod(text, &end) : 0;
    bool given = end != text && *end == '\0' && mebibytes >= 0 && mebibytes < 0x1p40;
    return (int64_t)((given ? mebibytes : USUAL_LIMIT_MIB) * 0x1p20);
}

/* Listing the folder can take longer than a compile. So the key, as a die, decides whether to: on average
 * once in each sixteenth of the limit that is written, by whichever processes. */
static void trim_now_and_then(char *path, Hash key, int64_t bytes_written) {
    int64_t limit = limit_bytes();
    if ((int64_t)(key % (uint64_t)(limit / TRIMS_PER_LIMIT + 1)) >= bytes_written) return;
    trim(dirname(path), limit);
}

void cache_store(Hash key, const Binary *binary) {
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!entry_path(key, path)) return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0) return;
    bool written = write_entry(descriptor, key, binary);
    int64_t bytes = lseek(descriptor, 0, SEEK_CUR);
    if (close(descriptor) != 0 || !written || rename(draft, path) != 0) unlink(draft);
    trim_now_and_then(path, key, bytes);
}
