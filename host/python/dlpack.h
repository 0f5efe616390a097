/* Tensors to and from Python, as the capsules of the DLPack protocol. Neither way copies.
 * The first three functions need the GIL. */
#pragma once

#include "core/tensor.h"
#include "python/cpython.h"

/* A capsule that lends the tensor's memory. That stays in place, even if freed, until Python has let go. */
Status dlpack_lend(const Tensor *tensor, PyObject **capsule);

bool dlpack_is_capsule(PyObject *object);

/* Takes over the array in a capsule. One that lies in lent memory becomes a view of the storage that was
 * lent. After a failure the tensor may still be released. */
Status dlpack_take(PyObject *capsule, Tensor *tensor);

/* Ends the loans that Python has let go of, which it may do on any thread. */
void dlpack_end_loans(void);
