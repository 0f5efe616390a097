/* The baseline on the CPU. */
#include "cpu/openblas.h"
#include "ops/gemm/vendor.h"

static Status supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    if (problem->a.dtype != DTYPE_F32 && problem->a.dtype != DTYPE_F64)
        return fail(STATUS_UNSUPPORTED, "OpenBLAS takes only f32 and f64, got %s",
                    dtype_name(problem->a.dtype));
    VendorGemm gemm;
    return vendor_gemm(problem, &gemm);
}

static int transposition(BlasLayout layout) {
    return layout.by_columns ? CBLAS_TRANSPOSE : CBLAS_NO_TRANSPOSE;
}

static Status run(Context *context, const void *problem) {
    VendorGemm gemm;
    TRY(vendor_gemm(problem, &gemm));
    TRY(openblas_open());
    for (int64_t index = 0; index < gemm.problem.batch; index++) {
        GemmArgs args = gemm_args(&gemm.problem, index);
        int m = (int)args.m, n = (int)args.n, k = (int)args.k;
        if (gemm.problem.a.dtype == DTYPE_F32)
            openblas.cblas_sgemm(CBLAS_ROW_MAJOR, transposition(gemm.a), transposition(gemm.b), m, n, k,
                                 (float)args.alpha, args.a.data, gemm.a.leading, args.b.data, gemm.b.leading,
                                 (float)args.beta, args.c.data, gemm.out.leading);
        else
            openblas.cblas_dgemm(CBLAS_ROW_MAJOR, transposition(gemm.a), transposition(gemm.b), m, n, k,
                                 args.alpha, args.a.data, gemm.a.leading, args.b.data, gemm.b.leading,
                                 args.beta, args.c.data, gemm.out.leading);
    }
    return STATUS_OK;
}

const Impl gemm_openblas = {.name = "openblas",
                            .devices = DEVICE_CPU,
                            .vendor = true,
                            .open = openblas_open,
                            .supports = supports,
                            .run = run};
