/* Files of tensors. Messages say what is wrong with a file, and leave naming it to the caller. */
#pragma once

#include "core/tensor.h"
#include "io/zip.h"

#include <jansson.h>
#include <stdio.h>

/* A tensor as a file holds it. */
typedef struct {
    Text name; /* empty in a format without names */
    DType dtype;
    Shape shape;
    int64_t offset, bytes; /* within the file, or within `member` if it is zipped */
    bool by_columns;       /* the first index runs fastest */
    bool big_endian;
    bool zipped;
    ZipMember member;
} Stored;

/* The tensors to load; with no `names`, all. */
typedef struct {
    const Text *names;
    int64_t count;
} Wanted;

/* An open file whose header has been checked against itself and against the file's size. */
typedef struct {
    FILE *file;
    ZipReader *zip; /* in place of `file`, for a member of an archive */
    int64_t bytes;
    Wanted wanted;
    Stored *tensors;
    int64_t count;
    size_t capacity;
    char *header;           /* holds the names and the metadata; may be NULL */
    Text *metadata;         /* keys and values in turn */
    int64_t metadata_count; /* of pairs */
} TensorFile;

typedef struct {
    const char *name;
    Tensor tensor;
} NamedTensor;

/* What is to be saved. */
typedef struct {
    NamedTensor *tensors; /* a format may reorder them */
    int64_t count;
    json_t *metadata; /* an object of strings, or NULL */
} Contents;

typedef struct {
    const char *extension;
    bool named; /* holds any number of tensors, by name, and metadata; else one tensor */
    /* Fills in all that follows `wanted`, reading from the file's start. It may list unwanted tensors. */
    Status (*read_header)(TensorFile *file);
    /* Writes what goes before the tensors' elements, which follow in order, by rows and little-endian.
     * NULL if the format is only read. */
    Status (*write_header)(FILE *file, Contents *contents);
} FileFormat;

/* The format that the path's extension names, in upper or lower case. */
Status file_format(const char *path, const FileFormat **format);

/* The caller closes the file, after a failure too. Closing is repeatable, and harmless on a zeroed struct. */
Status tensor_file_open(TensorFile *file, const FileFormat *format, const char *path, Wanted wanted);
void tensor_file_close(TensorFile *file);

/* Fills `out`, which has the stored shape, and any dtype and device. */
Status tensor_file_read(const TensorFile *file, const Stored *stored, const Tensor *out);

/* The file at `path` is as it was until the new one is whole and on the disk. A link is followed. */
Status tensor_file_save(const FileFormat *format, const char *path, Contents *contents);
