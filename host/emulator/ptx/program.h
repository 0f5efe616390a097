/* The top level of a module: its variables, its source files, and where each function's text is. */
#pragma once

#include "emulator/ptx/symbols.h"

typedef struct {
    const char *name;
    bool is_kernel, defined, address_taken;
    Lexer header; /* just after .entry or .func */
} FunctionText;

/* Scopes of a program's symbols. The file with number n is the empty name in scope FIRST_FILE_SCOPE + n. */
enum { MODULE_SCOPE, FIRST_FILE_SCOPE };

struct Program {
    Arena arena;
    Escape escape;
    const char *text;
    Symbols symbols;
    Variable *variables;
    int variable_count;
    FunctionText *functions;
    int function_count;
    Code *kernels;
    Heap heap;
};

/* What follows the name of a space: `.align 8 .b8 name[16]`. */
typedef struct {
    Token name;
    Type type;
    int alignment;
    int64_t element_bytes, bytes; /* `bytes` is 0 for `name[]` */
} Declaration;

void declaration_read_type(Lexer *lexer, Declaration *declaration);
void declaration_read_name(Lexer *lexer, Declaration *declaration);

static inline uint64_t function_address(int64_t index) {
    return FUNCTION_WINDOW + FUNCTION_SPACING * index;
}

/* Fills a zeroed `code`, but for its arena, with the kernel and all that it calls. */
Status link_kernel(Program *program, int kernel, Code *code);
