/* Picks the instance of kernels/map that a problem needs. */
#include "core/util.h"
#include "kernels/map/args.h"
#include "ops/launch.h"
#include "ops/map/problem.h"

#include <stdio.h>
#include <string.h>

_Static_assert(MAP_OPERANDS == 1 + MAP_MAX_INPUTS && COUNT_OF(((MapArgs *)0)->dims) == MAX_RANK,
               "MapArgs is too small");

enum {
    PACKET_BYTES = 16,
    FEWEST_PACKED = 1 << 15, /* below this a launch takes as long either way, so one instance serves */
    SHORTEST_TILED = 16,
};

/* `args` starts as zeros. */
static void fill_arguments(const MapProblem *problem, MapArgs *args) {
    const Shape *shape = &problem->operands[0].shape;
    for (int d = 0; d < shape->rank; d++)
        args->dims[d].size = shape->sizes[shape->rank - 1 - d];
    for (int i = 0; i <= map_infos[problem->function].arity; i++) {
        const Tensor *operand = &problem->operands[i];
        if (operand->storage)
            args->operands.data[i] = tensor_data(operand);
        else
            args->operands.constants[i] = value_bits(problem->constants[i], problem->working);
        for (int d = 0; d < shape->rank; d++)
            args->dims[d].strides[i] = operand->strides[shape->rank - 1 - d];
    }
}

/* Whether operand `i` can move in aligned packets of `width` along dimension `along`. */
static bool packs(const MapProblem *problem, const MapArgs *args, int i, int along, int64_t width) {
    const Tensor *operand = &problem->operands[i];
    if (!operand->storage || (i > 0 && args->dims[along].strides[i] == 0)) return true;
    if (args->dims[along].strides[i] != 1) return false;
    if (operand->shape.rank > 1 && args->dims[along].size % width != 0) return false;
    for (int d = 0; d < operand->shape.rank; d++)
        if (d != along && args->dims[d].strides[i] % width != 0) return false;
    return (uintptr_t)args->operands.data[i] % (width * dtype_size(operand->dtype)) == 0;
}

static int widest_packet(const MapProblem *problem) {
    return (int)(PACKET_BYTES / max_i64(dtype_size(problem->operands[0].dtype), dtype_size(problem->input)));
}

typedef struct {
    int function, out, working, input, rank, width, huge;
} Instance;

/* Spelling an instance's name and looking it up would be a third of the host's work for a small op, so each
 * function remembers its latest. */
static Status find_kernel(Device *device, Instance instance, Kernel **kernel) {
    static struct {
        Instance instance;
        Kernel *kernel;
    } latest[MAP_FUNCTION_COUNT];
    __typeof__(latest[0]) *entry = &latest[instance.function];
    if (!entry->kernel || entry->kernel->device != device ||
        memcmp(&entry->instance, &instance, sizeof instance) != 0) {
        char name[64];
        snprintf(name, sizeof name, "map<%s, %s, %s, %s, %d, %d, %s>", map_infos[instance.function].functor,
                 dtype_name(instance.out), dtype_name(instance.working), dtype_name(instance.input),
                 instance.rank, instance.width, instance.huge ? "i64" : "u32");
        TRY(kernel_builtin(device, device->info.compute, "map/map.cu", name, &entry->kernel));
        entry->instance = instance;
    }
    *kernel = entry->kernel;
    return STATUS_OK;
}

static Status launch_map(Context *context, const MapProblem *problem, MapArgs *args) {
    const Tensor *out = &problem->operands[0];
    int64_t count = tensor_count(out);
    /* References run many ops on f64 vectors of every length, and should compile each only once. */
    bool is_wide_vector = out->shape.rank == 1 && widest_packet(problem) == 2;
    int width = count >= FEWEST_PACKED || is_wide_vector ? widest_packet(problem) : 1;
    for (int i = 0; width > 1 && i < MAP_OPERANDS; i++)
        if (!packs(problem, args, i, 0, width)) width = 1;

    args->operands.packets = count / width;
    Geometry geometry = {.grid = {ceil_div(count / width, (int64_t)MAP_UNROLL(width) * MAP_THREADS)},
                         .block = {MAP_THREADS}};
    Instance instance = {problem->function, out->dtype, problem->working,  problem->input,
                         out->shape.rank,   width,      count > UINT32_MAX};
    Kernel *kernel = NULL;
    TRY(find_kernel(context->device, instance, &kernel));
    return kernel_launch(kernel, geometry, (void *[]){args});
}

/* The dimension along which a copy's input runs, if it is not the output's and tiles would pay; else 0. */
static int transposed_dim(const MapProblem *problem, const MapArgs *args) {
    const MapDim *inner = &args->dims[0];
    if (problem->function != MAP_COPY || inner->strides[0] != 1 || inner->strides[1] <= 1) return 0;
    for (int d = 1; d < problem->operands[0].shape.rank; d++)
        if (args->dims[d].strides[1] == 1 && min_i64(args->dims[d].size, inner->size) >= SHORTEST_TILED)
            return d;
    return 0;
}

static Status launch_transpose(Context *context, const MapProblem *problem, MapArgs *args, int dim) {
    const Tensor *out = &problem->operands[0];
    MapDim along_input = args->dims[dim];
    args->dims[dim] = args->dims[1];
    args->dims[1] = along_input;

    int width = widest_packet(problem);
    if (!packs(problem, args, 0, 0, width) || !packs(problem, args, 1, 1, width)) width = 1;
    int64_t blocks = 1;
    for (int d = 0; d < out->shape.rank; d++)
        blocks *= ceil_div(args->dims[d].size, d < 2 ? TRANSPOSE_TILE : 1);
    return launch(context, "map/transpose.cu", (Geometry){.grid = {blocks}, .block = {MAP_THREADS}}, args,
                  "transpose<%s, %s, %d, %d>", dtype_name(out->dtype), dtype_name(problem->input),
                  out->shape.rank, width);
}

static Status run_on_gpu(Context *context, const void *description) {
    const MapProblem *problem = description;
    MapArgs args = {0};
    fill_arguments(problem, &args);
    int dim = transposed_dim(problem, &args);
    return dim ? launch_transpose(context, problem, &args, dim) : launch_map(context, problem, &args);
}

const Impl map_cuda = {.name = "cuda", .devices = DEVICE_CUDA, .run = run_on_gpu};
