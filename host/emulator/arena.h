/* Memory that ends all at once, and the way out of work that has failed. The parser and the interpreter are
 * deep in their loops when they find a fault, so they jump out, and their arena has all that they own. */
#pragma once

#include "core/status.h"

#include <setjmp.h>
#include <stddef.h>

typedef struct {
    jmp_buf target;
    Status status;
} Escape;

/* Calls `work`, which may leave by escape_with. */
Status escape_catch(Escape *escape, void (*work)(void *), void *argument);
_Noreturn void escape_with(Escape *escape, Status status);

typedef struct {
    struct Chunk *chunks;
    char *next;
    size_t room, total;
    Escape *escape; /* taken when memory runs out */
} Arena;

/* Zeroed, and aligned to 64 bytes if it is at least that long. */
void *arena_take(Arena *arena, size_t bytes);
char *arena_text(Arena *arena, const char *text, size_t length);

/* An array of `count` items with room for one more. It moves whenever `count` reaches a power of two. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t item_size);

/* A new, zeroed last item of an array that only this macro has grown. */
#define APPEND(arena, items, count) \
    ((items) = arena_grow(arena, items, count, sizeof *(items)), &(items)[(count)++])

void arena_release(Arena *arena); /* repeatable */
