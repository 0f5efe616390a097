/* Reading the text of a file's header, token by token. */
#pragma once

#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

/* Bytes that something else owns. They may include zeros, and need not end with one. */
typedef struct {
    const char *data;
    int64_t length;
} Text;

/* The text ends with a zero byte, which matches nothing, so the cursor never passes it. */
typedef struct {
    char *start, *next;
} Cursor;

int text_compare(Text a, Text b);
bool text_is(Text text, const char *word);

/* For "%.*s" in a message. */
#define TEXT_FOR_MESSAGE(text) (int)((text).length < 200 ? (text).length : 200), (text).data

void skip_spaces(Cursor *cursor);

/* Steps over spaces, and then over `token` if it is there. */
bool take(Cursor *cursor, const char *token);

/* Fails, saying that `what` should be at the cursor. */
Status expected(const Cursor *cursor, const char *what);

/* A JSON string. It is decoded where it lies, unless `text` is NULL. */
Status take_json_string(Cursor *cursor, Text *text);

/* False, with the cursor anywhere, unless a JSON number comes that is written as an integer and fits one. */
bool take_json_integer(Cursor *cursor, int64_t *integer);

/* Steps over what follows an item of a JSON array or object, and says whether another item comes. */
Status take_json_separator(Cursor *cursor, const char *closer, bool *more);

/* A member's name and the colon after it. */
Status take_json_key(Cursor *cursor, Text *key);

Status skip_json_value(Cursor *cursor);
