/* From an opcode's words to a row of the table, and to the fields that its handler reads. */
#include "core/util.h"
#include "emulator/instructions.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"
#include "emulator/ptx/linker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 16, LONGEST_OPCODE = 200 };

typedef struct {
    Token name, words[MAX_WORDS];
    int count;
} Opcode;

typedef struct {
    const char *word;
    int value;
} Meaning;

#define AS_MEANING(name, spelling) {spelling, FLAG_##name},
static const Meaning flags[] = {PTX_FLAGS(AS_MEANING){NULL, 0}};

static const Meaning spaces[] = {
    {"global", SPACE_GLOBAL},      {"shared", SPACE_SHARED},     {"shared::cta", SPACE_SHARED},
    {"local", SPACE_LOCAL},        {"const", SPACE_CONST},       {"param", SPACE_PARAM},
    {"param::entry", SPACE_PARAM}, {"param::func", SPACE_PARAM}, {NULL, 0}};

static const Meaning roundings[] = {{"rn", ROUND_NEAREST},  {"rz", ROUND_ZERO},
                                    {"rm", ROUND_DOWN},     {"rp", ROUND_UP},
                                    {"rni", ROUND_NEAREST}, {"rzi", ROUND_ZERO},
                                    {"rmi", ROUND_DOWN},    {"rpi", ROUND_UP},
                                    {"rna", ROUND_AWAY},    {NULL, 0}};

// clang-format off
static const Meaning comparisons[] = {
    {"eq", EQUAL},   {"equ", EQUAL | UNORDERED},
    {"lt", LESS},    {"ltu", LESS | UNORDERED},    {"lo", LESS},
    {"gt", GREATER}, {"gtu", GREATER | UNORDERED}, {"hi", GREATER},
    {"ne", LESS | GREATER},  {"neu", LESS | GREATER | UNORDERED},
    {"le", LESS | EQUAL},    {"leu", LESS | EQUAL | UNORDERED},    {"ls", LESS | EQUAL},
    {"ge", GREATER | EQUAL}, {"geu", GREATER | EQUAL | UNORDERED}, {"hs", GREATER | EQUAL},
    {"nan", UNORDERED}, {"num", LESS | EQUAL | GREATER}, {NULL, 0}};
// clang-format on

static int meaning_of(const Meaning *meanings, Token word) {
    for (; meanings->word; meanings++)
        if (token_is(word, meanings->word)) return meanings->value;
    return -1;
}

/* Whether a list of words with one `separator` between them has this one. */
static bool lists(const char *list, char separator, Token word) {
    while (*list) {
        int length = (int)(strchrnul(list, separator) - list);
        bool prefix = length > 0 && list[length - 1] == '*';
        if ((prefix ? word.length >= length - 1 : word.length == length) &&
            memcmp(list, word.text, length - prefix) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

static bool matches(const InstructionRow *row, const Opcode *opcode) {
    const char *required = row->name + opcode->name.length;
    if (strncmp(row->name, opcode->name.text, opcode->name.length) != 0 || (*required && *required != '.'))
        return false;
    int missing = 0;
    for (const char *at = required; *at; at++)
        missing += *at == '.';
    for (int i = 0; i < opcode->count; i++) {
        if (*required && lists(required + 1, '.', opcode->words[i]))
            missing--;
        else if (!lists(row->words, ' ', opcode->words[i]))
            return false;
    }
    return missing <= 0;
}

/* m16n8k16, or m8n8 */
static void read_shape(Instruction *instruction, Token word) {
    char *end = NULL;
    instruction->m = (uint16_t)strtol(word.text + 1, &end, 10);
    if (*end == 'n') instruction->n = (uint16_t)strtol(end + 1, &end, 10);
    if (*end == 'k') instruction->k = (uint16_t)strtol(end + 1, &end, 10);
}

static void read_words(Instruction *instruction, const Opcode *opcode) {
    int type_count = 0, found = 0;
    for (int i = 0; i < opcode->count; i++) {
        Token word = opcode->words[i];
        if (type_named(word) && type_count < COUNT_OF(instruction->types))
            instruction->types[type_count++] = type_named(word);
        if ((found = meaning_of(flags, word)) >= 0) instruction->flags |= (uint64_t)1 << found;
        if ((found = meaning_of(comparisons, word)) >= 0) instruction->comparison = found;
        if ((found = meaning_of(spaces, word)) >= 0 && !instruction->space) instruction->space = found;
        if ((found = meaning_of(roundings, word)) >= 0) {
            instruction->rounding = found;
            instruction->to_integer = word.text[word.length - 1] == 'i';
        }
        if (word.length > 1 && word.text[0] == 'm' && strchr("123456789", word.text[1]))
            read_shape(instruction, word);
    }
    const TypeInfo *first = &type_infos[instruction->types[0]];
    instruction->paired = first->half != TYPE_NO_TYPE;
    instruction->type = instruction->paired ? first->half : instruction->types[0];
}

void decode_refuse(const Linker *linker, const Instruction *instruction, const char *what) {
    escape_with(linker->lexer.escape, fail(STATUS_UNSUPPORTED, "the emulator does not have %s, used at %s",
                                           what, place_text(&instruction->place).text));
}

static void read_opcode(Linker *linker, Instruction *instruction, Opcode *opcode) {
    char text[LONGEST_OPCODE];
    int used = snprintf(text, sizeof text, "%.*s", opcode->name.length, opcode->name.text);
    while (used < LONGEST_OPCODE && linker->lexer.token.kind == TOKEN_DOTTED && opcode->count < MAX_WORDS) {
        Token word = opcode->words[opcode->count++] = lexer_take(&linker->lexer);
        used += snprintf(text + used, sizeof text - used, ".%.*s", word.length, word.text);
    }
    instruction->opcode = arena_text(&linker->code->arena, text, strlen(text));
}

static bool may_load_address(const Instruction *instruction) {
    return (instruction->run == run_load || instruction->run == run_atomic) &&
           bits_of(instruction->type) >= 64 && instruction->type != TYPE_F64 &&
           instruction->space != SPACE_PARAM && instruction->space != SPACE_SHARED &&
           instruction->space != SPACE_LOCAL;
}

void decode_instruction(Linker *linker, Instruction *instruction, Token name) {
    Opcode opcode = {.name = name};
    read_opcode(linker, instruction, &opcode);
    const InstructionRow *row = instruction_rows;
    while (row->name && (row->name[0] != name.text[0] || !matches(row, &opcode)))
        row++;
    if (!row->name) decode_refuse(linker, instruction, instruction->opcode);
    read_words(instruction, &opcode);
    instruction->run = row->run ? row->run : run_formula;
    instruction->formula = row->formula;
    instruction->flow = row->flow;
    instruction->carried = row->carried;
    instruction->variant = row->variant;
    if (row->pattern)
        operands_read(linker, instruction, row->pattern);
    else
        operands_read_call(linker, instruction);
    lexer_expect(&linker->lexer, ';');
    bool scalar = instruction->out_count <= 2 && instruction->in_count <= 5;
    if (row->accepts ? !row->accepts(instruction) : !scalar)
        decode_refuse(linker, instruction, instruction->opcode);
    linker->code->loads_addresses |= may_load_address(instruction);
    vectorise(instruction);
}
