/* Arrays that grow. */
#pragma once

#include <stdlib.h>

/* Makes room for one more item in an array of `count`, and returns the array, which may have moved.
 * If memory runs out it returns NULL, and the array and its capacity stay as they were. */
static inline void *array_with_room(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) return items;
    size_t larger = 2 * *capacity + 8;
    void *moved = realloc(items, larger * item_size);
    if (moved) *capacity = larger;
    return moved;
}
