/* The one table of the instructions that the emulator has. */
#pragma once

#include "emulator/code.h"

/* A pattern has a letter for each operand, which may be a vector:
 *
 *     d   a result, or two with `|`          a   an address           l   a label
 *     s   a source of the first type         b   a second address     j   a list of labels
 *     t   one of the second type             u   a u32                _   a hint, which is dropped
 *     w   one of the result's width          q   any bits             ?   the rest may be left out
 *     p   a predicate
 *
 * A call has no pattern. */
typedef struct {
    const char *name;  /* with the words that must be there: "cp.async.wait_all" */
    const char *words; /* those that may be; one that ends in `*` is a prefix */
    const char *pattern;
    Formula *formula; /* for each lane, unless there is a handler to use it */
    Handler *run;
    Flow flow;
    uint8_t carried;                      /* for FLOW_BITS, a bit for each source */
    uint8_t variant;                      /* tells apart the rows that share a formula or a handler */
    bool (*accepts)(const Instruction *); /* what the handler assumes of the operands, if anything */
} InstructionRow;

/* An opcode gets the first row that has all its words. The last row has no name. */
extern const InstructionRow instruction_rows[];

/* Gives a decoded instruction a handler that does the same for all lanes at once, if there is one. */
void vectorise(Instruction *instruction);
