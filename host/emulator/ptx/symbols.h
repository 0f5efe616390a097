/* A hash table from a name in a scope to what it stands for. */
#pragma once

#include "emulator/ptx/lexer.h"

typedef enum {
    SYMBOL_NEW, /* it has just been entered */
    SYMBOL_REGISTER,
    SYMBOL_REGISTERS, /* %r<8>: `count` of them, each entered at its first use */
    SYMBOL_FRAME,     /* `count` bytes at `value` in the function's frame */
    SYMBOL_PARAMETER, /* the same among a kernel's parameters */
    SYMBOL_ADDRESS,
    SYMBOL_VARIABLE,
    SYMBOL_FUNCTION,
    SYMBOL_LABEL,
    SYMBOL_OTHER,
} SymbolKind;

typedef struct Symbol {
    struct Symbol *next;
    const char *name;
    int length;
    int64_t scope;
    SymbolKind kind;
    int bits; /* of a register */
    int64_t value, count;
    void *data;
} Symbol;

typedef struct {
    Arena *arena;
    Symbol **buckets;
    size_t bucket_count, count;
} Symbols;

Symbol *symbols_find(const Symbols *symbols, int64_t scope, Token name);

/* Finds or adds. The name's text must outlast the table. */
Symbol *symbols_enter(Symbols *symbols, int64_t scope, Token name);

static inline Token token_of(const char *text) {
    return (Token){.kind = TOKEN_NAME, .text = text, .length = (int)__builtin_strlen(text)};
}
