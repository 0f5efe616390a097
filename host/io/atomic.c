#include "io/atomic.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool draft_open(Draft *draft, const char *path) {
    *draft = (Draft){.path = path};
    struct stat old;
    bool exists = lstat(path, &old) == 0, in_place = exists && !S_ISREG(old.st_mode);
    if (!in_place && asprintf(&draft->draft_path, "%s.%d.tmp", path, (int)getpid()) < 0) return false;
    draft->file = fopen(in_place ? path : draft->draft_path, "wbe");
    if (!draft->file) {
        free(draft->draft_path);
        return false;
    }
    if (exists && !in_place && fchmod(fileno(draft->file), old.st_mode & 0777) != 0)
        return draft_close(draft, false);
    return true;
}

bool draft_close(Draft *draft, bool whole) {
    int reason = errno;
    bool done = fclose(draft->file) == 0 && whole &&
                (!draft->draft_path || rename(draft->draft_path, draft->path) == 0);
    if (whole) reason = errno;
    if (!done && draft->draft_path) unlink(draft->draft_path);
    free(draft->draft_path);
    errno = reason;
    return done;
}
