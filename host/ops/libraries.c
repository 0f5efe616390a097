#include "ops/libraries.h"

#include "cpu/openblas.h"

#include <stddef.h>

#if GPULUA_CUDA
#include "cuda/compile.h"
#include "cuda/cublas.h"
#include "cuda/cupti.h"
#include "cuda/curand.h"
#endif

#if GPULUA_CUDNN
#include "cuda/cudnn.h"
#else
static Status left_out(void) {
    return fail(STATUS_UNAVAILABLE, "this gpulua was built without it");
}
#endif

const OpLibrary op_libraries[] = {
#if GPULUA_CUDA
    {"nvrtc", nvrtc_open},       {"cublas", cublas_open},
    {"curand", curand_open},     {"cupti", cupti_open},
#else
    {"nvrtc", left_out},         {"cublas", left_out}, {"curand", left_out}, {"cupti", left_out},
#endif
#if GPULUA_CUDNN
    {"cudnn", cudnn_open},
#else
    {"cudnn", left_out},
#endif
    {"openblas", openblas_open}, {NULL, NULL},
};
