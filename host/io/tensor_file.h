/* Files of tensors. Messages say what is wrong with a file, and leave naming it to the caller. */
#pragma once

#include "core/tensor.h"

#include <jansson.h>
#include <stdio.h>

/* A tensor as a file holds it. */
typedef struct {
    const char *name; /* NULL in a format without names */
    DType dtype;
    Shape shape;
    int64_t offset, bytes; /* within the file */
    bool by_columns;       /* the first index runs fastest */
    bool big_endian;
} Stored;

/* An open file whose header has been checked against itself and against the file's size. */
typedef struct {
    FILE *file;
    int64_t bytes;
    Stored *tensors;
    int64_t count;
    json_t *header;   /* owns the names and the metadata; may be NULL */
    json_t *metadata; /* an object of strings, or NULL */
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
    /* Fills in all that follows `bytes`, reading from the file's start. */
    Status (*read_header)(TensorFile *file);
    /* Writes what goes before the tensors' elements, which follow in order, by rows and little-endian. */
    Status (*write_header)(FILE *file, Contents *contents);
} FileFormat;

/* The format that the path's extension names, in upper or lower case. */
Status file_format(const char *path, const FileFormat **format);

/* The caller closes the file, after a failure too. Closing is repeatable, and harmless on a zeroed struct. */
Status tensor_file_open(TensorFile *file, const FileFormat *format, const char *path);
void tensor_file_close(TensorFile *file);

/* Fills `out`, which has the stored shape, and any dtype and device. */
Status tensor_file_read(const TensorFile *file, const Stored *stored, const Tensor *out);

/* The file at `path` is as it was until the new one is whole and on the disk. A link is followed. */
Status tensor_file_save(const FileFormat *format, const char *path, Contents *contents);
