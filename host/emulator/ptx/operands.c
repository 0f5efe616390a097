/* Reads an instruction's operands by its pattern: see emulator/instructions.h. */
#include "emulator/machine/handlers.h"
#include "emulator/machine/special.h"
#include "emulator/ptx/linker.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SLOTS = 1 << 20, LONGEST_REGISTER_NAME = 200, RESERVED_SHARED_BYTES = 1024 };

typedef struct {
    Operand items[MAX_OPERANDS];
    int count;
} List;

static const Operand absent_source = {.bank = BANK_LITERALS}, absent_result = {.slot = SLOT_SINK};

static void push(Linker *linker, List *list, Operand operand) {
    if (list->count == MAX_OPERANDS) lexer_fail(&linker->lexer, "an instruction has too many operands");
    list->items[list->count++] = operand;
}

Operand operand_literal(Linker *linker, uint64_t value, Type type) {
    bool wide = bits_of(type) > 32;
    value = low_bits(value, bits_of(type));
    Symbol *symbol = symbols_enter(&linker->literals, (int64_t)value, token_of(wide ? "wide" : ""));
    if (symbol->kind == SYMBOL_NEW) {
        symbol->kind = SYMBOL_OTHER;
        symbol->value = linker->literal_slots;
        for (int i = 0; i <= wide; i++) {
            uint32_t count = linker->literal_slots;
            *APPEND(&linker->scratch, linker->literal_values, count) = value;
            *APPEND(&linker->scratch, linker->literal_is_wide, linker->literal_slots) = wide;
        }
    }
    return (Operand){symbol->value, BANK_LITERALS, wide ? 64 : bits_of(type), type, false};
}

static uint32_t new_slot(Linker *linker, int bits) {
    uint32_t slot = linker->code->slot_count;
    if (slot > MAX_SLOTS) lexer_fail(&linker->lexer, "a kernel may have up to %d registers", MAX_SLOTS);
    linker->code->slot_count += (bits + 31) / 32;
    return slot;
}

/* The register of this name that a declaration such as %r<8> makes in `scope`, or NULL. */
static Symbol *numbered_register(Linker *linker, int scope, Token name) {
    char stem[LONGEST_REGISTER_NAME + 1];
    if (name.length > LONGEST_REGISTER_NAME) return NULL;
    memcpy(stem, name.text, name.length);
    for (int length = name.length - 1; length > 0 && isdigit((unsigned char)name.text[length]); length--) {
        stem[length] = '\0';
        const Symbol *family =
            symbols_find(&linker->symbols, scope, (Token){.text = stem, .length = length + 1});
        if (!family || strtoll(name.text + length, NULL, 10) >= family->count) continue;
        Symbol *symbol = symbols_enter(&linker->symbols, scope, name);
        symbol->kind = SYMBOL_REGISTER;
        symbol->bits = family->bits;
        return symbol;
    }
    return NULL;
}

static void place_register(Linker *linker, Symbol *symbol) {
    Function *function = linker->function;
    symbol->value = new_slot(linker, symbol->bits);
    for (int i = 0; 64 * i < symbol->bits; i++)
        *APPEND(&linker->code->arena, function->registers, function->register_count) =
            (Operand){.slot = symbol->value + 2 * (int64_t)i, .bits = symbol->bits > 64 ? 64 : symbol->bits};
}

/* A register gets its slot at its first use. */
static const Symbol *find(Linker *linker, Token name) {
    for (int scope = linker->scope; scope >= 0; scope = linker->scopes[scope].parent) {
        Symbol *symbol = symbols_find(&linker->symbols, scope, name);
        if (!symbol) symbol = numbered_register(linker, scope, name);
        if (symbol && symbol->kind == SYMBOL_REGISTER && !symbol->value) place_register(linker, symbol);
        if (symbol) return symbol;
    }
    return symbols_find(&linker->program->symbols, MODULE_SCOPE, name);
}

/* A register of 128 bits is two of 64. */
static void push_register(Linker *linker, List *list, const Symbol *symbol, Type type) {
    int bits = symbol->bits > 64 ? 64 : symbol->bits;
    for (int i = 0; i < symbol->bits / bits; i++)
        push(linker, list, (Operand){symbol->value + 2 * (int64_t)i, BANK_REGISTERS, bits, type, false});
}

static Operand special_register(Linker *linker, Instruction *instruction, Token name, Type type) {
    Code *code = linker->code;
    if (linker->lexer.token.kind == TOKEN_DOTTED && linker->lexer.token.text == name.text + name.length + 1)
        name.length += 1 + lexer_take(&linker->lexer).length;
    if (strncmp(name.text, "%reserved_smem_offset_", strlen("%reserved_smem_offset_")) == 0) {
        uint64_t start =
            linker_shared_address(linker, token_of("%"), &(Variable){.bytes = RESERVED_SHARED_BYTES});
        bool is_end = name.text[name.length - 1] == 'd' || name.text[name.length - 1] == 'p';
        return operand_literal(linker, start + (is_end ? RESERVED_SHARED_BYTES : 0), type);
    }
    int which = special_named(name.text, name.length);
    if (which < 0 && name.text[0] == '%') lexer_refuse(&linker->lexer, "the register", name);
    if (which < 0) lexer_fail(&linker->lexer, "'%.*s' is not declared", name.length, name.text);
    if (special_is_clock(which)) {
        if (instruction->run != run_move) lexer_fail(&linker->lexer, "only mov can read a clock");
        instruction->run = run_clock;
        return absent_source;
    }
    int use = 0;
    while (use < code->special_count && code->specials[use].which != which)
        use++;
    if (use == code->special_count)
        *APPEND(&code->arena, code->specials, code->special_count) =
            (SpecialUse){which, new_slot(linker, 32)};
    return (Operand){code->specials[use].slot, BANK_REGISTERS, 32, type, false};
}

/* `+ 4`, `+ -4` or `- 4`, if one follows. */
static uint64_t read_offset(Lexer *lexer) {
    if (lexer_at(lexer, '+') || lexer_at(lexer, '-')) return lexer_literal(lexer).bits;
    return 0;
}

/* The address of a variable or a function. One in a frame is the frame's, and an offset in the instruction.
 */
static Operand address_of(Linker *linker, Instruction *instruction, Token name, const Symbol *symbol,
                          Type type) {
    uint64_t address = symbol->value, offset = read_offset(&linker->lexer);
    if (symbol->kind == SYMBOL_FRAME) {
        if (linker->function == linker->code->kernel)
            return operand_literal(linker, LOCAL_WINDOW + address + offset, type);
        instruction->offset = (int64_t)(address + offset);
        return (Operand){SLOT_FRAME, BANK_REGISTERS, 64, type, false};
    }
    if (symbol->kind == SYMBOL_PARAMETER) {
        address += PARAMETER_WINDOW;
    } else if (symbol->kind == SYMBOL_FUNCTION) {
        if (!linker->program->functions[address].is_kernel) linker_want(linker, (int)address);
        address = function_address(symbol->value);
    } else if (symbol->kind == SYMBOL_VARIABLE) {
        const Variable *variable = &linker->program->variables[address];
        address = variable->data ? (uintptr_t)variable->data : linker_shared_address(linker, name, variable);
    } else if (symbol->kind != SYMBOL_ADDRESS) {
        lexer_fail(&linker->lexer, "'%.*s' has no value", name.length, name.text);
    }
    return operand_literal(linker, address + offset, type);
}

static void read_source(Linker *linker, Instruction *instruction, List *list, Type type) {
    Lexer *lexer = &linker->lexer;
    bool negated = lexer_accept(lexer, '!');
    if (lexer->token.kind != TOKEN_NAME || token_is(lexer->token, "WARP_SZ")) {
        push(linker, list, operand_literal(linker, literal_as(lexer_literal(lexer), type), type));
    } else {
        Token name = lexer_take(lexer);
        const Symbol *symbol = find(linker, name);
        if (symbol && symbol->kind == SYMBOL_REGISTER)
            push_register(linker, list, symbol, type);
        else
            push(linker, list,
                 symbol ? address_of(linker, instruction, name, symbol, type)
                        : special_register(linker, instruction, name, type));
    }
    list->items[list->count - 1].negated = negated;
}

static void read_result(Linker *linker, List *list, Type type) {
    const Symbol *symbol = linker->lexer.token.kind == TOKEN_NAME ? find(linker, linker->lexer.token) : NULL;
    if (token_is(linker->lexer.token, "_"))
        push(linker, list, absent_result);
    else if (symbol && symbol->kind == SYMBOL_REGISTER)
        push_register(linker, list, symbol, type);
    else
        lexer_expected(&linker->lexer, "a register");
    lexer_take(&linker->lexer);
}

Operand operand_read_guard(Linker *linker) {
    List list = {0};
    bool negated = lexer_accept(&linker->lexer, '!');
    read_result(linker, &list, TYPE_PRED);
    if (list.items[0].bits != 1) lexer_fail(&linker->lexer, "a guard must be a predicate");
    list.items[0].negated = negated;
    return list.items[0];
}

static bool is_shared_array(Linker *linker, Token name) {
    const Symbol *symbol = name.kind == TOKEN_NAME ? find(linker, name) : NULL;
    return symbol && (symbol->kind == SYMBOL_ADDRESS ||
                      (symbol->kind == SYMBOL_VARIABLE && !linker->program->variables[symbol->value].data));
}

/* A second address, as cp.async has, is followed by its offset as a literal. */
static void read_address(Linker *linker, Instruction *instruction, List *list, bool second) {
    Lexer *lexer = &linker->lexer;
    uint64_t first_offset = instruction->offset;
    instruction->offset = 0;
    lexer_expect(lexer, '[');
    bool widen = !second && instruction->space == SPACE_GENERIC && is_shared_array(linker, lexer->token);
    int before = list->count;
    read_source(linker, instruction, list, TYPE_U64);
    list->count = before + 1;
    uint64_t offset = instruction->offset + read_offset(lexer) + (widen ? SHARED_WINDOW : 0);
    lexer_expect(lexer, ']');
    instruction->offset = (int64_t)(second ? first_offset : offset);
    if (second) push(linker, list, operand_literal(linker, offset, TYPE_U64));
}

static Type twice_as_wide(Type type) {
    switch (type) {
    case TYPE_U16: return TYPE_U32;
    case TYPE_S16: return TYPE_S32;
    case TYPE_U32: return TYPE_U64;
    default: return TYPE_S64;
    }
}

static Type type_for(const Instruction *instruction, char letter) {
    switch (letter) {
    case 't': return instruction->types[1];
    case 'u': return TYPE_U32;
    case 'p': return TYPE_PRED;
    case 'q': return TYPE_U64;
    case 'w':
        return has(instruction, FLAG_WIDE) ? twice_as_wide(instruction->types[0]) : instruction->types[0];
    default: return instruction->types[0];
    }
}

/* One operand, or a vector of them. */
static void read_group(Linker *linker, Instruction *instruction, char letter, List *out, List *in) {
    Lexer *lexer = &linker->lexer;
    Type type = type_for(instruction, letter);
    bool vector = lexer_accept(lexer, '{');
    do {
        if (letter == 'd')
            read_result(linker, out, type);
        else
            read_source(linker, instruction, in, type);
    } while (vector && lexer_accept(lexer, ','));
    if (vector) lexer_expect(lexer, '}');
    if (letter == 'd' && lexer_accept(lexer, '|')) read_result(linker, out, TYPE_PRED);
}

static Operand *keep(Linker *linker, const List *list, int least, Operand absent) {
    int count = list->count > least ? list->count : least;
    Operand *kept = arena_take(&linker->code->arena, count * sizeof *kept);
    for (int i = 0; i < count; i++)
        kept[i] = i < list->count ? list->items[i] : absent;
    return kept;
}

static void keep_all(Linker *linker, Instruction *instruction, const List *out, const List *in) {
    instruction->out = keep(linker, out, 2, absent_result);
    instruction->in = keep(linker, in, 5, absent_source);
    instruction->out_count = out->count;
    instruction->in_count = in->count;
}

static void read_table(Linker *linker, Instruction *instruction) {
    const Symbol *symbol = linker_find(linker, linker->scope, linker->lexer.token);
    if (!symbol || symbol->kind != SYMBOL_OTHER || !symbol->data)
        lexer_expected(&linker->lexer, "a list of branch targets");
    lexer_take(&linker->lexer);
    instruction->table = symbol->data;
}

void operands_read(Linker *linker, Instruction *instruction, const char *pattern) {
    Lexer *lexer = &linker->lexer;
    List out = {0}, in = {0}, unused = {0};
    bool optional = false;
    for (const char *letter = pattern; *letter; letter++) {
        optional |= *letter == '?';
        if (*letter == '?') continue;
        if (optional && lexer_at(lexer, ';')) break;
        if (letter > pattern && !(letter == pattern + 1 && optional)) lexer_expect(lexer, ',');
        if (*letter == 'a' || *letter == 'b')
            read_address(linker, instruction, &in, *letter == 'b');
        else if (*letter == 'l')
            linker_jump(linker, NULL, linker->code->instruction_count - 1);
        else if (*letter == 'j')
            read_table(linker, instruction);
        else
            read_group(linker, instruction, *letter, &out, *letter == '_' ? &unused : &in);
    }
    keep_all(linker, instruction, &out, &in);
}

static Span read_argument(Linker *linker) {
    const Symbol *symbol = linker_find(linker, linker->scope, linker->lexer.token);
    if (!symbol || symbol->kind != SYMBOL_FRAME)
        lexer_refuse(&linker->lexer, "arguments outside .param, such as", linker->lexer.token);
    lexer_take(&linker->lexer);
    return (Span){symbol->value, symbol->count};
}

static void read_callee(Linker *linker, Instruction *instruction, List *in) {
    const Symbol *symbol = find(linker, linker->lexer.token);
    if (!symbol || symbol->kind != SYMBOL_FUNCTION) {
        linker->calls_indirectly = true;
        read_source(linker, instruction, in, TYPE_U64);
        return;
    }
    const FunctionText *callee = &linker->program->functions[symbol->value];
    if (callee->is_kernel) lexer_expected(&linker->lexer, "a device function");
    if (!callee->defined) instruction->run = library_function(callee->name);
    if (!instruction->run) {
        char what[300];
        snprintf(what, sizeof what, "the function %s", callee->name);
        decode_refuse(linker, instruction, what);
    }
    linker_want(linker, (int)symbol->value);
    instruction->target = symbol->value;
    lexer_take(&linker->lexer);
}

/* call (result), function, (arguments), prototype */
void operands_read_call(Linker *linker, Instruction *instruction) {
    Lexer *lexer = &linker->lexer;
    Signature *call = arena_take(&linker->code->arena, sizeof *call);
    List out = {0}, in = {0};
    if (lexer_accept(lexer, '(')) {
        call->result = read_argument(linker);
        lexer_expect(lexer, ')');
        lexer_expect(lexer, ',');
    }
    read_callee(linker, instruction, &in);
    bool more = lexer_accept(lexer, ',');
    if (more && lexer_accept(lexer, '(')) {
        while (!lexer_accept(lexer, ')')) {
            if (call->count > 0) lexer_expect(lexer, ',');
            Span argument = read_argument(linker);
            *APPEND(&linker->code->arena, call->list, call->count) = argument;
        }
        more = lexer_accept(lexer, ',');
    }
    if (more) lexer_expect_name(lexer);
    instruction->call = call;
    keep_all(linker, instruction, &out, &in);
}
