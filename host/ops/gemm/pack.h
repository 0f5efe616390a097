/* Which of a gemm's operands the tensor cores read in place, and packed copies of the others. */
#pragma once

#include "kernels/tile/pack_args.h"
#include "ops/gemm/problem.h"

/* a, or the transpose of b, as it is read: batch x rows x depth if `k_major`, and else batch x depth x rows.
 * A batch that repeats one matrix has a size of 1. */
typedef struct {
    Tensor view;
    bool k_major;
} PackedOperand;

typedef struct {
    PackedOperand a, b;
    PackArgs jobs;
    Tensor magnitudes; /* of both jobs, if they split */
} PackedOperands;

/* Whether a kernel can read a batch of matrices by their rows. */
typedef bool Readable(const Tensor *matrices);

/* Whether the rows are contiguous, and each starts on a chunk. */
Readable gemm_rows_are_aligned;

/* Whether they end on one too. */
Readable gemm_rows_are_chunks;

/* Which operands a kernel can read whichever way round they lie. It reads the others only along k. */
typedef enum { TRANSPOSES_NOTHING, TRANSPOSES_HALVES, TRANSPOSES_HALVES_AND_TF32_A } Transposes;

/* What a kernel can read in place. */
typedef struct {
    Readable *is_readable;
    Transposes transposes;
} OperandReader;

/* Whether either operand cannot be read where it is. */
bool gemm_needs_packing(const GemmProblem *problem, OperandReader reader);

/* Takes workspace for each such operand. */
Status gemm_reserve_operands(Context *context, const GemmProblem *problem, OperandReader reader,
                             PackedOperands *operands);

/* Fills that workspace. */
Status gemm_pack_operands(const Context *context, const GemmProblem *problem, const PackedOperands *operands);

/* As a matrix of rows x depth, whichever is contiguous. */
GemmOperand gemm_operand_of(const PackedOperand *operand);

/* The operands' scales and the problem's bias. */
FinishArgs gemm_finish_args(const GemmProblem *problem, const PackedOperands *operands);

/* Whether the tensor cores are quicker than the other families, and with "split" no less accurate than FMAs.
 * If not, STATUS_UNSUPPORTED, unless the parameters ask for a tile. */
Status gemm_packing_pays(const GemmProblem *problem, const int *params);
