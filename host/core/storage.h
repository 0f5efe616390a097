/* A block of a device's memory, shared by the tensors that view it. */
#pragma once

#include "core/device.h"
#include "core/dtype.h"

typedef struct Storage Storage;

typedef enum { GUARD_NONE, GUARD_END, GUARD_START } GuardSide;

/* Where a guarded tensor lies in its storage, and what fills the rest: see ops/guard.h. */
typedef struct {
    GuardSide side;
    int64_t start, end, element_size; /* in bytes */
    uint64_t poison;
} Guard;

struct Storage {
    Device *device;
    char *data; /* NULL if empty or given back */
    int64_t bytes;
    int references;          /* tensors and holders; the struct lives while there are any */
    int holds;               /* graphs and mappings that still need the memory, even after a free */
    bool freed;              /* scripts may no longer use it */
    bool pinned;             /* host memory that GPUs can reach */
    const Storage *alias_of; /* the storage whose memory this is, seen from another device; or NULL */
    Guard guard;
    /* For memory that is not simply the device's (pinned, mapped, guarded): how to give it back. */
    void (*release)(Storage *);
    void *owner; /* for `release` */
    /* Set by storage_expose: a bit for each dtype, and a place in the list that storage_at searches. */
    unsigned exposed_as;
    Storage *next_exposed, **exposed_from;
};

/* A new storage has one reference. Its contents are undefined. */
Status storage_create(Device *device, int64_t bytes, Storage **storage);

/* Takes over memory that `release` gives back, also when this call fails. */
Status storage_adopt(Device *device, void *data, int64_t bytes, void (*release)(Storage *), void *owner,
                     Storage **storage);

/* The `release` of a storage from storage_create. */
void storage_release_to_device(Storage *storage);

/* Fails with STATUS_NO_MEMORY and the sizes involved. */
Status storage_exhausted(const Device *device, int64_t bytes);

void storage_retain(Storage *storage);
void storage_release(Storage *storage);

/* Gives the memory back now, or when the last hold ends. Repeatable. */
void storage_free(Storage *storage);

void storage_hold(Storage *storage);
void storage_unhold(Storage *storage);

/* Notes that a script has taken an address in this storage, as that of a `dtype`. */
void storage_expose(Storage *storage, DType dtype);

/* The exposed storage whose memory holds `address`, or NULL. */
Storage *storage_at(uint64_t address);
