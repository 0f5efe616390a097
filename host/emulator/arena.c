#include "emulator/arena.h"

#include "cpu/cpu.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 << 10, LINE = 64 };

typedef struct Chunk {
    struct Chunk *next;
} Chunk;

Status escape_catch(Escape *escape, void (*work)(void *), void *argument) {
    if (setjmp(escape->target)) return escape->status;
    work(argument);
    return STATUS_OK;
}

void escape_with(Escape *escape, Status status) {
    escape->status = status;
    longjmp(escape->target, 1);
}

static char *add_chunk(Arena *arena, size_t bytes) {
    /* The system would promise more than it has, and kill the process later. */
    size_t allowed = (size_t)cpu_device()->info.memory_bytes / 2 - arena->total;
    Chunk *chunk = bytes <= allowed ? calloc(1, sizeof *chunk + LINE + bytes) : NULL;
    if (!chunk) escape_with(arena->escape, fail(STATUS_FAILED, "the emulator is out of host memory"));
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->total += bytes;
    char *start = (char *)(chunk + 1);
    return start + (-(uintptr_t)start & (LINE - 1));
}

void *arena_take(Arena *arena, size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    return add_chunk(arena, bytes); /* so that an overrun is seen */
#endif
    if (bytes > CHUNK_BYTES / 4) return add_chunk(arena, bytes);
    size_t gap = -(uintptr_t)arena->next & (bytes < LINE ? 7 : LINE - 1);
    if (gap + bytes >= arena->room) {
        arena->next = add_chunk(arena, CHUNK_BYTES);
        arena->room = CHUNK_BYTES;
        gap = 0;
    }
    char *taken = arena->next + gap;
    arena->next = taken + bytes;
    arena->room -= gap + bytes;
    return taken;
}

char *arena_text(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_take(arena, length + 1), text, length);
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t item_size) {
    if (count & (count - 1)) return items;
    void *larger = arena_take(arena, (count ? 2 * count : 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

void arena_release(Arena *arena) {
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (Arena){.escape = arena->escape};
}
