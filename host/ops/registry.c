#include "ops/reduce/reduce.h"

const Op *const public_ops[] = {
    &reduce_op,
    NULL,
};
