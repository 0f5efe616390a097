/* cp.async. The bytes move at once, and the checker of races keeps all threads off them until the wait. */
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"
#include "emulator/machine/transfers.h"

#include <string.h>

/* in: the two bases, the second one's offset, and the size. Then how much of it to read, or an mbarrier. */
enum { TO, FROM, FROM_OFFSET, SIZE, WANTED, MBARRIER = WANTED, MBARRIER_OFFSET };
enum { BULK_UNIT = 16 };

typedef struct Pending {
    struct Pending *next;
    Region *region;
    Lanes lanes;
    uint32_t bytes, offsets[LANES], groups[LANES];
} Pending;

typedef struct Copies {
    Pending *pending, *spare;
    uint32_t committed[LANES]; /* groups */
} Copies;

static Copies *copies_of(Warp *warp) {
    if (!warp->copies) warp->copies = arena_take(&warp->run->arena, sizeof(Copies));
    return warp->copies;
}

/* The last operand is a number of bytes, a predicate that makes it 0, or a cache's policy. */
static uint64_t bytes_wanted(const Warp *warp, const Instruction *instruction, unsigned lane, uint32_t size) {
    Operand wanted = instruction->in[WANTED];
    if (wanted.bits == 0 || wanted.bits == 64) return size;
    return wanted.bits == 1 ? (source(warp, wanted, lane) ? 0 : size) : source(warp, wanted, lane);
}

static void read_sources(Warp *warp, const Instruction *instruction, Lanes lanes, uint32_t size,
                         Cargo *cargo) {
    int64_t offset = (int64_t)source(warp, instruction->in[FROM_OFFSET], 0);
    Access access;
    Lanes whole = 0;
    FOR_LANES(lane, lanes) {
        uint64_t wanted = bytes_wanted(warp, instruction, lane, size);
        if (wanted > size)
            report_lane(warp, lane, &instruction->place, STATUS_STRAY_READ,
                        "asks cp.async to read %u bytes of %u", (unsigned)wanted, size);
        if (wanted == size) {
            whole |= 1U << lane;
            continue;
        }
        memset(cargo->bytes[lane], 0, size);
        for (uint32_t i = 0; i < wanted; i++) {
            Cargo one;
            access_start(&access, warp, instruction, 1U << lane, instruction->in[FROM], offset + i,
                         SPACE_GLOBAL, 1, false);
            access.alignment = i == 0 ? size : 1;
            transfer_in(warp, &access, MANNER_PLAIN, &one);
            cargo->bytes[lane][i] = one.bytes[lane][0];
        }
    }
    access_start(&access, warp, instruction, whole, instruction->in[FROM], offset, SPACE_GLOBAL, size, false);
    transfer_in(warp, &access, MANNER_PLAIN, cargo);
}

static void note_pending(Warp *warp, const Access *access) {
    Copies *copies = copies_of(warp);
    Pending *pending = copies->spare ? copies->spare : arena_take(&warp->run->arena, sizeof *pending);
    copies->spare = pending->next;
    *pending = (Pending){
        .next = copies->pending, .region = access->region, .lanes = access->lanes, .bytes = access->bytes};
    for (int lane = 0; lane < LANES; lane++)
        pending->offsets[lane] = access->offsets[lane], pending->groups[lane] = copies->committed[lane];
    copies->pending = pending;
    warp->block->pending_copies++;
}

void run_async_copy(Warp *warp, const Instruction *instruction, Lanes lanes) {
    uint32_t size = source(warp, instruction->in[SIZE], first_lane(lanes));
    if (size != 4 && size != 8 && size != 16) run_trap(warp, instruction, lanes);
    undefined_refuse(warp, instruction, instruction->in[WANTED], lanes, "the size of a copy");
    Cargo cargo;
    Access access;
    read_sources(warp, instruction, lanes, size, &cargo);
    access_start(&access, warp, instruction, lanes, instruction->in[TO], instruction->offset, SPACE_SHARED,
                 size, true);
    while (access_next(&access, warp)) {
        transfer_to_region(warp, &access, MANNER_PENDING, &cargo);
        note_pending(warp, &access);
    }
}

bool accepts_bulk_copy(const Instruction *instruction) {
    return instruction->in_count == MBARRIER_OFFSET + 1;
}

/* What cuda::memcpy_async becomes from sm_90 on. To the checker, the lane makes the copy itself. */
void run_bulk_copy(Warp *warp, const Instruction *instruction, Lanes lanes) {
    const Operand *in = instruction->in;
    undefined_refuse(warp, instruction, in[SIZE], lanes, "the size of a copy");
    FOR_LANES(lane, lanes) {
        uint32_t size = source(warp, in[SIZE], lane);
        if (size % BULK_UNIT != 0)
            report_lane(warp, lane, &instruction->place, STATUS_MISALIGNED,
                        "copies %u bytes, which is no multiple of %d", size, BULK_UNIT);
        for (int64_t done = 0; done < size; done += BULK_UNIT) {
            Cargo cargo;
            Access access;
            access_start(&access, warp, instruction, 1U << lane, in[FROM],
                         (int64_t)(source(warp, in[FROM_OFFSET], 0) + done), SPACE_GLOBAL, BULK_UNIT, false);
            transfer_in(warp, &access, MANNER_PLAIN, &cargo);
            access_start(&access, warp, instruction, 1U << lane, in[TO],
                         (int64_t)((uint64_t)instruction->offset + done), SPACE_SHARED, BULK_UNIT, true);
            transfer_out(warp, &access, MANNER_PLAIN, &cargo);
        }
        mbarrier_deliver(warp, instruction, lane, in[MBARRIER], (int64_t)source(warp, in[MBARRIER_OFFSET], 0),
                         size);
    }
}

void run_commit(Warp *warp, const Instruction *instruction, Lanes lanes) {
    FOR_LANES(lane, lanes)
        copies_of(warp)->committed[lane]++;
}

/* Completes the copies of all but the last `allowed` groups; with -1, also those that are in none yet. */
static void complete(Warp *warp, Lanes lanes, int64_t allowed) {
    Copies *copies = warp->copies;
    for (Pending **link = copies ? &copies->pending : NULL; link && *link;) {
        Pending *pending = *link;
        FOR_LANES(lane, lanes & pending->lanes) {
            if ((int64_t)(copies->committed[lane] - pending->groups[lane]) <= allowed) continue;
            races_complete(warp, lane, pending->region, pending->offsets[lane], pending->bytes);
            pending->lanes &= ~(1U << lane);
        }
        if (pending->lanes) {
            link = &pending->next;
            continue;
        }
        *link = pending->next;
        pending->next = copies->spare;
        copies->spare = pending;
        warp->block->pending_copies--;
    }
}

void copies_complete(Warp *warp, Lanes lanes) {
    complete(warp, lanes, -1);
}

void run_copy_wait(Warp *warp, const Instruction *instruction, Lanes lanes) {
    complete(warp, lanes,
             instruction->in_count ? (int64_t)source(warp, instruction->in[0], first_lane(lanes)) : -1);
}
