/* The little of CUPTI that gpulua uses, opened on first use. Not every toolkit has its headers, so these
 * declarations are our own. tests/c/foreign_test.c compares them with NVIDIA's. */
#pragma once

#include "core/library.h"

#include <stdint.h>

enum {
    CUPTI_DRIVER_CALLS = 1,   /* a domain of callbacks */
    CUPTI_ENTERING = 0,       /* the site of one */
    CUPTI_KERNEL_RECORD = 10, /* a kind of activity */
};

/* The start of what a callback is told of a call. */
typedef struct {
    int site;
} CuptiCall;

/* The start of a kernel's activity record, which each release of CUPTI lengthens. */
typedef struct {
    int kind;
    char unused[12];
    uint64_t start, end; /* nanoseconds */
    char more_unused[72];
    const char *symbol; /* lasts as long as the process */
} CuptiKernel;

typedef void CuptiCallback(void *data, int domain, uint32_t id, const CuptiCall *call);
typedef void CuptiBufferRequest(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void CuptiBufferReturn(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t used);

/* Each returns 0 for success. */
typedef struct {
    int (*cuptiGetVersion)(uint32_t *version);
    int (*cuptiGetResultString)(int result, const char **text);
    int (*cuptiSubscribe)(void **subscriber, CuptiCallback *callback, void *data);
    int (*cuptiGetCallbackName)(int domain, uint32_t id, const char **name);
    int (*cuptiEnableCallback)(uint32_t enable, void *subscriber, int domain, uint32_t id);
    int (*cuptiActivityRegisterCallbacks)(CuptiBufferRequest *request, CuptiBufferReturn *give_back);
    int (*cuptiActivityEnable)(int kind);
    int (*cuptiActivityDisable)(int kind);
    int (*cuptiActivityFlushAll)(uint32_t forced);
    int (*cuptiActivityGetNextRecord)(uint8_t *buffer, size_t used, const CuptiKernel **record);
} Cupti;

/* Filled once cupti_open has succeeded; a test may fill it with a fake. */
extern Cupti cupti;
extern Library cupti_library;

/* Needs no GPU. */
Status cupti_open(void);

/* Turns what `function` returned into a status. */
Status cupti_check(int result, const char *function);

#define CUPTI_CALL(function, ...) cupti_check(cupti.function(__VA_ARGS__), #function)
