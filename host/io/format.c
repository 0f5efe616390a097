#include "io/format.h"

#include "core/array.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "lengths and elements are moved as they lie in memory");

Status system_failure(void) {
    return fail(STATUS_FAILED, "%s", strerror(errno));
}

Status read_bytes(const TensorFile *file, void *data, int64_t bytes, const char *what) {
    if (file->zip) return zip_read(file->zip, data, bytes);
    if (fread(data, 1, bytes, file->file) == (size_t)bytes) return STATUS_OK;
    if (ferror(file->file)) return system_failure();
    return fail(STATUS_INVALID, "the file is cut short, in %s", what);
}

Status write_bytes(FILE *file, const void *data, int64_t bytes) {
    return fwrite(data, 1, bytes, file) == (size_t)bytes ? STATUS_OK : system_failure();
}

Status read_header_text(const TensorFile *file, int length_bytes, int64_t limit, char **text,
                        int64_t *length) {
    *text = NULL;
    uint64_t claimed = 0;
    TRY(read_bytes(file, &claimed, length_bytes, "the length of its header"));
    if (claimed > (uint64_t)limit)
        return fail(STATUS_INVALID,
                    "the header claims %" PRIu64 " bytes, and the limit is %" PRId64
                    ": the file is damaged or of another kind",
                    claimed, limit);
    *length = (int64_t)claimed;
    if (*length > file->bytes - file_position(file))
        return fail(STATUS_INVALID, "the file is cut short, in its header");
    *text = calloc(claimed + 1, 1);
    return *text ? read_bytes(file, *text, *length, "its header") : out_of_host_memory();
}

int64_t file_position(const TensorFile *file) {
    return file->zip ? zip_position(file->zip) : ftello(file->file);
}

bool is_wanted(const TensorFile *file, Text name) {
    for (int64_t i = 0; i < file->wanted.count; i++)
        if (text_compare(name, file->wanted.names[i]) == 0) return true;
    return !file->wanted.names;
}

Status add_stored(TensorFile *file, const Stored *stored) {
    Stored *tensors = array_with_room(file->tensors, file->count, &file->capacity, sizeof *tensors);
    if (!tensors) return out_of_host_memory();
    file->tensors = tensors;
    file->tensors[file->count++] = *stored;
    return STATUS_OK;
}

Status in_tensor(Text name, Status status) {
    if (status != STATUS_INVALID) return status;
    return fail(status, "tensor '%.*s': %s", TEXT_FOR_MESSAGE(name), status_message());
}

Status check_file_end(const TensorFile *file, int64_t end) {
    if (end == file->bytes) return STATUS_OK;
    return fail(STATUS_INVALID, "the file is %s: its header describes %" PRId64 " bytes, and it has %" PRId64,
                end > file->bytes ? "cut short" : "too long", end, file->bytes);
}
