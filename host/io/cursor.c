#include "io/cursor.h"

#include "core/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 64 };

int text_compare(Text a, Text b) {
    int order = memcmp(a.data, b.data, min_i64(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

bool text_is(Text text, const char *word) {
    return text_compare(text, (Text){word, (int64_t)strlen(word)}) == 0;
}

void skip_spaces(Cursor *cursor) {
    while (*cursor->next == ' ' || *cursor->next == '\t' || *cursor->next == '\r' || *cursor->next == '\n')
        cursor->next++;
}

bool take(Cursor *cursor, const char *token) {
    skip_spaces(cursor);
    char *next = cursor->next;
    while (*token)
        if (*next++ != *token++) return false;
    cursor->next = next;
    return true;
}

Status expected(const Cursor *cursor, const char *what) {
    return fail(STATUS_INVALID, "the header is malformed: expected %s after its first %td bytes", what,
                cursor->next - cursor->start);
}

/* The code of an escape such as \u00eb, or -1. */
static int take_code_unit(Cursor *cursor) {
    if (cursor->next[0] != '\\' || cursor->next[1] != 'u') return -1;
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        digits[i] = cursor->next[2 + i];
        if (!isxdigit((unsigned char)digits[i])) return -1;
    }
    cursor->next += 6;
    return (int)strtol(digits, NULL, 16);
}

/* The character that an escape stands for, or -1. */
static int take_escape(Cursor *cursor) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = cursor->next[1] ? strchr(letters, cursor->next[1]) : NULL;
    if (letter) {
        cursor->next += 2;
        return meanings[letter - letters];
    }
    int high = take_code_unit(cursor);
    if (high < 0xd800 || high > 0xdfff) return high;
    int low = take_code_unit(cursor);
    bool paired = high < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
    return paired ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00) : -1;
}

/* A character that is written as itself, in UTF-8, or -1. */
static int take_plain(Cursor *cursor) {
    static const int least[] = {' ', 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (unsigned char *)cursor->next;
    int more = (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (!more && bytes[0] >= 0x80) return -1;
    int code = bytes[0] & 0x7f >> more;
    for (int i = 1; i <= more; i++) {
        if (bytes[i] >> 6 != 2) return -1;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return -1;
    cursor->next += 1 + more;
    return code;
}

static char *put_utf8(char *out, int code) {
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* No character grows by being decoded, so the writing never passes the reading. */
Status take_json_string(Cursor *cursor, Text *text) {
    if (!take(cursor, "\"")) return expected(cursor, "a string");
    char *start = cursor->next, *out = start;
    while (*cursor->next != '"') {
        int code = *cursor->next == '\\' ? take_escape(cursor) : take_plain(cursor);
        if (code < 0) return expected(cursor, "a valid character or a closing quote");
        if (text) out = put_utf8(out, code);
    }
    cursor->next++;
    if (text) *text = (Text){start, out - start};
    return STATUS_OK;
}

bool take_json_integer(Cursor *cursor, int64_t *integer) {
    skip_spaces(cursor);
    if (!isdigit((unsigned char)cursor->next[*cursor->next == '-'])) return false;
    errno = 0;
    *integer = strtoll(cursor->next, &cursor->next, 10);
    return errno == 0 && *cursor->next != '.' && tolower((unsigned char)*cursor->next) != 'e';
}

Status take_json_separator(Cursor *cursor, const char *closer, bool *more) {
    *more = take(cursor, ",");
    return *more || take(cursor, closer) ? STATUS_OK : expected(cursor, "a comma or a closing bracket");
}

Status take_json_key(Cursor *cursor, Text *key) {
    TRY(take_json_string(cursor, key));
    return take(cursor, ":") ? STATUS_OK : expected(cursor, "a colon");
}

static Status skip_nested(Cursor *cursor, int depth) {
    bool is_object = take(cursor, "{");
    if (is_object || take(cursor, "[")) {
        const char *closer = is_object ? "}" : "]";
        if (depth == DEEPEST_NESTING) return expected(cursor, "less nesting");
        for (bool more = !take(cursor, closer); more;) {
            if (is_object) TRY(take_json_key(cursor, NULL));
            TRY(skip_nested(cursor, depth + 1));
            TRY(take_json_separator(cursor, closer, &more));
        }
        return STATUS_OK;
    }
    if (*cursor->next == '"') return take_json_string(cursor, NULL);
    if (isdigit((unsigned char)cursor->next[*cursor->next == '-'])) {
        cursor->next += strspn(cursor->next, "0123456789+-.eE");
        return STATUS_OK;
    }
    bool is_word = take(cursor, "null") || take(cursor, "true") || take(cursor, "false");
    return is_word ? STATUS_OK : expected(cursor, "a value");
}

Status skip_json_value(Cursor *cursor) {
    return skip_nested(cursor, 0);
}
