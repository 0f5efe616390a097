#include "core/view.h"
#include "ops/map/problem.h"

#define MAP_FUNCTION(id, Functor, name, arity, takes, yields, ...) {#Functor, name, arity, takes, yields},
const MapInfo map_infos[MAP_FUNCTION_COUNT] = {MAP_FUNCTIONS};
#undef MAP_FUNCTION

const char *const map_input_names[MAP_MAX_INPUTS] = {"the first operand", "the second operand",
                                                     "the third operand"};

static const Op map_op = {.name = "map",
                          .impls = (const Impl *const[]){&map_cuda, &map_cpu, NULL},
                          .problem_size = sizeof(MapProblem)};

DType map_working_dtype(MapFunction function, DType dtype) {
    return map_infos[function].yields == YIELDS_REAL && !dtype_is_float(dtype) ? DTYPE_F64 : dtype;
}

DType map_result_dtype(MapFunction function, DType working) {
    return map_infos[function].yields == YIELDS_BOOL ? DTYPE_BOOL : working;
}

static Status check_dtypes(MapProblem *problem, const MapInput inputs[MAP_MAX_INPUTS]) {
    const MapInfo *info = &map_infos[problem->function];
    bool masked = problem->function == MAP_WHERE;
    if (masked && (!inputs[0].tensor || inputs[0].tensor->dtype != DTYPE_BOOL))
        return fail(STATUS_INVALID, "the mask must be a bool tensor, such as t:gt(0) gives");
    const Tensor *first = NULL;
    for (int i = masked; i < MAP_MAX_INPUTS; i++) {
        const Tensor *tensor = inputs[i].tensor;
        if (!first) first = tensor;
        if (tensor && tensor->dtype != first->dtype)
            return fail(STATUS_INVALID,
                        "the tensors are %s and %s, and must share a dtype: cast one with :to",
                        dtype_name(first->dtype), dtype_name(tensor->dtype));
    }
    problem->input = first ? first->dtype : problem->working;
    if (problem->working == DTYPE_BOOL && !(info->takes & TAKES_BOOLS))
        return fail(STATUS_INVALID, "bool tensors have no such arithmetic: cast with :to");
    if (dtype_is_float(problem->working) && !(info->takes & TAKES_FLOATS))
        return fail(STATUS_INVALID, "bitwise operators take integers, got %s: use :to or :bitcast first",
                    dtype_name(problem->working));
    return STATUS_OK;
}

/* A plain copy moves bits, so a NaN keeps its payload and all dtypes of one size share a kernel. */
static void copy_as_bits(MapProblem *problem) {
    DType dtype = problem->operands[0].dtype, bits = dtype_bits(dtype);
    if (problem->function != MAP_COPY || problem->input != dtype || problem->working != dtype) return;
    problem->constants[1].u = value_bits(problem->constants[1], dtype);
    problem->operands[0].dtype = problem->operands[1].dtype = problem->input = problem->working = bits;
}

Status op_map(MapFunction function, DType working, const Tensor *out, const MapInput inputs[MAP_MAX_INPUTS]) {
    Device *device = tensor_device(out);
    MapProblem problem = {.function = function, .working = working, .operands = {*out}};
    TRY(check_dtypes(&problem, inputs));
    TRY(op_output(device, out, "the tensor"));

    Tensor *tensors[1 + MAP_MAX_INPUTS] = {&problem.operands[0]};
    int count = 1;
    for (int i = 0; i < MAP_MAX_INPUTS; i++) {
        problem.constants[1 + i] = inputs[i].constant;
        if (!inputs[i].tensor) continue;
        TRY(op_input(device, inputs[i].tensor, map_input_names[i]));
        problem.operands[1 + i] = *inputs[i].tensor;
        tensors[count] = &problem.operands[1 + i];
        TRY(view_expand(tensors[count++], out->shape));
    }
    if (tensor_count(out) == 0) return STATUS_OK;
    views_simplify(tensors, count);
    copy_as_bits(&problem);
    return op_run(&map_op, NULL, device, &problem);
}

Status op_fill(const Tensor *out, Value value) {
    return op_map(MAP_COPY, out->dtype, out, (MapInput[MAP_MAX_INPUTS]){{.constant = value}});
}

uint64_t poison_bits(DType dtype) {
    return (dtype_is_float(dtype) ? UINT64_MAX : 0xa5a5a5a5a5a5a5a5U) >> (64 - 8 * dtype_size(dtype));
}

Status op_poison(const Tensor *out) {
    Tensor bits = *out;
    bits.dtype = dtype_bits(out->dtype);
    return op_fill(&bits, (Value){.u = poison_bits(out->dtype)});
}
