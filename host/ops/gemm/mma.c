/* tuned's kernels on mma.sync: which tile, and the launch. */
#include "core/util.h"
#include "kernels/tile/mma/args.h"
#include "ops/gemm/pack.h"
#include "ops/gemm/tuned.h"

enum { MAX_SIDE = 1 << 30 }; /* the kernel counts rows, columns and k in 32 bits */

/* The shares are of wgmma's peak, on an H200. */
static TileShape shapes[] = {
    {.bm = 128, .bn = 256, .tm = 8, .tn = 16, .step = 64, .stages = 4, .resident = 1, .share = {0.64, 0.6}},
    {.bm = 128, .bn = 128, .tm = 8, .tn = 16, .step = 64, .stages = 4, .resident = 2, .share = {0.62, 0.5}},
    {.bm = 64, .bn = 128, .tm = 4, .tn = 16, .step = 128, .stages = 3, .resident = 2, .share = {0.5, 0.36}},
    {.bm = 128, .bn = 64, .tm = 8, .tn = 8, .step = 128, .stages = 3, .resident = 2, .share = {0.42, 0.39}},
    {.bm = 128, .bn = 32, .tm = 4, .tn = 8, .step = 128, .stages = 3, .resident = 2, .share = {0.28, 0.21}},
    {.bm = 32, .bn = 64, .tm = 2, .tn = 8, .step = 128, .stages = 4, .resident = 3, .share = {0.21, 0.21}},
    {.bm = 16, .bn = 128, .tm = 2, .tn = 8, .step = 128, .stages = 4, .resident = 2, .share = {0.17, 0.17}},
    {0},
};

/* "split" keeps two sets of sums and of fragments, so a warp has half as many outputs. */
static TileShape split_shapes[] = {
    {.bm = 128, .bn = 128, .tm = 8, .tn = 8, .step = 128, .stages = 4, .resident = 1, .share = {0.5, 0.47}},
    {.bm = 64, .bn = 64, .tm = 4, .tn = 8, .step = 128, .stages = 3, .resident = 3, .share = {0.48, 0.36}},
    {.bm = 128, .bn = 32, .tm = 4, .tn = 8, .step = 128, .stages = 3, .resident = 2, .share = {0.4, 0.33}},
    {0},
};

/* fp8 keeps two sets of sums too, and a step is a block of its scales. Hopper only imitates the instruction,
 * so these shares are not measured: they are those of the tiles above that are most alike. */
static TileShape fp8_shapes[] = {
    {.bm = 128, .bn = 128, .tm = 8, .tn = 8, .step = 128, .stages = 4, .resident = 1, .share = {0.5, 0.47}},
    {.bm = 64, .bn = 64, .tm = 4, .tn = 8, .step = 128, .stages = 3, .resident = 3, .share = {0.42, 0.32}},
    {.bm = 128, .bn = 32, .tm = 4, .tn = 8, .step = 128, .stages = 3, .resident = 2, .share = {0.28, 0.21}},
    {.bm = 16, .bn = 128, .tm = 2, .tn = 8, .step = 128, .stages = 4, .resident = 2, .share = {0.17, 0.17}},
    {0},
};

TileSet gemm_mma_tiles = {
    .name = "gemm mma", .loop = &mma_loop, .shapes = shapes, .overhead = 10, .shared_overhead = 70};
TileSet gemm_split_tiles = {.name = "gemm split",
                            .loop = &mma_split_loop,
                            .shapes = split_shapes,
                            .overhead = 20,
                            .shared_overhead = 480};
TileSet gemm_fp8_tiles = {
    .name = "gemm fp8", .loop = &mma_loop, .shapes = fp8_shapes, .overhead = 10, .shared_overhead = 70};

static const OperandReader reader = {gemm_rows_are_chunks, TRANSPOSES_HALVES};

bool gemm_mma_packs(const GemmProblem *problem) {
    return gemm_needs_packing(problem, reader);
}

static TileRequest request_of(const GemmProblem *problem) {
    bool split = problem->options.precision == PRECISION_SPLIT;
    DType dtype = problem->a.dtype;
    const TileSet *set = split ? &gemm_split_tiles : dtype_is_fp8(dtype) ? &gemm_fp8_tiles : &gemm_mma_tiles;
    return gemm_tile_request(problem, set, dtype, dtype_of_sums(dtype));
}

Status gemm_mma_supports(const void *data, const int *params, const DeviceInfo *device) {
    const GemmProblem *problem = data;
    TRY(gemm_packing_pays(problem, params));
    if (problem->m > MAX_SIDE || problem->n > MAX_SIDE || problem->k > MAX_SIDE)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles for %s need sizes up to 2^30",
                    dtype_name(problem->a.dtype));
    TileRequest request = request_of(problem);
    return mma_tiles_support(&request, params, device);
}

Status gemm_mma_run(Context *context, const void *data) {
    const GemmProblem *problem = data;
    TileRequest request = request_of(problem);
    PackedOperands operands;
    TilePlan plan;
    TRY(gemm_reserve_operands(context, problem, reader, &operands));
    TRY(tiles_plan(context, &request, &plan));
    MmaArgs args = {.work = {gemm_args(problem, 0), plan.schedule},
                    .a = gemm_operand_of(&operands.a),
                    .b = gemm_operand_of(&operands.b),
                    .finish = gemm_finish_args(problem, &operands)};

    DType in = problem->a.dtype, out = args.work.gemm.residues ? DTYPE_I32 : problem->out.dtype;
    TRY(gemm_pack_operands(context, problem, &operands));
    TRY(launch(context, "gemm/mma.cu", plan.geometry, &args, "mma_gemm<%s, %s, %s, %s, %s>", plan.arguments,
               dtype_is_fp8(in) ? gemm_elements(problem) : arithmetic_operand(in, problem->options.precision),
               major_name(operands.a.k_major), major_name(operands.b.k_major), dtype_name(out)));
    return gemm_add_partials(context, &args.work, plan.cost, request.sum, problem->out.dtype);
}
