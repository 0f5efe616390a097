#include "ops/cudnn_search.h"

#include "core/util.h"
#include "ops/stopwatch.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROPOSALS = 128, /* from one heuristic */
    TIMED_RUNS = 3,      /* after the first, which also loads the kernel */
    WORKSPACE_SHARE = 8, /* a plan may use this fraction of the device's memory */
};

/* A plan this many times slower than the best gets no further runs. */
static const double HOPELESS = 1.3;

typedef struct {
    Device *device;
    CudnnRequest request;
    const void *description; /* a kept entry has its own copy, just after it */
    CudnnPlan plan;
} Entry;

typedef struct {
    Entry *entry;
    cudnnHandle_t handle;
    void *const *operands;
    Descriptors parts; /* what plans are made from; they keep copies */
    int64_t tried;
    double seconds; /* of the entry's plan */
    bool short_of_memory;
} Search;

static Status execute(const Search *search, const CudnnPlan *plan, void *workspace) {
    int count = (int)search->entry->request.operand_count;
    return cudnn_execute(search->handle, plan, search->operands, count, workspace);
}

/* Evicting the cache first also gives the host time to queue the plan before the span starts. */
static Status time_once(const Search *search, const CudnnPlan *plan, void *workspace, double *seconds) {
    Stopwatch watch = {0};
    Sample sample = {0};
    Status status = stopwatch_start(&watch, search->entry->device, (StopwatchOptions){.flush = true});
    if (status == STATUS_OK) status = execute(search, plan, workspace);
    if (status == STATUS_OK) status = stopwatch_stop(&watch, &sample);
    stopwatch_release(&watch);
    *seconds = fmin(*seconds, sample.seconds);
    return status;
}

static Status time_plan(const Search *search, const CudnnPlan *plan, double *seconds) {
    Tensor workspace;
    Status status =
        tensor_create(&workspace, (Shape){1, {plan->workspace_bytes}}, DTYPE_U8, search->entry->device);
    if (status == STATUS_OK) status = execute(search, plan, tensor_data(&workspace));
    *seconds = INFINITY;
    for (int run = 0; status == STATUS_OK && run < TIMED_RUNS; run++) {
        status = time_once(search, plan, tensor_data(&workspace), seconds);
        if (*seconds > HOPELESS * search->seconds) break;
    }
    tensor_release(&workspace);
    return status;
}

/* Heuristics also propose what turns out not to work, so only a dead device ends the search. */
static Status try_config(Search *search, Descriptor config) {
    Entry *entry = search->entry;
    uint64_t notes = 0;
    TRY(cudnn_notes(&search->parts, config, &notes));
    if (notes & entry->request.banned_notes) return STATUS_OK;

    CudnnPlan plan = {0};
    double seconds = 0;
    Status status = cudnn_plan(search->handle, config, &plan);
    if (plan.workspace_bytes > entry->device->info.memory_bytes / WORKSPACE_SHARE)
        status = STATUS_UNSUPPORTED;
    if (status == STATUS_OK && entry->request.candidates > 1) status = time_plan(search, &plan, &seconds);
    search->tried += status == STATUS_OK;
    search->short_of_memory |= status == STATUS_NO_MEMORY;
    if (status == STATUS_OK && seconds < search->seconds) {
        CudnnPlan beaten = entry->plan;
        entry->plan = plan;
        search->seconds = seconds;
        plan = beaten;
    }
    descriptors_release(&plan.owner);
    return status == STATUS_FAULT ? status : STATUS_OK;
}

/* The fallback list is slow engines that take nearly everything, for when the heuristic's all fail. */
static Status search_plans(Search *search) {
    static const cudnnBackendHeurMode_t modes[] = {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK};
    Entry *entry = search->entry;
    Descriptor graph, configs[MAX_PROPOSALS];
    TRY(entry->request.build(&search->parts, search->handle, entry->description, &graph));
    for (int m = 0; m < COUNT_OF(modes) && search->tried < entry->request.candidates; m++) {
        int64_t count = MAX_PROPOSALS;
        Status status = cudnn_propose(&search->parts, graph, modes[m], configs, &count);
        if (status == STATUS_UNSUPPORTED) continue;
        TRY(status);
        for (int64_t i = 0; i < count && search->tried < entry->request.candidates; i++)
            TRY(try_config(search, configs[i]));
    }
    if (search->tried == 0 && search->short_of_memory)
        return fail(STATUS_NO_MEMORY, "out of memory for cuDNN's workspace");
    return STATUS_OK;
}

static int compare(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->device != b->device) return a->device < b->device ? -1 : 1;
    int order = memcmp(&a->request, &b->request, sizeof a->request);
    return order ? order : memcmp(a->description, b->description, a->request.description_size);
}

/* An entry with no plan records that there is none, so that "auto" does not search again. */
static void *entries;

static Status add_entry(const Entry *key, cudnnHandle_t handle, void *const *operands) {
    Entry *entry = malloc(sizeof *entry + key->request.description_size);
    if (!entry) return out_of_host_memory();
    *entry = *key;
    entry->description = memcpy(entry + 1, key->description, key->request.description_size);
    Search search = {.entry = entry, .handle = handle, .operands = operands, .seconds = INFINITY};
    Status status = search_plans(&search);
    descriptors_release(&search.parts);
    if (status == STATUS_OK && !tsearch(entry, &entries, compare)) status = out_of_host_memory();
    if (status != STATUS_OK) {
        descriptors_release(&entry->plan.owner);
        free(entry);
    }
    return status;
}

Status cudnn_run(Context *context, const CudnnRequest *request, const void *description,
                 void *const *operands) {
    cudnnHandle_t handle;
    TRY(cudnn_handle(context->device, &handle));
    Entry key = {.device = context->device, .request = *request, .description = description};
    if (context->device->recording && !tfind(&key, &entries, compare)) key.request.candidates = 1;
    if (!tfind(&key, &entries, compare)) TRY(add_entry(&key, handle, operands));
    const CudnnPlan *plan = &(*(Entry **)tfind(&key, &entries, compare))->plan;
    if (!plan->descriptor) return fail(STATUS_UNSUPPORTED, "cuDNN has no engine for this problem");

    void *workspace;
    TRY(context_workspace(context, plan->workspace_bytes, &workspace));
    return cudnn_execute(handle, plan, operands, (int)request->operand_count, workspace);
}
