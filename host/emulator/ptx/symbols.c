#include "emulator/ptx/symbols.h"

#include <string.h>

static Symbol **bucket_of(const Symbols *symbols, int64_t scope, const char *name, int length) {
    uint64_t hash = scope;
    for (int i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3U;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    return &symbols->buckets[hash >> 32 & (symbols->bucket_count - 1)];
}

Symbol *symbols_find(const Symbols *symbols, int64_t scope, Token name) {
    if (symbols->count == 0) return NULL;
    for (Symbol *symbol = *bucket_of(symbols, scope, name.text, name.length); symbol; symbol = symbol->next)
        if (symbol->scope == scope && symbol->length == name.length &&
            memcmp(symbol->name, name.text, name.length) == 0)
            return symbol;
    return NULL;
}

static void insert(Symbols *symbols, Symbol *symbol) {
    Symbol **bucket = bucket_of(symbols, symbol->scope, symbol->name, symbol->length);
    symbol->next = *bucket;
    *bucket = symbol;
}

static void grow(Symbols *symbols) {
    Symbols old = *symbols;
    symbols->bucket_count = old.bucket_count ? 4 * old.bucket_count : 256;
    symbols->buckets = (Symbol **)arena_take(symbols->arena, symbols->bucket_count * sizeof(Symbol *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (Symbol *symbol = old.buckets[i], *next = NULL; symbol; symbol = next) {
            next = symbol->next;
            insert(symbols, symbol);
        }
    }
}

Symbol *symbols_enter(Symbols *symbols, int64_t scope, Token name) {
    Symbol *symbol = symbols_find(symbols, scope, name);
    if (symbol) return symbol;
    if (symbols->count == symbols->bucket_count) grow(symbols);
    symbol = arena_take(symbols->arena, sizeof *symbol);
    *symbol = (Symbol){.name = name.text, .length = name.length, .scope = scope};
    insert(symbols, symbol);
    symbols->count++;
    return symbol;
}
