#include "emulator/ptx/lexer.h"

#include "emulator/arithmetic/floats.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, LONGEST_QUOTE = 60 };

#define TOP_BIT(bits) ((uint64_t)1 << ((bits)-1) % 64)
#define AS_INFO(name, spelling, bits, class, half) \
    {spelling,                                     \
     bits,                                         \
     CLASS_##class,                                \
     TYPE_##half,                                  \
     2 * TOP_BIT(bits) - 1,                        \
     CLASS_##class == CLASS_SIGNED ? TOP_BIT(bits) : 0},
const TypeInfo type_infos[TYPE_COUNT] = {PTX_TYPES(AS_INFO)};

void lexer_fail(const Lexer *lexer, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    escape_with(lexer->escape, fail(STATUS_UNSUPPORTED, "the emulator cannot read line %d of the PTX: %s",
                                    lexer->token.line, text));
}

static int quoted_length(Token token) {
    return token.length < LONGEST_QUOTE ? token.length : LONGEST_QUOTE;
}

void lexer_expected(const Lexer *lexer, const char *what) {
    Token token = lexer->token;
    if (token.kind == TOKEN_END) lexer_fail(lexer, "expected %s, and the text ends", what);
    lexer_fail(lexer, "expected %s, got '%s%.*s'", what, token.kind == TOKEN_DOTTED ? "." : "",
               quoted_length(token), token.text);
}

void lexer_refuse(const Lexer *lexer, const char *what, Token token) {
    escape_with(lexer->escape,
                fail(STATUS_UNSUPPORTED, "the emulator does not have %s %s%.*s (line %d of the PTX)", what,
                     token.kind == TOKEN_DOTTED ? "." : "", quoted_length(token), token.text, token.line));
}

static const char *skip_blanks(Lexer *lexer, const char *at) {
    for (;;) {
        const char *end = at + 1;
        if (at[0] == '/' && at[1] == '/') {
            end = at + strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            end = strstr(at + 2, "*/");
            end = end ? end + 2 : at + strlen(at);
        } else if (!isspace((unsigned char)*at)) {
            return at;
        }
        for (; at < end; at++)
            lexer->line += *at == '\n';
    }
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static const char *end_of_word(const char *at, bool dotted) {
    while (is_in_word(*at) || (dotted && at[0] == ':' && at[1] == ':'))
        at += *at == ':' ? 2 : 1;
    return at;
}

static const char *end_of_number(const char *start) {
    bool decimal = !isalpha((unsigned char)start[1]) || tolower((unsigned char)start[1]) == 'e';
    const char *at = start + 1;
    while (is_in_word(*at) || *at == '.' ||
           (decimal && (*at == '-' || *at == '+') && tolower((unsigned char)at[-1]) == 'e'))
        at++;
    return at;
}

Token lexer_take(Lexer *lexer) {
    Token taken = lexer->token;
    const char *start = skip_blanks(lexer, lexer->rest), *end = start + 1;
    TokenKind kind = TOKEN_MARK;
    if (!*start) {
        kind = TOKEN_END, end = start;
    } else if (isdigit((unsigned char)*start)) {
        kind = TOKEN_NUMBER, end = end_of_number(start);
    } else if (is_in_word(*start) || (*start == '%' && is_in_word(start[1]))) {
        kind = TOKEN_NAME, end = end_of_word(start + 1, false);
    } else if (*start == '.') {
        kind = TOKEN_DOTTED, end = end_of_word(++start, true);
    } else if (*start == '"') {
        kind = TOKEN_STRING;
        for (end = ++start; *end && *end != '"' && *end != '\n'; end++)
            end += end[0] == '\\' && end[1];
    }
    lexer->token = (Token){kind, start, (int)(end - start), lexer->line};
    lexer->rest = end + (kind == TOKEN_STRING && *end == '"');
    return taken;
}

Lexer lexer_start(const char *text, Escape *escape) {
    Lexer lexer = {.rest = text, .line = 1, .escape = escape};
    lexer_take(&lexer);
    return lexer;
}

bool token_is(Token token, const char *text) {
    return strncmp(text, token.text, token.length) == 0 && text[token.length] == '\0';
}

bool lexer_at(const Lexer *lexer, char mark) {
    return lexer->token.kind == TOKEN_MARK && lexer->token.text[0] == mark;
}

bool lexer_accept(Lexer *lexer, char mark) {
    if (!lexer_at(lexer, mark)) return false;
    lexer_take(lexer);
    return true;
}

bool lexer_accept_dotted(Lexer *lexer, const char *word) {
    if (lexer->token.kind != TOKEN_DOTTED || !token_is(lexer->token, word)) return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, char mark) {
    if (!lexer_accept(lexer, mark)) lexer_expected(lexer, (char[]){'\'', mark, '\'', '\0'});
}

Token lexer_expect_name(Lexer *lexer) {
    if (lexer->token.kind != TOKEN_NAME) lexer_expected(lexer, "a name");
    return lexer_take(lexer);
}

void lexer_skip_line(Lexer *lexer, int line) {
    while (lexer->token.kind != TOKEN_END && lexer->token.line == line)
        lexer_take(lexer);
}

void lexer_skip_braces(Lexer *lexer) {
    lexer_expect(lexer, '{');
    for (int open = 1; open > 0; lexer_take(lexer)) {
        if (lexer->token.kind == TOKEN_END) lexer_expected(lexer, "'}'");
        open += lexer_at(lexer, '{') - lexer_at(lexer, '}');
    }
}

Type type_named(Token word) {
    for (Type type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (word.kind == TOKEN_DOTTED && token_is(word, type_infos[type].name)) return type;
    return TYPE_NO_TYPE;
}

static Literal read_number(Lexer *lexer) {
    if (lexer->token.kind != TOKEN_NUMBER) lexer_expected(lexer, "a number");
    const char *text = lexer->token.text, *last = text + lexer->token.length;
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    char *end = NULL;
    Literal literal = {.type = prefix == 'f' ? TYPE_F32 : prefix == 'd' ? TYPE_F64 : TYPE_S64};
    if (prefix == 'f' || prefix == 'd' || prefix == 'b')
        literal.bits = strtoull(text + 2, &end, prefix == 'b' ? 2 : 16);
    else
        literal.bits = strtoull(text, &end, 0);
    if (end < last && *end == 'U') end++;
    if (end != last) literal = (Literal){bits_of_double(strtod(text, &end)), TYPE_F64};
    if (end != last) lexer_expected(lexer, "a number");
    lexer_take(lexer);
    return literal;
}

static Literal read_unary(Lexer *lexer) {
    if (++lexer->depth > MAX_DEPTH) lexer_fail(lexer, "an expression is nested too deeply");
    Literal x = {LANES, TYPE_S64};
    if (lexer_accept(lexer, '-')) {
        x = read_unary(lexer);
        x.bits = x.type == TYPE_S64 ? -x.bits : x.bits ^ (uint64_t)1 << (bits_of(x.type) - 1);
    } else if (lexer_accept(lexer, '+')) {
        x = read_unary(lexer);
    } else if (lexer_accept(lexer, '~')) {
        x.bits = ~read_unary(lexer).bits;
    } else if (lexer_accept(lexer, '(')) {
        x = lexer_literal(lexer);
        lexer_expect(lexer, ')');
    } else if (token_is(lexer->token, "WARP_SZ")) {
        lexer_take(lexer);
    } else {
        x = read_number(lexer);
    }
    lexer->depth--;
    return x;
}

/* How tightly the next token binds, as in C; 0 if it is no operator. `<` and `>` stand for the shifts. */
static int precedence(const Lexer *lexer) {
    static const char *const levels[] = {"|", "^", "&", "<>", "+-", "*/"};
    char mark = lexer->token.text[0];
    if (lexer->token.kind != TOKEN_MARK || (strchr("<>", mark) && *lexer->rest != mark)) return 0;
    for (int level = 0; level < 6; level++)
        if (strchr(levels[level], mark)) return level + 1;
    return 0;
}

static uint64_t operate(const Lexer *lexer, char mark, uint64_t a, uint64_t b) {
    switch (mark) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return (int64_t)a >> (b & 63);
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default:
        if (b == 0) lexer_fail(lexer, "a division by zero");
        return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    }
}

static Literal read_binary(Lexer *lexer, int weakest) {
    Literal left = read_unary(lexer);
    for (int level = 0; (level = precedence(lexer)) >= weakest;) {
        char mark = lexer_take(lexer).text[0];
        if (mark == '<' || mark == '>') lexer_take(lexer);
        Literal right = read_binary(lexer, level + 1);
        if (left.type != TYPE_S64 || right.type != TYPE_S64)
            lexer_fail(lexer, "arithmetic on float literals");
        left.bits = operate(lexer, mark, left.bits, right.bits);
    }
    return left;
}

Literal lexer_literal(Lexer *lexer) {
    return read_binary(lexer, 1);
}

int64_t lexer_integer(Lexer *lexer, int64_t min, int64_t max) {
    Literal literal = lexer_literal(lexer);
    if (literal.type != TYPE_S64 || (int64_t)literal.bits < min || (int64_t)literal.bits > max)
        lexer_fail(lexer, "expected an integer from %lld to %lld", (long long)min, (long long)max);
    return (int64_t)literal.bits;
}

uint64_t literal_as(Literal literal, Type type) {
    if (type == TYPE_PRED) return literal.bits != 0;
    if (literal.type == type || (type != TYPE_F32 && type != TYPE_F64)) return literal.bits;
    double x =
        literal.type == TYPE_S64 ? (double)(int64_t)literal.bits : float_value(literal.bits, literal.type);
    return float_bits(x, type, ROUND_NEAREST);
}
