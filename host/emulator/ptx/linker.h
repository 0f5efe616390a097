/* The state in which one kernel's functions are decoded. */
#pragma once

#include "emulator/ptx/program.h"

/* A branch to a label that may come later. `table` is NULL for an instruction's own target. */
typedef struct {
    Token label;
    int scope;
    BranchTable *table;
    uint32_t index; /* of the instruction, or in the table */
} Jump;

typedef struct {
    int parent, depth;
} Scope;

/* Scopes of a linker's symbols that are no pair of braces. */
enum { LINKED_SCOPE = -1 };

typedef struct {
    Program *program;
    Code *code;
    int kernel; /* its index among the functions */
    Arena scratch;
    Lexer lexer;
    Symbols symbols;
    Symbols literals, places; /* their key is the scope alone */
    uint64_t *literal_values; /* one a slot; the second of a wide literal is unused */
    bool *literal_is_wide;
    uint32_t literal_slots;
    int *wanted, wanted_count; /* functions, in the order of their decoding */
    Scope *scopes;
    int scope_count, scope;
    Jump *jumps;
    int jump_count;
    Function *function;
    Place place;
    bool calls_indirectly;
} Linker;

/* linker.c */
void linker_want(Linker *linker, int function);
Symbol *linker_find(const Linker *linker, int scope, Token name);     /* in the scope or one round it */
void linker_jump(Linker *linker, BranchTable *table, uint32_t index); /* takes the label's name */
uint64_t linker_shared_address(Linker *linker, Token name, const Variable *variable);

/* operands.c */
Operand operand_literal(Linker *linker, uint64_t value, Type type);
Operand operand_read_guard(Linker *linker);
void operands_read(Linker *linker, Instruction *instruction, const char *pattern);
void operands_read_call(Linker *linker, Instruction *instruction);

/* decode.c: takes all of an instruction after its first name. */
void decode_instruction(Linker *linker, Instruction *instruction, Token name);
_Noreturn void decode_refuse(const Linker *linker, const Instruction *instruction, const char *what);
