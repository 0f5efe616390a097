#include "kernels/check/tally.h"

#include "core/util.h"
#include "core/view.h"
#include "ops/map/copy.h"
#include "ops/tally/problem.h"

enum { PIECE_ELEMENTS = 1 << 22 }; /* of an input that crosses from another device at a time */

double squares_norm(Squares squares) {
    if (isnan(squares.medium)) return NAN;
    return hypot(hypot(sqrt(squares.large) * SQUARES_RESCALE, sqrt(squares.medium)),
                 sqrt(squares.small) / SQUARES_RESCALE);
}

/* Puts the dimensions in the order in which the wider of the result and the answer lies in memory. */
static void simplify(TallyProblem *problem) {
    Tensor *got = &problem->operands[TALLY_GOT], *want = &problem->operands[TALLY_WANT];
    bool by_want = dtype_size(want->dtype) > dtype_size(got->dtype) && !tensor_repeats_elements(want);
    views_simplify((Tensor *[]){by_want ? want : got, by_want ? got : want, &problem->operands[TALLY_BOUND],
                                &problem->operands[TALLY_POSITION]},
                   TALLY_OPERANDS);
}

static int64_t partial_count(const Device *device, int64_t elements) {
    if (device->kind == DEVICE_CPU) return 1;
    return min_i64(ceil_div(elements, (int64_t)TALLY_THREADS * TALLY_UNROLL),
                   (int64_t)device->info.sm_count * TALLY_BLOCKS_PER_SM);
}

static Status add_local(TallyProblem problem, Device *device, Tally *tally) {
    simplify(&problem);
    int64_t count = partial_count(op_executor(device), tensor_count(&problem.operands[TALLY_GOT]));
    Tensor fetched = {0};
    Status status = tensor_create(&problem.partials, (Shape){2, {count, sizeof(Tally)}}, DTYPE_U8, device);
    if (status == STATUS_OK) status = op_run(&tally_op, NULL, device, &problem);
    if (status == STATUS_OK) status = op_fetch(&problem.partials, &fetched);
    for (int64_t i = 0; status == STATUS_OK && i < count; i++)
        tally_merge(tally, (const Tally *)tensor_data(&fetched) + i);
    tensor_release(&fetched);
    tensor_release(&problem.partials);
    return status;
}

/* The view with each element once, where it was broadcast. */
static Tensor unexpanded(Tensor tensor) {
    for (int d = 0; d < tensor.shape.rank; d++)
        if (tensor.strides[d] == 0) tensor.shape.sizes[d] = 1;
    return tensor;
}

static bool is_elsewhere(const Tensor *tensor, const Device *device) {
    return tensor->storage && tensor_device(tensor) != device;
}

/* Points `input` at a copy on `device`, if it is not there. The caller releases `copy`. */
static Status bring(Tensor *input, Device *device, Tensor *copy) {
    if (!is_elsewhere(input, device)) return STATUS_OK;
    Tensor source = unexpanded(*input);
    Shape shape = input->shape;
    TRY(op_contiguous(&source, source.dtype, device, copy));
    *input = *copy;
    return view_expand(input, shape);
}

static Status add_piece(TallyProblem problem, Device *device, Tally *tally) {
    Tensor want = {0}, bound = {0};
    Status status = bring(&problem.operands[TALLY_WANT], device, &want);
    if (status == STATUS_OK) status = bring(&problem.operands[TALLY_BOUND], device, &bound);
    if (status == STATUS_OK) status = add_local(problem, device, tally);
    tensor_release(&want);
    tensor_release(&bound);
    return status;
}

/* The outermost dimension of an input that is too large to cross at once, or -1. */
static int dim_to_split(const TallyProblem *problem, const Device *device) {
    for (int t = TALLY_WANT; t <= TALLY_BOUND; t++) {
        Tensor stored = unexpanded(problem->operands[t]);
        if (!is_elsewhere(&stored, device) || tensor_count(&stored) <= PIECE_ELEMENTS) continue;
        for (int d = 0; d < stored.shape.rank; d++)
            if (stored.shape.sizes[d] > 1) return d;
    }
    return -1;
}

static TallyProblem narrowed(TallyProblem problem, int dim, int64_t first, int64_t length) {
    for (int t = 0; t < TALLY_OPERANDS; t++)
        view_narrow(&problem.operands[t], dim, first, length);
    return problem;
}

static Status add_in_pieces(TallyProblem problem, Device *device, Tally *tally) {
    int dim = dim_to_split(&problem, device);
    if (dim < 0) return add_piece(problem, device, tally);
    int64_t size = problem.operands[TALLY_GOT].shape.sizes[dim], half = size / 2;
    TRY(add_in_pieces(narrowed(problem, dim, 0, half), device, tally));
    return add_in_pieces(narrowed(problem, dim, half, size - half), device, tally);
}

/* One that is left out becomes a broadcast `dtype` with no storage. */
static Status take_input(const Tensor *given, const char *name, Shape shape, DType dtype, Tensor *operand) {
    *operand = given ? *given : (Tensor){.dtype = dtype};
    if (given) TRY(op_input(tensor_device(given), given, name));
    return view_expand(operand, shape);
}

static Status take_mask(const TallyRequest *request, Tensor *positions) {
    const Tensor *mask = request->mask;
    *positions = tensor_layout(request->got->shape, DTYPE_BOOL);
    if (!mask) return STATUS_OK;
    TRY(op_output(tensor_device(request->got), mask, "the mask"));
    TRY(op_expect(mask, request->got->shape, DTYPE_BOOL));
    if (!tensor_is_contiguous(mask)) return fail(STATUS_INVALID, "the mask must be contiguous");
    TRY(op_apart(mask, request->got, "the result"));
    if (request->want) TRY(op_apart(mask, request->want, "the answer"));
    if (request->bound) TRY(op_apart(mask, request->bound, "the bound"));
    positions->storage = mask->storage;
    positions->offset = mask->offset;
    return STATUS_OK;
}

Status op_tally(const TallyRequest *request, Tally *tally) {
    const Tensor *got = request->got, *want = request->want, *bound = request->bound;
    Device *device = tensor_device(got);
    if (bound && bound->dtype != DTYPE_F64)
        return fail(STATUS_INVALID, "the bound must be f64, got %s", dtype_name(bound->dtype));
    if (request->rule.bitwise && want && want->dtype != got->dtype)
        return fail(STATUS_INVALID, "cannot compare the bits of %s and %s", dtype_name(got->dtype),
                    dtype_name(want->dtype));
    TRY(device_may_wait(device));

    TallyProblem problem = {.rule = request->rule};
    TRY(take_input(got, "the result", got->shape, got->dtype, &problem.operands[TALLY_GOT]));
    TRY(take_input(want, "the answer", got->shape, got->dtype, &problem.operands[TALLY_WANT]));
    TRY(take_input(bound, "the bound", got->shape, DTYPE_F64, &problem.operands[TALLY_BOUND]));
    TRY(take_mask(request, &problem.operands[TALLY_POSITION]));
    *tally = (Tally){0};
    if (tensor_count(got) == 0) return STATUS_OK;
    TRY(add_in_pieces(problem, device, tally));
    tally->worst -= problem.operands[TALLY_POSITION].offset; /* of a mask that is a view */
    return STATUS_OK;
}
