/* Each function has registers of its own, so only a recursive call has any to save. */
#include "core/util.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"

#include <string.h>

enum { FRAME_ALIGNMENT = 32, MAX_CALL_DEPTH = 4096 };

typedef struct SavedRegister {
    uint64_t value, undefined;
    int origin;
} SavedRegister;

static uint64_t *frames_of(const Warp *warp) {
    return lanes_of(warp, (Operand){.slot = SLOT_FRAME});
}

char *warp_frame(const Warp *warp, unsigned lane) {
    return warp->local.data + (size_t)lane * warp->stride + (frames_of(warp)[lane] - LOCAL_WINDOW);
}

/* Of an array that has `size` bytes for each byte of the lanes' stacks. */
static void *widened(Warp *warp, const void *old, size_t stride, size_t size) {
    char *wider = arena_take(&warp->run->arena, LANES * stride * size);
    for (size_t lane = 0; old && lane < LANES; lane++)
        memcpy(wider + lane * stride * size, (const char *)old + lane * warp->stride * size,
               warp->stride * size);
    return wider;
}

void warp_reserve_stack(Warp *warp, uint32_t bytes) {
    if (warp->local.data && bytes <= warp->stride) return;
    uint32_t stride = round_up(max_i64(bytes, 2 * (int64_t)warp->stride), FRAME_ALIGNMENT);
    warp->local.data = widened(warp, warp->local.data, stride, 1);
    warp->local.undefined = widened(warp, warp->local.undefined, stride, sizeof(Mark));
    warp->local.bytes = (uint64_t)LANES * stride;
    warp->stride = stride;
}

/* From one frame of a lane's stack to another. */
static void pass(Warp *warp, unsigned lane, uint32_t to_frame, Span to, uint32_t from_frame, Span from) {
    size_t stack = (size_t)lane * warp->stride, bytes = min_i64(to.bytes, from.bytes);
    size_t target = stack + to_frame + to.offset, origin = stack + from_frame + from.offset;
    memmove(warp->local.data + target, warp->local.data + origin, bytes);
    if (warp->local.undefined_count) undefined_copy(&warp->local, target, origin, bytes);
}

static void swap_registers(Warp *warp, unsigned lane, Call *call, bool restore) {
    const Function *function = call->function;
    size_t count = function->register_count;
    if (call->room < count) {
        call->registers = arena_take(&warp->run->arena, count * sizeof(SavedRegister));
        call->room = count;
    }
    for (size_t i = 0; i < count; i++) {
        Operand operand = function->registers[i];
        SavedRegister *saved = &call->registers[i];
        if (restore) {
            set_result(warp, operand, lane, saved->value);
            undefined_set(warp, operand, lane, saved->undefined, saved->origin);
        } else {
            *saved = (SavedRegister){source(warp, operand, lane), undefined_bits(warp, operand, lane),
                                     undefined_origin(warp, operand, lane)};
        }
    }
}

static const Function *callee_of(Warp *warp, const Instruction *instruction, unsigned lane) {
    const Code *code = warp->run->code;
    if (instruction->in_count == 0) return &code->functions[instruction->target];
    uint64_t offset = source(warp, instruction->in[0], lane) - FUNCTION_WINDOW,
             index = offset / FUNCTION_SPACING;
    if (offset % FUNCTION_SPACING == 0 && index < (uint64_t)code->function_count &&
        code->functions[index].decoded && &code->functions[index] != code->kernel)
        return &code->functions[index];
    report_lane(warp, lane, &instruction->place, STATUS_TRAP, "calls an address that is no function");
}

static _Noreturn void report_overflow(Warp *warp, const Instruction *instruction, unsigned lane) {
    report_fault(warp->run, STATUS_TRAP, "at %s, the stack of %s overflows",
                 place_text(&instruction->place).text, lane_text(warp, lane).text);
}

static void enter(Warp *warp, const Instruction *instruction, unsigned lane) {
    const Function *function = callee_of(warp, instruction, lane);
    uint32_t frame = round_up(warp->top[lane], FRAME_ALIGNMENT);
    if (frame + function->frame_bytes > MAX_LOCAL_BYTES || warp->depth[lane] == MAX_CALL_DEPTH)
        report_overflow(warp, instruction, lane);
    warp_reserve_stack(warp, frame + function->frame_bytes);
    Call *call = warp->spare_calls ? warp->spare_calls : arena_take(&warp->run->arena, sizeof *call);
    warp->spare_calls = call->outer;
    *call = (Call){warp->calls[lane], instruction, function,   frames_of(warp)[lane] - LOCAL_WINDOW,
                   warp->top[lane],   false,       call->room, call->registers};
    for (const Call *outer = call->outer; outer && !call->saved; outer = outer->outer)
        call->saved = outer->function == function;
    if (call->saved) swap_registers(warp, lane, call, false);
    for (int i = 0; i < function->signature.count && i < instruction->call->count; i++)
        pass(warp, lane, frame, function->signature.list[i], call->caller_frame, instruction->call->list[i]);
    frames_of(warp)[lane] = LOCAL_WINDOW + frame;
    warp->top[lane] = frame + function->frame_bytes;
    warp->calls[lane] = call;
    warp->depth[lane]++;
    warp->next[lane] = function->start;
}

void run_call(Warp *warp, const Instruction *instruction, Lanes lanes) {
    undefined_refuse(warp, instruction, instruction->in[0], lanes, "an address");
    FOR_LANES(lane, lanes)
        enter(warp, instruction, lane);
    warp->in_calls |= lanes;
}

void run_stack(Warp *warp, const Instruction *instruction, Lanes lanes) {
    undefined_refuse(warp, instruction, instruction->in[0], lanes, "an address");
    FOR_LANES(lane, lanes) {
        uint64_t operand = source(warp, instruction->in[0], lane), start = warp->top[lane], end = start;
        if (instruction->variant == STACK_ALLOCATE) {
            start = round_up(warp->top[lane], FRAME_ALIGNMENT);
            end = operand > MAX_LOCAL_BYTES ? operand : start + operand;
        } else if (instruction->variant == STACK_RESTORE) {
            end = operand - LOCAL_WINDOW;
        }
        if (end > MAX_LOCAL_BYTES) report_overflow(warp, instruction, lane);
        warp_reserve_stack(warp, end);
        warp->top[lane] = end;
        if (instruction->out_count) set_result(warp, instruction->out[0], lane, LOCAL_WINDOW + start);
    }
    undefined_clear(warp, instruction, lanes);
}

static void leave(Warp *warp, unsigned lane) {
    Call *call = warp->calls[lane];
    pass(warp, lane, call->caller_frame, call->instruction->call->result,
         frames_of(warp)[lane] - LOCAL_WINDOW, call->function->signature.result);
    if (call->saved) swap_registers(warp, lane, call, true);
    frames_of(warp)[lane] = LOCAL_WINDOW + call->caller_frame;
    warp->top[lane] = call->caller_top;
    warp->next[lane] = index_of(warp, call->instruction) + 1;
    warp->calls[lane] = call->outer;
    if (--warp->depth[lane] == 0) warp->in_calls &= ~(1U << lane);
    call->outer = warp->spare_calls;
    warp->spare_calls = call;
}

void run_return(Warp *warp, const Instruction *instruction, Lanes lanes) {
    Lanes ending = lanes & ~warp->in_calls;
    FOR_LANES(lane, lanes & ~ending)
        leave(warp, lane);
    if (ending) warp_end_lanes(warp, ending);
}
