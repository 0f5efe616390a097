/* A zip file ends with a record that locates its directory, whose entries locate the members. Where a size or
 * an offset needs more than 32 bits, its field is all ones and a Zip64 record has the value. */
#include "io/zip.h"

#include "core/library.h"
#include "core/util.h"

#include <stdlib.h>
#include <string.h>

enum {
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    ENTRY_BYTES = 46,
    LOCAL_BYTES = 30,
    LONGEST_COMMENT = 65535,
    ZIP64_FIELD = 1,
    ENCRYPTED = 1, /* a flag */
    STORED = 0,
    DEFLATED = 8,
    BEST_RATIO = 1032, /* of deflate */
    CHUNK_BYTES = 1 << 16,
};

/* zlib's z_stream and functions are declared here, so that building needs no header. */
typedef struct {
    const void *next_in;
    unsigned avail_in;
    unsigned long total_in;
    void *next_out;
    unsigned avail_out;
    unsigned long total_out;
    void *message, *state, *allocate, *release, *opaque;
    int data_type;
    unsigned long adler, reserved;
} ZStream;

enum { Z_OK = 0, Z_STREAM_END = 1, Z_MEM_ERROR = -4, Z_RAW_DEFLATE = -15 };

typedef struct {
    const char *(*zlibVersion)(void);
    int (*inflateInit2_)(ZStream *stream, int window_bits, const char *version, int stream_size);
    int (*inflate)(ZStream *stream, int flush);
    int (*inflateEnd)(ZStream *stream);
    unsigned long (*crc32)(unsigned long crc, const void *data, unsigned bytes);
} Zlib;

static Zlib zlib;

#define FUNCTIONS(X) X(zlibVersion) X(inflateInit2_) X(inflate) X(inflateEnd) X(crc32)
#define SYMBOL(name) LIBRARY_SYMBOL(Zlib, name)
static const LibrarySymbol symbols[] = {FUNCTIONS(SYMBOL){0}};
static Library library = {.name = "zlib", .file = "libz.so.1", .symbols = symbols, .table = &zlib};

struct ZipReader {
    FILE *file;
    ZipMember member;
    int64_t position, packed_left;
    unsigned long crc;
    ZStream stream;
    char packed[CHUNK_BYTES];
};

static Status damaged(const char *part) {
    return fail(STATUS_INVALID, "the archive is damaged or cut short, in %s", part);
}

/* A little-endian field. One of 8 bytes may come out negative. */
static int64_t field(const char *record, int offset, int bytes) {
    int64_t value = 0;
    memcpy(&value, record + offset, bytes);
    return value;
}

static bool read_at(FILE *file, int64_t offset, void *data, int64_t bytes) {
    return fseeko(file, offset, SEEK_SET) == 0 && fread(data, 1, bytes, file) == (size_t)bytes;
}

static Status locate_directory(FILE *file, int64_t file_bytes, int64_t *offset, int64_t *length) {
    char tail[LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT], end64[END64_BYTES];
    int64_t size = min_i64(file_bytes, sizeof tail), at = size - END_BYTES;
    if (!read_at(file, file_bytes - size, tail, size)) return damaged("its end");
    while (at >= 0 && memcmp(tail + at, "PK\5\6", 4) != 0)
        at--;
    if (at < 0) return fail(STATUS_INVALID, "it is not a zip archive, as a .npz file is, or it is cut short");
    *length = field(tail + at, 12, 4);
    *offset = field(tail + at, 16, 4);
    if (at < LOCATOR_BYTES || memcmp(tail + at - LOCATOR_BYTES, "PK\6\7", 4) != 0) return STATUS_OK;
    if (!read_at(file, field(tail + at - LOCATOR_BYTES, 8, 8), end64, sizeof end64))
        return damaged("its end");
    *length = field(end64, 40, 8);
    *offset = field(end64, 48, 8);
    return STATUS_OK;
}

Status zip_read_directory(FILE *file, int64_t file_bytes, char **directory, int64_t *length) {
    int64_t offset = 0;
    *directory = NULL;
    TRY(locate_directory(file, file_bytes, &offset, length));
    if (offset < 0 || *length < 0 || *length > file_bytes - offset) return damaged("its directory");
    *directory = malloc(*length + 1);
    if (!*directory) return out_of_host_memory();
    return read_at(file, offset, *directory, *length) ? STATUS_OK : damaged("its directory");
}

/* `extra` is a run of fields, each a tag, a size and that many bytes. */
static void read_wide_values(const char *extra, int64_t left, ZipMember *member) {
    while (left >= 4 && field(extra, 0, 2) != ZIP64_FIELD) {
        int64_t size = min_i64(4 + field(extra, 2, 2), left);
        extra += size;
        left -= size;
    }
    int64_t *values[] = {&member->bytes, &member->packed_bytes, &member->offset};
    for (int i = 0, at = 4; i < COUNT_OF(values) && at + 8 <= left; i++) {
        if (*values[i] != UINT32_MAX) continue;
        *values[i] = field(extra, at, 8);
        at += 8;
    }
}

Status zip_take_member(Text *directory, Text *name, ZipMember *member) {
    const char *entry = directory->data;
    if (directory->length < ENTRY_BYTES || memcmp(entry, "PK\1\2", 4) != 0) return damaged("its directory");
    *name = (Text){entry + ENTRY_BYTES, field(entry, 28, 2)};
    int64_t extra_bytes = field(entry, 30, 2),
            size = ENTRY_BYTES + name->length + extra_bytes + field(entry, 32, 2);
    if (size > directory->length) return damaged("its directory");
    *member = (ZipMember){.flags = (int)field(entry, 8, 2),
                          .method = (int)field(entry, 10, 2),
                          .crc = (uint32_t)field(entry, 16, 4),
                          .packed_bytes = field(entry, 20, 4),
                          .bytes = field(entry, 24, 4),
                          .offset = field(entry, 42, 4)};
    read_wide_values(name->data + name->length, extra_bytes, member);
    *directory = (Text){entry + size, directory->length - size};
    return STATUS_OK;
}

static Status seek_contents(FILE *file, int64_t file_bytes, const ZipMember *member) {
    if (member->flags & ENCRYPTED || (member->method != STORED && member->method != DEFLATED))
        return fail(STATUS_INVALID, "it is encrypted, or compressed by another method than deflate");
    char local[LOCAL_BYTES];
    if (!read_at(file, member->offset, local, sizeof local) || memcmp(local, "PK\3\4", 4) != 0)
        return damaged("the member's header");
    int64_t start = member->offset + LOCAL_BYTES + field(local, 26, 2) + field(local, 28, 2);
    bool fits = member->bytes >= 0 && member->packed_bytes <= file_bytes - start &&
                member->bytes / (member->method == STORED ? 1 : BEST_RATIO) <= member->packed_bytes;
    return fits && fseeko(file, start, SEEK_SET) == 0 ? STATUS_OK : damaged("the member's sizes");
}

Status zip_open(FILE *file, int64_t file_bytes, const ZipMember *member, ZipReader **reader) {
    *reader = NULL;
    TRY(seek_contents(file, file_bytes, member));
    TRY(library_open(&library));
    snprintf(library.version, sizeof library.version, "%s", zlib.zlibVersion());
    ZipReader *made = *reader = calloc(1, sizeof *made);
    if (!made) return out_of_host_memory();
    made->file = file;
    made->member = *member;
    made->packed_left = member->packed_bytes;
    if (member->method == STORED) return STATUS_OK;
    bool started = zlib.inflateInit2_(&made->stream, Z_RAW_DEFLATE, "1", sizeof made->stream) == Z_OK;
    return started ? STATUS_OK : out_of_host_memory();
}

void zip_close(ZipReader *reader) {
    if (reader && reader->stream.state) zlib.inflateEnd(&reader->stream);
    free(reader);
}

static Status read_chunk(ZipReader *reader, void *data, unsigned bytes) {
    if (reader->member.method == STORED)
        return fread(data, 1, bytes, reader->file) == bytes ? STATUS_OK : damaged("the member's data");
    ZStream *stream = &reader->stream;
    stream->next_out = data;
    stream->avail_out = bytes;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0 && reader->packed_left > 0) {
            stream->next_in = reader->packed;
            stream->avail_in =
                fread(reader->packed, 1, min_i64(reader->packed_left, CHUNK_BYTES), reader->file);
            if (stream->avail_in == 0) return damaged("the member's data");
            reader->packed_left -= stream->avail_in;
        }
        int outcome = zlib.inflate(stream, 0);
        if (outcome == Z_MEM_ERROR) return out_of_host_memory();
        if (outcome != Z_OK && (outcome != Z_STREAM_END || stream->avail_out > 0))
            return damaged("the member's data");
    }
    return STATUS_OK;
}

Status zip_read(ZipReader *reader, void *data, int64_t bytes) {
    if (bytes > reader->member.bytes - reader->position) return damaged("the member's data");
    for (int64_t done = 0; done < bytes; done += CHUNK_BYTES) {
        unsigned size = (unsigned)min_i64(bytes - done, CHUNK_BYTES);
        TRY(read_chunk(reader, (char *)data + done, size));
        reader->crc = zlib.crc32(reader->crc, (char *)data + done, size);
    }
    reader->position += bytes;
    if (reader->position < reader->member.bytes || reader->crc == reader->member.crc) return STATUS_OK;
    return fail(STATUS_INVALID, "the archive is damaged: a member's checksum is wrong");
}

int64_t zip_position(const ZipReader *reader) {
    return reader->position;
}
