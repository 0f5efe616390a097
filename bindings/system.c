/* As in Lua's io library, a call that the system refuses returns nil, a message and errno.
 * scripts/types/system.lua describes each function. */
#include "bindings/system.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "bindings/arguments.h"
#include "io/atomic.h"

#define LISTING "gpu.system.Listing"

static int check_descriptor(lua_State *L, int index) {
    const luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef != NULL, index, "the file is closed");
    return fileno(stream->f);
}

static int push_real_path(lua_State *L, const char *path) {
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) return luaL_fileresult(L, false, path);
    lua_pushstring(L, resolved);
    return 1;
}

static int system_real_path(lua_State *L) {
    return push_real_path(L, check_string(L, 1, "the path"));
}

static int system_parent(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    size_t size = strlen(path) + 1;
    lua_pushstring(L, dirname(memcpy(lua_newuserdatauv(L, size, 0), path, size)));
    return 1;
}

static int system_executable(lua_State *L) {
    /* Once the binary has been replaced, as by a rebuild, only the link still leads to this program. */
    if (push_real_path(L, "/proc/self/exe") != 1) lua_pushfstring(L, "/proc/%d/exe", (int)getpid());
    return 1;
}

static int system_change_directory(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    return luaL_fileresult(L, chdir(path) == 0, path);
}

static int system_kind(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    struct stat status;
    if (stat(path, &status) != 0) return luaL_fileresult(L, false, path);
    lua_pushstring(L, S_ISDIR(status.st_mode) ? "directory" : S_ISREG(status.st_mode) ? "file" : "other");
    return 1;
}

typedef struct {
    struct dirent **entries;
    int count;
} Listing;

static int listing_release(lua_State *L) {
    Listing *listing = lua_touserdata(L, 1);
    while (listing->count > 0)
        free(listing->entries[--listing->count]);
    free(listing->entries);
    listing->entries = NULL;
    return 0;
}

static int is_child_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int system_list(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    Listing *listing = push_object(L, LISTING, sizeof *listing);
    listing->count = scandir(path, &listing->entries, is_child_entry, alphasort);
    if (listing->count < 0) return luaL_fileresult(L, false, path);
    lua_createtable(L, listing->count, 0);
    for (int i = 0; i < listing->count; i++) {
        lua_pushstring(L, listing->entries[i]->d_name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static bool ensure_directory(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return mkdir(path, 0777) == 0 || errno == EEXIST; /* another may be first */
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

static int system_make_directory(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *parent = lua_pushlstring(L, path, (size_t)(slash - path) + 1);
        if (!ensure_directory(parent)) return luaL_fileresult(L, false, path);
        lua_pop(L, 1);
    }
    return luaL_fileresult(L, ensure_directory(path), path);
}

static int system_link(lua_State *L) {
    const char *target = check_string(L, 1, "the target"), *path = check_string(L, 2, "the path");
    return luaL_fileresult(L, symlink(target, path) == 0, path);
}

static int system_temp_directory(lua_State *L) {
    const char *parent = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gpulua-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(path)) return luaL_fileresult(L, false, path);
    lua_pushstring(L, path);
    return 1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    return remove(path);
}

static int system_remove_tree(lua_State *L) {
    enum { OPEN_FOLDERS = 16 };
    const char *path = check_string(L, 1, "the path");
    return luaL_fileresult(L, nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0, path);
}

static int system_write_file(lua_State *L) {
    const char *path = check_string(L, 1, "the path");
    size_t size = 0;
    const char *data = luaL_checklstring(L, 2, &size);
    Draft draft;
    bool done = draft_open(&draft, path) && draft_close(&draft, fwrite(data, 1, size, draft.file) == size);
    return luaL_fileresult(L, done, path);
}

static int system_is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty(check_descriptor(L, 1)));
    return 1;
}

static int system_terminal_width(lua_State *L) {
    enum { USUAL_WIDTH = 80 };
    struct winsize size = {0};
    ioctl(check_descriptor(L, 1), TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_col > 0 ? size.ws_col : USUAL_WIDTH);
    return 1;
}

static int system_cores(lua_State *L) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    lua_pushinteger(L, known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN));
    return 1;
}

static int system_pid(lua_State *L) {
    lua_pushinteger(L, getpid());
    return 1;
}

static int system_setenv(lua_State *L) {
    const char *name = check_string(L, 1, "the name");
    int result = lua_isnoneornil(L, 2) ? unsetenv(name) : setenv(name, check_string(L, 2, "the value"), 1);
    return luaL_fileresult(L, result == 0, name);
}

static int system_sleep(lua_State *L) {
    double seconds = check_number(L, 1, "the time");
    if (!(seconds >= 0)) raise_expected(L, 1, "the time", "0 or more seconds");
    seconds = fmin(seconds, INT_MAX);
    struct timespec span = {.tv_sec = (time_t)seconds, .tv_nsec = (long)(1e9 * fmod(seconds, 1))};
    nanosleep(&span, NULL); /* Ctrl-C cuts it short */
    return 0;
}

static const luaL_Reg functions[] = {
    {"change_directory", system_change_directory},
    {"cores", system_cores},
    {"executable", system_executable},
    {"is_terminal", system_is_terminal},
    {"kind", system_kind},
    {"link", system_link},
    {"list", system_list},
    {"make_directory", system_make_directory},
    {"parent", system_parent},
    {"pid", system_pid},
    {"real_path", system_real_path},
    {"remove_tree", system_remove_tree},
    {"setenv", system_setenv},
    {"sleep", system_sleep},
    {"temp_directory", system_temp_directory},
    {"terminal_width", system_terminal_width},
    {"write_file", system_write_file},
    {NULL, NULL},
};

static const luaL_Reg listing_methods[] = {{"__gc", listing_release}, {NULL, NULL}};

int luaopen_gpu_system(lua_State *L) {
    register_type(L, LISTING, listing_methods);
    lua_newtable(L);
    register_functions(L, functions);
    return 1;
}
