/* NumPy's .npz: a zip archive with a member NAME.npy for each array, compressed or not. */
#include "io/format.h"

static Status read_member_header(const TensorFile *file, Stored *stored) {
    TensorFile member = {.bytes = stored->member.bytes};
    Status status = zip_open(file->file, file->bytes, &stored->member, &member.zip);
    if (status == STATUS_OK) status = read_npy_header(&member, stored);
    zip_close(member.zip);
    return status;
}

static Status read_header(TensorFile *file) {
    int64_t length = 0;
    TRY(zip_read_directory(file->file, file->bytes, &file->header, &length));
    for (Text directory = {file->header, length}; directory.length > 0;) {
        Stored stored = {.zipped = true};
        Text *name = &stored.name;
        TRY(zip_take_member(&directory, name, &stored.member));
        if (name->length >= 4 && text_is((Text){name->data + name->length - 4, 4}, ".npy")) name->length -= 4;
        if (!is_wanted(file, *name)) continue;
        TRY(in_tensor(*name, read_member_header(file, &stored)));
        TRY(add_stored(file, &stored));
    }
    return STATUS_OK;
}

const FileFormat npz_format = {.extension = ".npz", .named = true, .read_header = read_header};
