/* Reading zip archives, with zlib, which is opened on first use. */
#pragma once

#include "io/cursor.h"

#include <stdio.h>

typedef struct {
    int64_t offset; /* of its local header, in the file */
    int64_t packed_bytes, bytes;
    uint32_t crc;
    int method, flags;
} ZipMember;

/* Reads the archive's list of members. The caller frees `directory`, after a failure too. */
Status zip_read_directory(FILE *file, int64_t file_bytes, char **directory, int64_t *length);

/* Takes the first member off what is left of that list. */
Status zip_take_member(Text *directory, Text *name, ZipMember *member);

/* One member, being read from its start. It has the file to itself until it is closed. */
typedef struct ZipReader ZipReader;

/* The caller closes the reader, after a failure too. */
Status zip_open(FILE *file, int64_t file_bytes, const ZipMember *member, ZipReader **reader);
void zip_close(ZipReader *reader);

/* Reading the last byte also checks the checksum. */
Status zip_read(ZipReader *reader, void *data, int64_t bytes);
int64_t zip_position(const ZipReader *reader);
