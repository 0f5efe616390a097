#include "core/array.h"
#include "cuda/counters/instrument.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PASSES = 64 }; /* a profile takes about 12 */

typedef struct Text {
    struct Text *next;
    char characters[];
} Text;

static const Instrument *instrument_of(const Measurement *measurement) {
    switch (measurement->kind) {
    case INSTRUMENT_COUNTERS: return &counters_instrument;
    case INSTRUMENT_SAMPLER: return &sampler_instrument;
    case INSTRUMENT_PATCHES: break;
    }
    return &patches_instrument;
}

/* Points `string` at the measurement's own copy of it. There are few different ones. */
static Status keep_text(Measurement *measurement, const char **string) {
    if (!*string) return STATUS_OK;
    Text *text = measurement->texts;
    while (text && strcmp(text->characters, *string) != 0)
        text = text->next;
    if (!text) {
        size_t size = strlen(*string) + 1;
        text = malloc(sizeof *text + size);
        if (!text) return out_of_host_memory();
        text->next = measurement->texts;
        memcpy(text->characters, *string, size);
        measurement->texts = text;
    }
    *string = text->characters;
    return STATUS_OK;
}

Status measurement_add(Measurement *measurement, Reading reading) {
    TRY(keep_text(measurement, &reading.metric));
    TRY(keep_text(measurement, &reading.symbol));
    Reading *readings =
        array_with_room(measurement->readings, measurement->count, &measurement->capacity, sizeof *readings);
    if (!readings) return out_of_host_memory();
    measurement->readings = readings;
    measurement->readings[measurement->count++] = reading;
    return STATUS_OK;
}

Status measurement_find_chip(Measurement *measurement, const char **chip) {
    TRY(PROFILER_CALL(cuptiProfilerInitialize, &PARAMS(ProfilerBegin)));
    measurement->initialised = true;
    ProfilerChip params = PARAMS(ProfilerChip, .device = gpu_of(measurement->device)->handle);
    TRY(PROFILER_CALL(cuptiDeviceGetChipName, &params));
    *chip = params.chip;
    return STATUS_OK;
}

Status counters_chip(Device *device, const char **chip) {
    TRY(cuda_enter(device));
    TRY(profiler_open());
    Measurement trial = {.device = device};
    Status status = measurement_find_chip(&trial, chip);
    ProfilerAvailability params = PARAMS(ProfilerAvailability, .context = context_of(&trial));
    if (status == STATUS_OK) status = PROFILER_CALL(cuptiProfilerGetCounterAvailability, &params);
    measurement_release(&trial);
    return status;
}

Status measurement_open(Measurement *measurement) {
    const Instrument *instrument = instrument_of(measurement);
    TRY(measurement->device->calls->sync(measurement->device));
    TRY(profiler_open());
    measurement->state = calloc(1, instrument->state_bytes);
    return measurement->state ? instrument->open(measurement) : out_of_host_memory();
}

Status measurement_start(Measurement *measurement) {
    TRY(measurement->device->calls->sync(measurement->device));
    if (++measurement->passes > MOST_PASSES)
        return fail(STATUS_UNAVAILABLE, "CUPTI had not finished after %d passes", MOST_PASSES);
    return instrument_of(measurement)->start(measurement);
}

Status measurement_stop(Measurement *measurement, bool *complete) {
    TRY(measurement->device->calls->sync(measurement->device));
    return instrument_of(measurement)->stop(measurement, complete);
}

void measurement_release(Measurement *measurement) {
    if (measurement->state) {
        (void)measurement->device->calls->sync(measurement->device);
        instrument_of(measurement)->close(measurement);
    }
    if (measurement->initialised) profiler.cuptiProfilerDeInitialize(&PARAMS(ProfilerBegin));
    while (measurement->texts) {
        Text *text = measurement->texts;
        measurement->texts = text->next;
        free(text);
    }
    free(measurement->state);
    free(measurement->readings);
    *measurement = (Measurement){0};
}
