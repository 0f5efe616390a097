/* OpenBLAS, opened on first use. Its few functions are declared here, so that building needs no header. */
#pragma once

#include "core/status.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR = 102, CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE = 112 };

typedef struct {
    const char *(*openblas_get_config)(void);
    void (*cblas_sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                        const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*cblas_dgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha,
                        const double *a, int lda, const double *b, int ldb, double beta, double *c, int ldc);
    void (*cblas_sgemv)(int order, int transpose, int m, int n, float alpha, const float *a, int lda,
                        const float *x, int incx, float beta, float *y, int incy);
    void (*cblas_dgemv)(int order, int transpose, int m, int n, double alpha, const double *a, int lda,
                        const double *x, int incx, double beta, double *y, int incy);
} OpenBlas;

/* Valid once openblas_open has succeeded. */
extern OpenBlas openblas;

Status openblas_open(void);
