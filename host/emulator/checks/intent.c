/* Tells what a load is for, from the instructions that follow it. Programs use `volatile` for flags, which
 * may race, and for data, which may not. And they read a value plainly to see whether an atomic is worth its
 * cost.
 */
#include "emulator/checks/races.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/transfers.h"

enum { LOOK_AHEAD = 48 };

/* The registers whose values come from the load. */
typedef struct {
    int count;
    uint32_t slots[LOOK_AHEAD * MAX_OPERANDS + MAX_OPERANDS];
} Derived;

static bool is_derived(const Derived *derived, Operand operand) {
    for (int i = 0; operand.bits && operand.bank == BANK_REGISTERS && i < derived->count; i++)
        if (derived->slots[i] == operand.slot) return true;
    return false;
}

static void add_results(Derived *derived, const Instruction *instruction) {
    for (int i = 0; i < instruction->out_count; i++)
        derived->slots[derived->count++] = instruction->out[i].slot;
}

static bool uses(const Derived *derived, const Instruction *instruction) {
    for (int i = 0; i < instruction->in_count; i++)
        if (is_derived(derived, instruction->in[i])) return true;
    return false;
}

static bool ends_search(const Instruction *instruction) {
    return instruction->run == run_return || instruction->run == run_exit || instruction->run == run_barrier;
}

/* Whether the value is computed with and stored, and decides nothing. In doubt it is a flag. */
static bool is_data(const Instruction *load, const Instruction *end) {
    Derived derived = {0};
    add_results(&derived, load);
    bool computed = false, stored = false;
    for (const Instruction *next = load + 1; next < end && !ends_search(next); next++) {
        if (!uses(&derived, next)) continue;
        if (next->run == run_compare || next->flow >= FLOW_WAIT || next->out[0].bits == 1) return false;
        computed |= next->flow == FLOW_MIX && next->in_count > 1;
        stored |=
            computed && next->run == run_store && next->space != SPACE_LOCAL && next->space != SPACE_PARAM;
        add_results(&derived, next);
    }
    return stored;
}

/* if (value > *best) atomicMax(best, value); */
static bool guards_atomic(const Instruction *load, const Instruction *end) {
    Derived derived = {0};
    add_results(&derived, load);
    bool guarded = false;
    for (const Instruction *next = load + 1; next < end && !ends_search(next); next++) {
        guarded |= is_derived(&derived, next->guard);
        if (guarded && next->run == run_atomic) return true;
        if (!uses(&derived, next)) continue;
        if (next->run == run_store) return false;
        add_results(&derived, next);
    }
    return false;
}

void races_read_intent(Code *code) {
    Instruction *last = code->instructions + code->instruction_count;
    for (Instruction *load = code->instructions; load < last; load++) {
        if (load->run != run_load) continue;
        load->variant = manner_of(load);
        if (load->space == SPACE_PARAM) continue;
        const Instruction *end = last - load > LOOK_AHEAD ? load + LOOK_AHEAD : last;
        if (load->variant == MANNER_VOLATILE && is_data(load, end))
            load->variant = MANNER_PLAIN;
        else if (load->variant == MANNER_PLAIN && guards_atomic(load, end))
            load->variant = MANNER_HINT;
    }
}
