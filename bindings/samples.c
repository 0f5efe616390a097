/* The emulator's counts for each kernel that a function launches: one of gpu.profile's sources. */
#include "bindings/arguments.h"
#include "bindings/native.h"
#include "core/array.h"
#include "core/util.h"
#include "cpu/cpu.h"
#include "cuda/kernel.h"

#include <stdlib.h>
#include <string.h>

static const char SAMPLES[] = "gpu.LaunchSamples";

enum { MOST_LAUNCHES = 1 << 14 };
enum { SHARES = 4 }; /* a launch may take one of these shares of the effort that is left */

typedef struct {
    Kernel kernel; /* for its numbers alone: its strings may be gone by the end */
    const Kernel *identity;
    const DeviceInfo *gpu;
    char *name, *symbol, *unseen;
    Geometry geometry;
    KernelSample sample;
    size_t like;          /* from 1: an earlier launch whose sample stands for this one's */
    size_t previous;      /* from 1: if this one has a sample, the launch that had one before it */
    bool other_arguments; /* than those of `like` */
    bool emulated, ran;
    double seconds;
} Entry;

/* Launches are heard below the bindings, where Lua must not be called, so they wait here. */
typedef struct {
    LaunchObserver observer;
    Entry *entries;
    size_t count, capacity;
    size_t last_sampled; /* from 1 */
    int64_t effort, effort_left, least_effort;
    double seconds, seconds_left;
    bool stale; /* an emulated launch was left out, so later ones have the wrong data */
} Samples;

static void release_entry(Entry *entry) {
    sample_release(&entry->sample);
    free(entry->name);
    free(entry->symbol);
    free(entry->unseen);
}

static Status add_entry(Samples *samples, const Kernel *kernel, const Geometry *geometry) {
    if (samples->count == MOST_LAUNCHES)
        return fail(STATUS_INVALID, "a profile takes up to %d launches", MOST_LAUNCHES);
    Entry *entries = array_with_room(samples->entries, samples->count, &samples->capacity, sizeof *entries);
    if (!entries) return fail(STATUS_FAILED, "out of host memory for the list of launches");
    samples->entries = entries;
    Entry entry = {*kernel,
                   kernel,
                   kernel_gpu(kernel),
                   strdup(kernel->name),
                   strdup(kernel->binary.symbol),
                   .geometry = *geometry,
                   .emulated = device_is_on_host(kernel->device)};
    if (!entry.name || !entry.symbol) {
        release_entry(&entry);
        return fail(STATUS_FAILED, "out of host memory for the list of launches");
    }
    samples->entries[samples->count++] = entry;
    return STATUS_OK;
}

static bool are_alike(const Entry *a, const Entry *b) {
    return a->identity == b->identity && strcmp(a->symbol, b->symbol) == 0 &&
           memcmp(a->geometry.grid, b->geometry.grid, sizeof a->geometry.grid) == 0 &&
           memcmp(a->geometry.block, b->geometry.block, sizeof a->geometry.block) == 0;
}

/* Once half of the budget is spent, the rest is kept for launches that have not been seen. Those that differ
 * only in their arguments may spend a second budget of effort, but not the last half of the time. */
static void find_like(const Samples *samples, Entry *entry, void **arguments) {
    bool is_late = 2 * samples->seconds_left < samples->seconds;
    if (!is_late && 2 * samples->effort_left >= samples->effort) return;
    for (size_t at = samples->last_sampled; at; at = samples->entries[at - 1].previous) {
        const Entry *earlier = &samples->entries[at - 1];
        if (!are_alike(earlier, entry)) continue;
        if (sample_had_arguments(&earlier->sample, arguments)) {
            entry->like = at, entry->other_arguments = false;
            return;
        }
        if (!entry->like && (is_late || samples->effort_left < -samples->effort))
            entry->like = at, entry->other_arguments = true;
    }
}

static Status take_sample(Samples *samples, Entry *entry, Kernel *kernel, void **arguments) {
    find_like(samples, entry, arguments);
    if (entry->like) return STATUS_OK;
    if (samples->seconds_left <= 0)
        return fail(STATUS_FAILED, "earlier kernels took all the time for samples");
    SampleLimits limits = {max_i64(samples->effort_left / SHARES, samples->least_effort),
                           samples->seconds_left};
    double start = cpu_clock();
    Status status = kernel_sample(kernel, &entry->geometry, arguments, limits, &entry->sample);
    samples->effort_left -= entry->sample.effort;
    samples->seconds_left -= cpu_clock() - start;
    return status;
}

static Status run_emulated(Samples *samples, Entry *entry, Launcher *run, Kernel *kernel, void **arguments) {
    const KernelSample *sample = entry->like ? &samples->entries[entry->like - 1].sample : &entry->sample;
    samples->stale |= !sample->blocks || sample->whole_effort > (double)samples->effort / SHARES ||
                      2 * samples->seconds_left < samples->seconds;
    if (samples->stale) return STATUS_OK;
    double start = cpu_clock();
    entry->ran = true;
    Status status = run(kernel, &entry->geometry, arguments);
    samples->seconds_left -= cpu_clock() - start;
    return status;
}

static Status run_between(Event *const events[2], Entry *entry, Launcher *run, Kernel *kernel,
                          void **arguments) {
    Device *device = kernel->device;
    TRY(device->calls->event_record(device, events[0], device->stream));
    TRY(run(kernel, &entry->geometry, arguments));
    TRY(device->calls->event_record(device, events[1], device->stream));
    TRY(device->calls->event_sync(device, events[1]));
    return device->calls->event_elapsed(device, events[0], events[1], &entry->seconds);
}

static Status run_timed(Entry *entry, Launcher *run, Kernel *kernel, void **arguments) {
    Device *device = kernel->device;
    Event *events[2] = {NULL, NULL};
    Status status = kernel_load(kernel);
    for (int i = 0; i < 2 && status == STATUS_OK; i++)
        status = device->calls->event_create(device, &events[i]);
    if (status == STATUS_OK) status = run_between(events, entry, run, kernel, arguments);
    for (int i = 0; i < 2 && events[i]; i++)
        device->calls->event_destroy(device, events[i]);
    entry->ran = true;
    return status;
}

/* A fault is the kernel's own only where the emulator is the device, and has had the right data. */
static Status sample_and_run(Samples *samples, Entry *entry, Launcher *run, Kernel *kernel,
                             void **arguments) {
    Status status = take_sample(samples, entry, kernel, arguments);
    if (status != STATUS_OK) {
        bool is_own = status == STATUS_UNSUPPORTED || (status >= STATUS_STRAY_READ && !samples->stale);
        if (status == STATUS_FAULT || emulator_interrupted || (entry->emulated && is_own)) return status;
        entry->unseen = strdup(status == STATUS_UNSUPPORTED ? status_reason() : status_message());
    }
    return entry->emulated ? run_emulated(samples, entry, run, kernel, arguments)
                           : run_timed(entry, run, kernel, arguments);
}

static Status perform(LaunchObserver *observer, Launcher *run, Kernel *kernel, const Geometry *geometry,
                      void **arguments) {
    Samples *samples = (Samples *)observer;
    TRY(add_entry(samples, kernel, geometry));
    Status status = sample_and_run(samples, &samples->entries[samples->count - 1], run, kernel, arguments);
    if (status != STATUS_OK) {
        release_entry(&samples->entries[--samples->count]);
    } else if (samples->entries[samples->count - 1].sample.blocks) {
        samples->entries[samples->count - 1].previous = samples->last_sampled;
        samples->last_sampled = samples->count;
    }
    return status;
}

static Status notice(LaunchObserver *observer, const Kernel *kernel, const Geometry *geometry) {
    return STATUS_OK;
}

static void push_line(lua_State *L, const SampledLine *line) {
    lua_newtable(L);
    if (line->file) set_string(L, "file", line->file);
    set_integer(L, "line", line->line);
#define SET_COUNT(name) set_number(L, #name, line->counts.name);
    SAMPLE_COUNTS(SET_COUNT)
}

static void push_tensors(lua_State *L, const KernelSample *sample) {
    lua_newtable(L);
    for (int i = 0; i < sample->tensor_count; i++) {
        lua_newtable(L);
        set_integer(L, "id", sample->tensors[i].id);
        set_boolean(L, "written", sample->tensors[i].written);
        set_boolean(L, "steers", sample->tensors[i].steers);
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_sample(lua_State *L, const KernelSample *sample) {
    lua_newtable(L);
    set_integer(L, "blocks", sample->blocks);
    set_integer(L, "code_size", sample->code_size);
    set_boolean(L, "skipped_loops", sample->skipped_loops);
    set_boolean(L, "cut_short", sample->cut_short);
    set_number(L, "touched_bytes", sample->touched_bytes);
    set_boolean(L, "shares_data", sample->shares_data);
    set_number(L, "busiest_turns", sample->busiest_turns);
    push_tensors(L, sample);
    lua_setfield(L, -2, "tensors");
    lua_newtable(L);
    for (int i = 0; i < sample->line_count; i++) {
        push_line(L, &sample->lines[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "lines");
}

static void push_entry(lua_State *L, const Entry *entry) {
    const Binary *binary = &entry->kernel.binary;
    lua_newtable(L);
    set_string(L, "name", entry->name);
    set_string(L, "symbol", entry->symbol);
    if (entry->emulated) set_string(L, "arch", entry->gpu->arch);
    push_integers(L, entry->geometry.grid, 3);
    lua_setfield(L, -2, "grid");
    push_integers(L, entry->geometry.block, 3);
    lua_setfield(L, -2, "block");
    set_integer(L, "shared_bytes", binary->shared_bytes + entry->geometry.shared_bytes);
    if (binary->image) { /* a host function's kernel has none on the emulator */
        set_integer(L, "registers", binary->registers);
        set_integer(L, "spill_bytes", binary->spill_bytes);
        set_integer(L, "local_bytes", binary->stack_bytes);
    }
    if (entry->kernel.preference == PREFER_L1) set_string(L, "prefer", "l1");
    if (!entry->ran) set_boolean(L, "left_out", true);
    if (entry->seconds > 0) set_number(L, "time", entry->seconds);
    if (entry->unseen) set_string(L, "unseen", entry->unseen);
    if (entry->like) set_integer(L, "like", (int64_t)entry->like);
    if (entry->other_arguments) set_boolean(L, "other_arguments", true);
    if (!entry->sample.blocks) return;
    push_sample(L, &entry->sample);
    lua_setfield(L, -2, "sample");
}

static int sample_launches(lua_State *L) {
    check_function(L, 1, "fn");
    check_options(L, 2, (const char *[]){"effort", "least_effort", "seconds", NULL});
    Samples *samples = push_closing(L, SAMPLES, sizeof *samples);
    samples->observer = (LaunchObserver){notice, launch_observer, perform};
    samples->effort = samples->effort_left = option_integer(L, 2, "effort", 1, 1, INT32_MAX);
    samples->least_effort = option_integer(L, 2, "least_effort", 1, 1, INT32_MAX);
    samples->seconds = samples->seconds_left = option_number(L, 2, "seconds", 0);
    lua_pushvalue(L, 1);
    launch_observer = &samples->observer;
    int outcome = lua_pcall(L, 0, 0, 0);
    launch_observer = samples->observer.outer;
    if (outcome != LUA_OK && (!samples->stale || emulator_interrupted)) return lua_error(L);
    if (outcome == LUA_OK) lua_pushnil(L);
    lua_newtable(L);
    for (size_t i = 0; i < samples->count; i++) {
        push_entry(L, &samples->entries[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_insert(L, -2);
    return 2;
}

static int samples_release(lua_State *L) {
    Samples *samples = check_object(L, 1, SAMPLES, "self");
    if (launch_observer == &samples->observer)
        launch_observer = samples->observer.outer; /* fn called os.exit */
    for (size_t i = 0; i < samples->count; i++)
        release_entry(&samples->entries[i]);
    free(samples->entries);
    *samples = (Samples){0};
    return 0;
}

void open_samples(lua_State *L) {
    register_type(L, SAMPLES,
                  (const luaL_Reg[]){{"__close", samples_release}, {"__gc", samples_release}, {NULL, NULL}});
    register_functions(L, (const luaL_Reg[]){{"sample_launches", sample_launches}, {NULL, NULL}});
}
