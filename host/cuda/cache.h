/* Compiled kernels on disk, in $XDG_CACHE_HOME/gpulua/kernels, a file a key. The cache only saves time:
 * an entry that is missing or damaged is compiled again, and one that cannot be written is skipped.
 * Past about $GPULUA_CACHE_MIB, or 1 GiB, the entries that were used longest ago are removed. */
#pragma once

#include "core/hash.h"
#include "cuda/compile.h"

#include <stdbool.h>

/* Fills the binary's image, symbol, ptx and log. */
bool cache_load(Hash key, Binary *binary);

/* Publishes the entry by one rename, so that other processes see all of it or none. */
void cache_store(Hash key, const Binary *binary);
