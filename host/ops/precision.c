#include "ops/precision.h"

#include <stddef.h>

const char *const precision_names[] = {"ieee", "split", "tf32", NULL};
