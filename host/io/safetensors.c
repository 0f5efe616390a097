/* .safetensors: the header's length in 8 bytes, the header, and the tensors' elements with no gaps.
 * The header is JSON: {"w": {"dtype": "F32", "shape": [3, 4], "data_offsets": [0, 48]}, ...} */
#include "core/util.h"
#include "io/format.h"
#include "io/json_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char METADATA[] = "__metadata__";

enum {
    LENGTH_BYTES = 8,
    DATA_ALIGNMENT = 8,
    MAX_HEADER_BYTES = 100000000, /* the format's own limit */
};

static Status parse_dtype(const char *code, DType *dtype) {
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (strcmp(code, dtype_infos[*dtype].safetensors_code) == 0) return STATUS_OK;
    return fail(STATUS_INVALID, "its dtype is %.32s, which tensors cannot hold", code);
}

static Status parse_shape(const json_t *sizes, Shape *shape) {
    if (!json_is_array(sizes)) return fail(STATUS_INVALID, "its shape is not a list");
    if (json_array_size(sizes) > MAX_RANK)
        return fail(STATUS_INVALID, "it has %zu dimensions, and the limit is %d", json_array_size(sizes),
                    MAX_RANK);
    shape->rank = (int)json_array_size(sizes);
    for (int d = 0; d < shape->rank; d++) {
        if (!json_is_integer(json_array_get(sizes, d)))
            return fail(STATUS_INVALID, "its sizes are not all integers");
        shape->sizes[d] = json_integer_value(json_array_get(sizes, d));
    }
    return shape_check(*shape);
}

/* Leaves the offset counted from the start of the data. */
static Status parse_tensor(json_t *entry, Stored *stored) {
    const char *code = NULL;
    json_t *sizes = NULL;
    json_int_t begin = 0, end = 0;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &code, "shape", &sizes,
                       "data_offsets", &begin, &end) != 0)
        return fail(STATUS_INVALID, "it needs a dtype, a shape and two data_offsets (%s)", error.text);
    TRY(parse_dtype(code, &stored->dtype));
    TRY(parse_shape(sizes, &stored->shape));
    stored->offset = begin;
    stored->bytes = shape_count(stored->shape) * dtype_size(stored->dtype);
    if (begin >= 0 && end >= begin && end - begin == stored->bytes) return STATUS_OK;
    return fail(STATUS_INVALID, "%s of %s takes %" PRId64 " bytes, and its data_offsets are %lld and %lld",
                shape_text(stored->shape).text, code, stored->bytes, begin, end);
}

static Status check_metadata(json_t *metadata) {
    if (!metadata || json_is_null(metadata)) return STATUS_OK;
    if (!json_is_object(metadata)) return fail(STATUS_INVALID, "%s is not an object", METADATA);
    for (void *field = json_object_iter(metadata); field; field = json_object_iter_next(metadata, field))
        if (!json_is_string(json_object_iter_value(field)))
            return fail(STATUS_INVALID, "'%s' in %s is not a string", json_object_iter_key(field), METADATA);
    return STATUS_OK;
}

static Status parse_header(TensorFile *file, const char *text, int64_t length) {
    json_error_t error;
    json_t *header = file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!header)
        return fail(STATUS_INVALID, "the header is malformed after %d bytes: %s", error.position, error.text);
    if (!json_is_object(header)) return fail(STATUS_INVALID, "the header is not a JSON object");
    json_t *metadata = json_object_get(header, METADATA);
    TRY(check_metadata(metadata));
    file->metadata = json_is_object(metadata) ? metadata : NULL;

    TRY(reserve_stored(file, (int64_t)json_object_size(header) - (metadata != NULL)));
    Stored *stored = file->tensors;
    for (void *field = json_object_iter(header); field; field = json_object_iter_next(header, field)) {
        if (strcmp(json_object_iter_key(field), METADATA) == 0) continue;
        stored->name = json_object_iter_key(field);
        if (parse_tensor(json_object_iter_value(field), stored) != STATUS_OK)
            return fail(STATUS_INVALID, "tensor '%.200s': %s", stored->name, status_message());
        stored++;
    }
    return STATUS_OK;
}

/* An empty tensor comes before one that starts at the same place. */
static int compare_places(const void *left, const void *right) {
    const Stored *a = left, *b = right;
    if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* The tensors must cover the data exactly. So a file never asks for more memory than its own size. */
static Status place_tensors(TensorFile *file, int64_t data_start) {
    qsort(file->tensors, file->count, sizeof *file->tensors, compare_places);
    int64_t covered = 0;
    for (Stored *stored = file->tensors; stored < file->tensors + file->count; stored++) {
        if (stored->offset != covered)
            return fail(STATUS_INVALID,
                        "tensor '%.200s' %s: it starts at %" PRId64 ", and should at %" PRId64, stored->name,
                        stored->offset < covered ? "overlaps another" : "follows a gap", stored->offset,
                        covered);
        if (stored->bytes > INT64_MAX - data_start - covered)
            return fail(STATUS_INVALID, "its tensors are too large: their sizes overflow");
        covered += stored->bytes;
        stored->offset += data_start;
    }
    return check_file_end(file, data_start + covered);
}

static Status read_header(TensorFile *file) {
    char *text = NULL;
    int64_t length = 0;
    Status status = read_header_text(file, LENGTH_BYTES, MAX_HEADER_BYTES, &text, &length);
    json_watch_memory();
    if (status == STATUS_OK) status = parse_header(file, text, length);
    free(text);
    TRY(json_had_memory());
    TRY(status);
    return place_tensors(file, LENGTH_BYTES + length);
}

/* With the widest dtypes first every tensor is aligned, and with names in order the bytes repeat. */
static int compare_for_saving(const void *left, const void *right) {
    const NamedTensor *a = left, *b = right;
    int64_t narrower = dtype_size(b->tensor.dtype) - dtype_size(a->tensor.dtype);
    return narrower ? (int)narrower : strcmp(a->name, b->name);
}

/* NULL if memory ran out. */
static json_t *describe_tensor(const Tensor *tensor, json_int_t begin, json_int_t end) {
    json_t *sizes = json_array();
    for (int d = 0; d < tensor->shape.rank; d++) {
        if (json_array_append_new(sizes, json_integer(tensor->shape.sizes[d])) == 0) continue;
        json_decref(sizes);
        return NULL;
    }
    return json_pack("{s:s, s:o, s:[II]}", "dtype", dtype_infos[tensor->dtype].safetensors_code, "shape",
                     sizes, "data_offsets", begin, end);
}

static Status describe_contents(json_t *header, Contents *contents) {
    if (!header || (contents->metadata && json_object_set(header, METADATA, contents->metadata) != 0))
        return out_of_host_memory();
    qsort(contents->tensors, contents->count, sizeof *contents->tensors, compare_for_saving);
    int64_t end = 0;
    for (const NamedTensor *named = contents->tensors; named < contents->tensors + contents->count; named++) {
        if (strcmp(named->name, METADATA) == 0)
            return fail(STATUS_INVALID, "a tensor cannot be named %s", METADATA);
        int64_t begin = end;
        if (__builtin_add_overflow(begin, tensor_count(&named->tensor) * dtype_size(named->tensor.dtype),
                                   &end))
            return fail(STATUS_INVALID, "the tensors are too large: their sizes overflow");
        json_t *entry = describe_tensor(&named->tensor, begin, end);
        if (!entry) return out_of_host_memory();
        if (json_object_set_new(header, named->name, entry) != 0)
            return fail(STATUS_INVALID, "the name '%.200s' is not valid UTF-8", named->name);
    }
    return STATUS_OK;
}

static Status write_padded(FILE *file, const char *text) {
    static const char spaces[DATA_ALIGNMENT] = "       ";
    if (!text) return out_of_host_memory();
    int64_t used = (int64_t)strlen(text), length = round_up(used, DATA_ALIGNMENT);
    if (length > MAX_HEADER_BYTES)
        return fail(STATUS_INVALID, "the header would take %" PRId64 " bytes, and the limit is %d", length,
                    MAX_HEADER_BYTES);
    TRY(write_bytes(file, &length, LENGTH_BYTES));
    TRY(write_bytes(file, text, used));
    return write_bytes(file, spaces, length - used);
}

static Status write_header(FILE *file, Contents *contents) {
    json_watch_memory();
    json_t *header = json_object();
    Status status = describe_contents(header, contents);
    char *text = status == STATUS_OK ? json_dumps(header, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    if (json_had_memory() != STATUS_OK) status = STATUS_NO_MEMORY;
    if (status == STATUS_OK) status = write_padded(file, text);
    free(text);
    json_decref(header);
    return status;
}

const FileFormat safetensors_format = {
    .extension = ".safetensors", .named = true, .read_header = read_header, .write_header = write_header};
