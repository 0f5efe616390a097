/* Chooses among the kernels of kernels/sort by the length of a row. */
#include "core/util.h"
#include "kernels/sort/args.h"
#include "ops/launch.h"
#include "ops/sort/problem.h"

enum {
    LONGEST_SHORT_ROW = 32, /* counting costs more than a radix sort from about 45 elements on an H200 */
};

/* A block's threads, and the elements that each holds in registers. */
typedef struct {
    int threads, items;
} Tile;

/* The size of a Ranker, in kernels/sort/tile.cuh. */
static int64_t ranker_bytes(Tile tile) {
    return ((int64_t)tile.threads / WARP_SIZE * SORT_DIGITS + WARP_SIZE) * (int64_t)sizeof(uint32_t);
}

static int64_t tile_size(Tile tile) {
    return (int64_t)tile.threads * tile.items;
}

static Status sort_short_rows(Context *context, DType dtype, const SortArgs *args) {
    Geometry geometry = {.grid = {ceil_div(args->rows, SORT_SHORT_THREADS / args->length)},
                         .block = {SORT_SHORT_THREADS}};
    return launch(context, "sort/short_rows.cu", geometry, args, "sort_short_rows<%s>", dtype_name(dtype));
}

static Status sort_whole_rows(Context *context, DType dtype, const SortArgs *args) {
    _Static_assert(SORT_LONGEST_WHOLE_ROW / LONGEST_SHORT_ROW < SORT_DIGITS, "a row's number is one digit");
    Tile tile = {512, SORT_LONGEST_WHOLE_ROW / 512};
    int64_t element_bytes = dtype_size(dtype) + (int64_t)sizeof(uint16_t);
    Geometry geometry = {.grid = {ceil_div(args->rows, tile_size(tile) / args->length)},
                         .block = {tile.threads},
                         .shared_bytes = tile_size(tile) * element_bytes + ranker_bytes(tile)};
    return launch(context, "sort/whole_rows.cu", geometry, args, "sort_whole_rows<%s, %d, %d>",
                  dtype_name(dtype), tile.threads, tile.items);
}

typedef struct {
    DType value, index;
    Tile tile;
} Passes;

/* The size of an OrderedTile, in kernels/sort/long_rows.cu. */
static int64_t ordered_tile_bytes(const Passes *passes) {
    return tile_size(passes->tile) * dtype_size(passes->value) + ranker_bytes(passes->tile) +
           (tile_size(passes->tile) + SORT_DIGITS + WARP_SIZE) * dtype_size(passes->index);
}

/* The larger a tile, the longer the runs that it writes: 8192 elements take 3/4 of the time of 4096. */
static Passes plan_passes(DType dtype, int64_t length, const DeviceInfo *device) {
    Passes passes = {dtype, length > UINT32_MAX ? DTYPE_U64 : DTYPE_U32, {512, 16}};
    if (dtype_size(passes.value) + dtype_size(passes.index) > 8) passes.tile.items = 10;
    if (ordered_tile_bytes(&passes) > device->shared_per_block) passes.tile.threads = 256;
    return passes;
}

static Status run_pass(Context *context, const Passes *passes, const SortArgs *args, DType written) {
    static const char file[] = "sort/long_rows.cu";
    const char *value = dtype_name(passes->value), *index = dtype_name(passes->index);
    Tile tile = passes->tile;
    Geometry tiles = {.grid = {args->rows * args->tiles}, .block = {tile.threads}};
    Geometry lines = {.grid = {args->rows * SORT_DIGITS / SORT_SCAN_WARPS},
                      .block = {(int64_t)SORT_SCAN_WARPS * WARP_SIZE}};
    TRY(launch(context, file, tiles, args, "count_digits<%s, %s, %d, %d>", value, index, tile.threads,
               tile.items));
    TRY(launch(context, file, lines, args, "scan_counts<%s>", index));
    tiles.shared_bytes = ordered_tile_bytes(passes);
    return launch(context, file, tiles, args, "move_tiles<%s, %s, %s, %d, %d>", value, index,
                  dtype_name(written), tile.threads, tile.items);
}

/* All passes but the last write to two buffers in turn. */
static Status sort_long_rows(Context *context, DType dtype, SortArgs last) {
    Passes passes = plan_passes(dtype, last.length, context->info);
    int64_t index_size = dtype_size(passes.index), count = last.rows * last.length;
    last.tiles = ceil_div(last.length, tile_size(passes.tile));
    TRY(context_workspace(context, last.rows * SORT_DIGITS * last.tiles * index_size, &last.counts));
    TRY(context_workspace(context, last.rows * SORT_DIGITS * index_size, &last.totals));

    int earlier_passes = (int)dtype_size(dtype) * 8 / SORT_DIGIT_BITS - 1;
    void *values[2] = {NULL}, *indices[2] = {NULL};
    for (int i = 0; i < 2 && i < earlier_passes; i++) {
        TRY(context_workspace(context, count * dtype_size(dtype), &values[i]));
        TRY(context_workspace(context, count * index_size, &indices[i]));
    }
    for (int i = 0; i < earlier_passes; i++) {
        SortArgs pass = last;
        pass.kept = pass.length;
        last.values = pass.sorted_values = values[i % 2];
        last.indices = pass.sorted_indices = indices[i % 2];
        last.shift += SORT_DIGIT_BITS;
        TRY(run_pass(context, &passes, &pass, passes.index));
    }
    return run_pass(context, &passes, &last, DTYPE_I64);
}

static Status run(Context *context, const void *opaque) {
    const SortProblem *problem = opaque;
    DType dtype = problem->x.dtype;
    SortArgs args = {.values = tensor_data(&problem->x),
                     .sorted_values = tensor_data(&problem->values),
                     .sorted_indices = tensor_data(&problem->indices),
                     .rows = problem->rows,
                     .length = problem->length,
                     .kept = problem->kept,
                     .descending = problem->descending};
    if (args.length <= LONGEST_SHORT_ROW) return sort_short_rows(context, dtype, &args);
    if (args.length <= SORT_LONGEST_WHOLE_ROW) return sort_whole_rows(context, dtype, &args);
    return sort_long_rows(context, dtype, args);
}

const Impl sort_cuda = {.name = "tuned", .devices = DEVICE_CUDA, .run = run};
