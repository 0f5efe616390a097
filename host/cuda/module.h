/* A user's compiled kernel. Unlike a built-in one it serves every device, and ends with its last holder. */
#pragma once

#include "cuda/kernel.h"

typedef struct Module Module;

/* Copies `model`, which has no device, with its strings and its image. A new module has one reference. */
Status module_create(const Kernel *model, Module **module);

/* The module's kernel for this device. It lives as long as the module. */
Status module_kernel(Module *module, Device *device, Kernel **kernel);

void module_retain(Module *module);
void module_release(Module *module); /* harmless on NULL */
