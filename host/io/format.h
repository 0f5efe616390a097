/* The formats, and what they share. */
#pragma once

#include "io/tensor_file.h"

extern const FileFormat npy_format, npz_format, safetensors_format;

/* Fails with what errno says. */
Status system_failure(void);

/* Reads from where the file stands. `what` names the bytes if they are not all there. */
Status read_bytes(const TensorFile *file, void *data, int64_t bytes, const char *what);
Status write_bytes(FILE *file, const void *data, int64_t bytes);

/* Reads a header's length, which takes `length_bytes` and is little-endian, and then the header, if it is
 * within the file and the limit. It ends in a zero byte. The caller frees `text`, after a failure too. */
Status read_header_text(const TensorFile *file, int length_bytes, int64_t limit, char **text,
                        int64_t *length);

int64_t file_position(const TensorFile *file);

/* Reads a .npy header, and checks it against the file's size. */
Status read_npy_header(const TensorFile *file, Stored *stored);

bool is_wanted(const TensorFile *file, Text name);

/* Adds a tensor to the file's list. */
Status add_stored(TensorFile *file, const Stored *stored);

/* Puts a tensor's name before a failure's message. */
Status in_tensor(Text name, Status status);

/* Refuses a file that does not end where its header says. */
Status check_file_end(const TensorFile *file, int64_t end);
