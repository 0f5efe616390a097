/* How an implementation starts one of the kernels in kernels/. */
#pragma once

#include "cuda/kernel.h"
#include "ops/op.h"

/* Instantiates the kernel that `name_format` spells, from kernels/`file`, and launches it with the struct
 * at `args` as its one parameter. It is compiled on first use, through the disk cache.
 *
 *   launch(context, "gemm/naive.cu", geometry, &args, "naive<%s>", "f32");
 */
Status launch(const Context *context, const char *file, Geometry geometry, const void *args,
              const char *name_format, ...) __attribute__((format(printf, 5, 6)));
