/* Files that are either wholly written or left as they were. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    const char *path;
    char *draft_path; /* NULL if the file is written in place */
} Draft;

/* Opens a file beside `path`, with the permissions of what is there. A device, a pipe or a link, such as
 * /dev/stdout, is opened itself, since a rename would put a file in its place. False, with errno set and
 * nothing to close, on failure. */
bool draft_open(Draft *draft, const char *path);

/* Renames the draft to its path if it is `whole`, and removes it otherwise. False unless it took the path;
 * errno then says why, or is as it was if the draft was not whole. */
bool draft_close(Draft *draft, bool whole);
