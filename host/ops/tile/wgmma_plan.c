/* Chooses the tensor-core kernel's tile, cluster and split of k: it estimates the time of every one. */
#include "ops/tile/wgmma_plan.h"

#include "core/hash.h"
#include "core/util.h"
#include "ops/tile/costs.h"

#include <math.h>
#include <stdio.h>

enum {
    MIN_BM = 16,
    PAIR_BM = 128, /* of two warpgroups */
    MAX_BM = 192,
    MIN_BN = 64,
    BN_STEP = 16,
    MAX_BN = 256,
    MAX_TALL_BN = 192,  /* three warpgroups have fewer registers each */
    MAX_SPLIT_BN = 128, /* "split" keeps three sets of sums */
    MAX_CLUSTER = 8,
    MAX_TILES = 1 << 30,
    MAX_GRID_SIDE = 65535, /* in y and z */
    RECENT_PLANS = 61,
};

static bool allows(int param, int value) {
    return param == 0 || param == value;
}

/* A tile of fewer rows than a warpgroup sums needs a stage of whole squares, unless `a` is K-major. */
static int min_bm(const WgmmaShape *shape) {
    if (shape->gathered || shape->split) return WGMMA_GROUP_ROWS;
    return shape->a_k_major ? MIN_BM : LINE_BYTES / shape->in_bytes;
}

/* Three warpgroups have no registers for a second set of sums, or for the old values of c. */
static int max_bm(const WgmmaShape *shape) {
    return shape->overwrites && !shape->fp8 && !shape->gathered ? MAX_BM : PAIR_BM;
}

static int max_bn(const WgmmaShape *shape, int bm) {
    if (shape->split || shape->scaling == WGMMA_SCALES_COLUMNS) return MAX_SPLIT_BN;
    return bm > PAIR_BM ? MAX_TALL_BN : MAX_BN;
}

/* The parts of an fp8 tile are of one width, and each lies within a block of the scales. */
static bool has_width(const WgmmaShape *shape, int bn) {
    if (shape->scaling == WGMMA_SCALES_STAGES) return bn == power_of_two_above(bn);
    return !shape->fp8 || bn <= WGMMA_WHOLE_FP8_COLUMNS || bn % (2 * BN_STEP) == 0;
}

/* Blocks that share k exchange plain sums, and have a grid in the shape of the tiles. Residues are bytes. */
static bool can_share_k(const WgmmaShape *shape, int splits) {
    return !shape->gathered && !shape->split && shape->out_bytes > 1 && shape->n / MIN_BN < MAX_GRID_SIDE &&
           shape->batch * max_i64(splits, 1) * MAX_CLUSTER <= MAX_GRID_SIDE;
}

static Status tile_exists(const WgmmaShape *shape, int bm, int bn) {
    if (bm && (bm < min_bm(shape) || bm > max_bm(shape) || (bm != MAX_BM && bm != power_of_two_above(bm))))
        return fail(STATUS_UNSUPPORTED,
                    "tuned has no tile with bm = %d for this problem: bm is %sa power of two from %d to %d",
                    bm, max_bm(shape) == MAX_BM ? "192, or " : "", min_bm(shape), PAIR_BM);
    if (bn && (bn < MIN_BN || bn > max_bn(shape, bm) || bn % BN_STEP))
        return fail(STATUS_UNSUPPORTED,
                    "tuned has no tile with bm = %d and bn = %d for this problem: bn is a multiple of %d "
                    "from %d to %d",
                    bm, bn, BN_STEP, MIN_BN, max_bn(shape, bm));
    if (bn && !has_width(shape, bn))
        return fail(STATUS_UNSUPPORTED,
                    "tuned has no tile with bn = %d for fp8 with these scales: try 64, 128 or 256", bn);
    return STATUS_OK;
}

static Status cluster_exists(const WgmmaShape *shape, const int *params) {
    int64_t along_k = max_i64(params[TUNED_CLUSTER_K], 1);
    if (along_k != power_of_two_above(along_k))
        return fail(STATUS_UNSUPPORTED, "cluster_k must be 1, 2, 4 or 8, got %d", params[TUNED_CLUSTER_K]);
    if (max_i64(params[TUNED_CLUSTER_M], 1) * max_i64(params[TUNED_CLUSTER_N], 1) * along_k > MAX_CLUSTER)
        return fail(STATUS_UNSUPPORTED, "tuned's clusters have at most %d blocks", MAX_CLUSTER);
    if (along_k > 1 && !can_share_k(shape, params[TUNED_SPLITS]))
        return fail(STATUS_UNSUPPORTED,
                    "cluster_k must be 1 with precision \"split\", and with more tiles than a grid can hold");
    return STATUS_OK;
}

Status wgmma_plan_exists(const WgmmaShape *shape, const int *params) {
    TRY(tile_exists(shape, params[TUNED_BM], params[TUNED_BN]));
    TRY(cluster_exists(shape, params));
    if (shape->batch * ceil_div(shape->m, min_bm(shape)) * ceil_div(shape->n, MIN_BN) >= MAX_TILES)
        return fail(STATUS_UNSUPPORTED, "tuned's tiles must number fewer than 2^30");
    return STATUS_OK;
}

/* Multiprocessors come in groups that no cluster can span, whose sizes are even but differ from chip to chip.
 */
static int wave_of(const WgmmaPlan *plan, const DeviceInfo *device) {
    int blocks = plan->cluster_m * plan->cluster_n * plan->cluster_k;
    return blocks <= 2 ? device->sm_count / blocks : (int)max_i64(device->sm_count * 10 / 11 / blocks, 1);
}

typedef struct {
    const WgmmaShape *shape;
    const int *params;
    const DeviceInfo *device;
    WgmmaPlan best;
} Search;

/* Clusters that share k split either all of their tiles or none. */
static void try_splits(Search *search, WgmmaPlan plan, int splits) {
    plan.schedule =
        gemm_split_last_wave(plan.schedule, search->shape->k, plan.cluster_tile.bk * plan.cluster_k, splits,
                             plan.cluster_k > 1 ? MAX_TILES : plan.wave);
    wgmma_lay_out(search->shape, search->device, &plan);
    plan.nanoseconds = wgmma_estimate(search->shape, &plan);
    if (plan.nanoseconds < search->best.nanoseconds) search->best = plan;
}

static void try_cluster(Search *search, WgmmaPlan plan) {
    const WgmmaShape *shape = search->shape;
    plan.cluster_tile = (TileCost){.bm = plan.cluster_m * plan.bm,
                                   .bn = plan.cluster_n * plan.bn,
                                   .bk = LINE_BYTES / shape->in_bytes,
                                   .sum_bytes = 4};
    plan.schedule = gemm_whole_tiles(shape->batch, shape->m, shape->n, plan.cluster_tile);
    plan.wave = wave_of(&plan, search->device);
    int splits = search->params[TUNED_SPLITS], tiles = plan.schedule.whole_tiles;
    if (plan.cluster_k > 1 && tiles > plan.wave && !search->params[TUNED_CLUSTER_K]) return;

    try_splits(search, plan, splits ? splits : 1);
    int left_over = plan.cluster_k > 1 ? tiles : tiles % plan.wave;
    for (int ways = splits == 0 && left_over > 0 ? plan.wave / left_over : 1; ways > 1; ways /= 2)
        try_splits(search, plan, ways);
}

/* `splits = 1` asks that k not be divided at all. */
static void try_tile(Search *search, int bm, int bn) {
    const int *params = search->params;
    bool shares_k = params[TUNED_CLUSTER_K] || (params[TUNED_SPLITS] == 0 && can_share_k(search->shape, 1));
    for (int m = 1; m <= 2; m++)
        for (int n = 1; n <= 2; n++)
            for (int k = 1; m * n * k <= (shares_k ? MAX_CLUSTER : m * n); k *= 2)
                if (allows(params[TUNED_CLUSTER_M], m) && allows(params[TUNED_CLUSTER_N], n) &&
                    allows(params[TUNED_CLUSTER_K], k))
                    try_cluster(
                        search,
                        (WgmmaPlan){.bm = bm, .bn = bn, .cluster_m = m, .cluster_n = n, .cluster_k = k});
}

static WgmmaPlan quickest(const WgmmaShape *shape, const int *params, const DeviceInfo *device) {
    Search search = {shape, params, device, .best.nanoseconds = INFINITY};
    for (int bm = max_bm(shape); bm >= min_bm(shape); bm = bm > PAIR_BM ? PAIR_BM : bm / 2)
        for (int bn = max_bn(shape, bm); bn >= MIN_BN; bn -= BN_STEP)
            if (has_width(shape, bn) && allows(params[TUNED_BM], bm) && allows(params[TUNED_BN], bn))
                try_tile(&search, bm, bn);
    return search.best;
}

/* A search takes longer than a launch, so recent answers are kept. */
WgmmaPlan wgmma_plan(const WgmmaShape *shape, const int *params, const DeviceInfo *device) {
    static struct {
        Hash key;
        WgmmaPlan plan;
    } recent[RECENT_PLANS];
    const int64_t sizes[] = {shape->batch, shape->m, shape->n, shape->k, shape->dram_bytes};
    const int traits[] = {shape->in_bytes,  shape->out_bytes,         shape->split,
                          shape->fp8,       shape->scaling,           shape->a_k_major,
                          shape->b_k_major, shape->gathered,          shape->overwrites,
                          shape->early,     shape->a_straddles,       shape->b_straddles,
                          device->sm_count, device->shared_per_block, costs_edition};
    Hash key = hash_bytes(hash_bytes(HASH_START, sizes, sizeof sizes), traits, sizeof traits);
    key = hash_bytes(key, params, TUNED_PARAMS * sizeof *params);
    int slot = (int)((uint64_t)key % RECENT_PLANS);
    if (recent[slot].key != key) {
        recent[slot].plan = quickest(shape, params, device);
        recent[slot].key = key;
    }
    return recent[slot].plan;
}

Status wgmma_prepare(Context *context, const WgmmaShape *shape, WgmmaPlan *plan) {
    int32_t split_tiles = plan->schedule.split_tiles;
    TRY(gemm_reserve_partials(context, plan->cluster_tile, &plan->schedule));
    if (plan->schedule.split_tiles != split_tiles) wgmma_lay_out(shape, context->info, plan);
    return STATUS_OK;
}

WgmmaTileName wgmma_tile_name(const WgmmaShape *shape, const WgmmaPlan *plan) {
    static const char *const jobs[] = {"WGMMA_ONE_TILE", "WGMMA_ONE_PART", "WGMMA_MANY_JOBS"};
    WgmmaTileName name;
    snprintf(name.text, sizeof name.text, "WgmmaTile<%d, %d, %s, %s, %s, Cluster<%d, %d, %d>>",
             (int)max_i64(plan->bm, WGMMA_GROUP_ROWS), plan->bn, major_name(shape->a_k_major),
             major_name(shape->b_k_major), jobs[plan->jobs], plan->cluster_m, plan->cluster_n,
             plan->cluster_k);
    return name;
}
