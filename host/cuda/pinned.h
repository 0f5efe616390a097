/* Page-locked host memory, which a GPU can copy in the background and address directly. */
#pragma once

#include "core/storage.h"

/* Locks a CPU storage's memory in place, for every GPU, and undoes that. Both are repeatable.
 * Unlocking, like freeing, first waits for `gpu`, whose copies may still be using the memory. */
Status cuda_pin(Device *gpu, Storage *storage);
Status cuda_unpin(Storage *storage);

/* A CPU storage that the driver allocates locked. */
Status cuda_create_pinned(Device *gpu, int64_t bytes, Storage **storage);

/* A storage of `gpu` that is the very memory of a pinned one, and holds it. */
Status cuda_map(Device *gpu, Storage *pinned, Storage **mapped);
