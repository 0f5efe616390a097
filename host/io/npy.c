/* NumPy's .npy: a signature, a version, the header's length, the header, and one array's elements.
 * The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
#include "core/util.h"
#include "io/format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char SIGNATURE[] = "\x93NUMPY";

enum {
    SIGNATURE_BYTES = sizeof SIGNATURE - 1,
    PREFIX_BYTES = SIGNATURE_BYTES + 4, /* in version 1: two bytes of version and two of length */
    DATA_ALIGNMENT = 64,
    MAX_HEADER_BYTES = 1 << 20,
    MAX_WORD_BYTES = 32,
};

/* Steps over what follows an item of a tuple or a dictionary, and says whether another item comes. */
static Status take_separator(Cursor *cursor, const char *closer, bool *more) {
    bool comma = take(cursor, ",");
    *more = !take(cursor, closer);
    return comma || !*more ? STATUS_OK : expected(cursor, "a comma or a closing bracket");
}

/* A short string of printable ASCII, in either kind of quotes. */
static Status take_word(Cursor *cursor, char word[MAX_WORD_BYTES]) {
    if (!take(cursor, "'") && !take(cursor, "\"")) return expected(cursor, "a string");
    char quote = cursor->next[-1];
    int length = 0;
    for (; *cursor->next != quote; cursor->next++) {
        if (*cursor->next < ' ' || *cursor->next > '~' || length == MAX_WORD_BYTES - 1)
            return expected(cursor, "a closing quote");
        word[length++] = *cursor->next;
    }
    cursor->next++;
    word[length] = '\0';
    return STATUS_OK;
}

/* A descr is a byte order and then a dtype's code. */
static Status take_descr(Cursor *cursor, Stored *stored) {
    if (take(cursor, "[")) return fail(STATUS_INVALID, "its elements are records, which tensors cannot hold");
    char descr[MAX_WORD_BYTES];
    TRY(take_word(cursor, descr));
    stored->big_endian = descr[0] == '>';
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    for (stored->dtype = 0; stored->dtype < DTYPE_COUNT; stored->dtype++) {
        const char *known = dtype_infos[stored->dtype].npy_code;
        if (known && strcmp(code, known) == 0) return STATUS_OK;
    }
    return fail(STATUS_INVALID, "its dtype is '%s', and only floats of 2 to 8 bytes, integers and bools load",
                descr);
}

static Status take_order(Cursor *cursor, Stored *stored) {
    stored->by_columns = take(cursor, "True");
    return stored->by_columns || take(cursor, "False") ? STATUS_OK : expected(cursor, "True or False");
}

static Status take_shape(Cursor *cursor, Stored *stored) {
    Shape *shape = &stored->shape;
    if (!take(cursor, "(")) return expected(cursor, "a tuple");
    for (bool more = !take(cursor, ")"); more;) {
        if (*cursor->next < '0' || *cursor->next > '9') return expected(cursor, "a size");
        if (shape->rank == MAX_RANK)
            return fail(STATUS_INVALID, "it has more than %d dimensions, which is the limit", MAX_RANK);
        char *end = NULL;
        errno = 0;
        shape->sizes[shape->rank++] = strtoll(cursor->next, &end, 10);
        if (errno) return fail(STATUS_INVALID, "its shape is too large: a size overflows");
        cursor->next = end + (*end == 'L'); /* as Python 2 wrote integers */
        TRY(take_separator(cursor, ")", &more));
    }
    return shape_check(*shape);
}

static const struct {
    const char *key;
    Status (*take)(Cursor *, Stored *);
} fields[] = {{"descr", take_descr}, {"fortran_order", take_order}, {"shape", take_shape}};

static Status take_field(Cursor *cursor, Stored *stored, bool *seen) {
    char key[MAX_WORD_BYTES];
    TRY(take_word(cursor, key));
    if (!take(cursor, ":")) return expected(cursor, "a colon");
    for (int i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(key, fields[i].key) != 0) continue;
        if (seen[i]) return fail(STATUS_INVALID, "the header has '%s' twice", key);
        seen[i] = true;
        return fields[i].take(cursor, stored);
    }
    return fail(STATUS_INVALID, "the header has the unknown key '%s'", key);
}

static Status parse_header(char *text, int64_t length, Stored *stored) {
    Cursor cursor = {text, text};
    bool seen[COUNT_OF(fields)] = {false};
    if (!take(&cursor, "{")) return expected(&cursor, "a dictionary");
    for (bool more = !take(&cursor, "}"); more;) {
        TRY(take_field(&cursor, stored, seen));
        TRY(take_separator(&cursor, "}", &more));
    }
    skip_spaces(&cursor);
    if (cursor.next != text + length) return expected(&cursor, "nothing more");
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (!seen[i]) return fail(STATUS_INVALID, "the header has no '%s'", fields[i].key);
    return STATUS_OK;
}

/* Version 2 widened the length to four bytes. Version 3 allows UTF-8, which only records have a use for. */
static Status read_length_bytes(const TensorFile *file, int *length_bytes) {
    char signature[SIGNATURE_BYTES];
    unsigned char version[2];
    TRY(read_bytes(file, signature, sizeof signature, "its signature"));
    if (memcmp(signature, SIGNATURE, sizeof signature) != 0)
        return fail(STATUS_INVALID, "it is not a .npy file: it does not start with \\x93NUMPY");
    TRY(read_bytes(file, version, sizeof version, "its version"));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return fail(STATUS_INVALID, "its version is %d.%d, and only 1.0, 2.0 and 3.0 are known", version[0],
                    version[1]);
    *length_bytes = version[0] == 1 ? 2 : 4;
    return STATUS_OK;
}

Status read_npy_header(const TensorFile *file, Stored *stored) {
    int length_bytes = 0;
    TRY(read_length_bytes(file, &length_bytes));
    char *text = NULL;
    int64_t length = 0;
    Status status = read_header_text(file, length_bytes, MAX_HEADER_BYTES, &text, &length);
    if (status == STATUS_OK) status = parse_header(text, length, stored);
    free(text);
    TRY(status);
    stored->offset = file_position(file);
    stored->bytes = shape_count(stored->shape) * dtype_size(stored->dtype);
    return check_file_end(file, stored->offset + stored->bytes);
}

static Status read_header(TensorFile *file) {
    Stored stored = {0};
    TRY(read_npy_header(file, &stored));
    return add_stored(file, &stored);
}

static Status write_header(FILE *file, Contents *contents) {
    const Tensor *tensor = &contents->tensors[0].tensor;
    Shape shape = tensor->shape;
    const char *code = dtype_infos[tensor->dtype].npy_code;
    if (!code)
        return fail(STATUS_INVALID, ".npy has no %s: save t:to(\"f32\"), or use .safetensors",
                    dtype_name(tensor->dtype));

    char text[128 + MAX_RANK * 24];
    int used = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                        dtype_size(tensor->dtype) == 1 ? '|' : '<', code);
    for (int d = 0; d < shape.rank; d++)
        used += snprintf(text + used, sizeof text - used, "%s%" PRId64, d ? ", " : "", shape.sizes[d]);
    used += snprintf(text + used, sizeof text - used, "%s), }", shape.rank == 1 ? "," : "");

    int length = (int)round_up(PREFIX_BYTES + used + 1, DATA_ALIGNMENT) - PREFIX_BYTES;
    if (fprintf(file, "%s%c%c%c%c%-*s\n", SIGNATURE, 1, 0, length % 256, length / 256, length - 1, text) < 0)
        return system_failure();
    return STATUS_OK;
}

const FileFormat npy_format = {.extension = ".npy", .read_header = read_header, .write_header = write_header};
