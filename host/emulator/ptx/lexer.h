/* The tokens of PTX, and its constant expressions. A mistake in the text leaves by the lexer's escape. */
#pragma once

#include "emulator/code.h"

typedef enum { TOKEN_END, TOKEN_NAME, TOKEN_DOTTED, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK } TokenKind;

/* `ld.global.f32` is a name and two dotted words. The text of those has no dot, nor a string's its quotes. */
typedef struct {
    TokenKind kind;
    const char *text;
    int length, line;
} Token;

typedef struct {
    Token token; /* the next to be taken */
    const char *rest;
    int line, depth;
    Escape *escape;
} Lexer;

/* An integer has the type S64. */
typedef struct {
    uint64_t bits;
    Type type;
} Literal;

Lexer lexer_start(const char *text, Escape *escape);
Token lexer_take(Lexer *lexer);

bool token_is(Token token, const char *text);
bool lexer_at(const Lexer *lexer, char mark);

/* These take the next token if it is the one named. */
bool lexer_accept(Lexer *lexer, char mark);
bool lexer_accept_dotted(Lexer *lexer, const char *word);

void lexer_expect(Lexer *lexer, char mark);
Token lexer_expect_name(Lexer *lexer);

/* Takes all up to the end of the line that the last token was on. */
void lexer_skip_line(Lexer *lexer, int line);

/* Takes `{`, and all up to its `}`. */
void lexer_skip_braces(Lexer *lexer);

Literal lexer_literal(Lexer *lexer);
int64_t lexer_integer(Lexer *lexer, int64_t min, int64_t max);

/* The bits of a literal that stands where `type` is wanted. */
uint64_t literal_as(Literal literal, Type type);

Type type_named(Token word); /* TYPE_NO_TYPE if it is none */

_Noreturn void lexer_expected(const Lexer *lexer, const char *what);
_Noreturn void lexer_fail(const Lexer *lexer, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void lexer_refuse(const Lexer *lexer, const char *what, Token token); /* valid, but unsupported */
