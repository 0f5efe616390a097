/* scripts/types/process.lua describes each function. */
#include "bindings/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bindings/arguments.h"

#define CHILD "gpu.process.Child"
#define CHANNEL_VARIABLE "GPULUA_CHANNEL" /* tells a child the descriptor of its end of the channel */

/* The first three are also the child's descriptors. */
typedef enum { STDIN, STDOUT, STDERR, CHANNEL, STREAMS } Stream;
static const char *const stream_names[] = {"stdin", "stdout", "stderr", "channel", NULL};

typedef enum { INHERIT, PIPE, DISCARD, WITH_STDOUT } Route;
static const char *const route_names[] = {"inherit", "pipe", "null", "stdout", NULL};

typedef struct {
    pid_t pid;
    bool running;        /* until it has been reaped; after that the pid may be another's */
    int status;          /* from waitpid */
    int ours[STREAMS];   /* -1 for none */
    int theirs[STREAMS]; /* the child's ends, held only while it is started */
} Child;

static Child *check_child(lua_State *L) {
    return check_object(L, 1, CHILD, "self");
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

static bool has_ended(Child *child) {
    if (child->running && waitpid(child->pid, &child->status, WNOHANG) != 0) child->running = false;
    return !child->running;
}

static int child_release(lua_State *L) {
    Child *child = check_child(L);
    if (child->running) {
        kill(-child->pid, SIGKILL);
        while (waitpid(child->pid, &child->status, 0) < 0 && errno == EINTR)
            continue;
        child->running = false;
    }
    for (int stream = 0; stream < STREAMS; stream++) {
        close_descriptor(&child->ours[stream]);
        close_descriptor(&child->theirs[stream]);
    }
    return 0;
}

static Child *push_child(lua_State *L) {
    Child *child = push_object(L, CHILD, sizeof *child);
    *child = (Child){.ours = {-1, -1, -1, -1}, .theirs = {-1, -1, -1, -1}};
    return child;
}

/* ---- Starting ---- */

static Route check_route(lua_State *L, int options, Stream stream) {
    const char *name = stream_names[stream];
    if (stream == CHANNEL) return option_boolean(L, options, name, false) ? PIPE : INHERIT;
    Route route = option_name(L, options, name, stream == STDIN ? DISCARD : INHERIT, route_names);
    if (route == WITH_STDOUT && stream != STDERR) raise_error(L, "only stderr can go to 'stdout'");
    return route;
}

static bool open_stream(Child *child, Stream stream, Route route) {
    if (route == INHERIT) return true;
    if (route != PIPE) {
        int output = child->theirs[STDOUT] >= 0 ? child->theirs[STDOUT] : STDOUT;
        child->theirs[stream] =
            route == DISCARD ? open("/dev/null", O_RDWR | O_CLOEXEC) : fcntl(output, F_DUPFD_CLOEXEC, 0);
        return child->theirs[stream] >= 0;
    }
    int ends[2];
    if (stream == CHANNEL ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                          : pipe2(ends, O_CLOEXEC)) {
        return false;
    }
    child->ours[stream] = ends[stream == STDIN];
    child->theirs[stream] = ends[stream != STDIN];
    return true;
}

/* The strings of the list at `index` as a NULL-terminated array, which lives on the stack. */
static char **push_string_array(lua_State *L, int index, const char *what) {
    size_t count = lua_rawlen(L, index);
    char **array = lua_newuserdatauv(L, (count + 1) * sizeof *array, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        array[i] = (char *)check_string(L, -1, what);
        lua_pop(L, 1);
    }
    array[count] = NULL;
    return array;
}

/* Pushes a list of "NAME=value": our environment with the changes of the option `env`. */
static void push_environment(lua_State *L, int options, int channel) {
    lua_newtable(L);
    int list = lua_gettop(L);
    if (!push_option(L, options, "env")) lua_newtable(L);
    if (!lua_istable(L, -1)) raise_expected(L, -1, "env", "a table");
    int changes = lua_gettop(L);
    lua_Integer count = 0;
    if (channel >= 0) { /* first, since the first of two settings counts */
        lua_pushfstring(L, CHANNEL_VARIABLE "=%d", channel);
        lua_rawseti(L, list, ++count);
    }
    for (char **entry = environ; *entry; entry++) {
        lua_pushlstring(L, *entry, strcspn(*entry, "="));
        if (lua_rawget(L, changes) == LUA_TNIL) {
            lua_pushstring(L, *entry);
            lua_rawseti(L, list, ++count);
        }
        lua_pop(L, 1);
    }
    for (lua_pushnil(L); lua_next(L, changes); lua_pop(L, 1)) {
        if (!lua_toboolean(L, -1)) continue;
        lua_pushfstring(L, "%s=%s", check_string(L, -2, "a name in env"),
                        check_string(L, -1, "a value in env"));
        lua_rawseti(L, list, ++count);
    }
    lua_settop(L, list);
}

typedef struct {
    char **arguments;
    char **environment;
    const char *directory; /* NULL for ours */
} Command;

/* Runs between fork and exec, where the locks of other threads may be held: so nothing here allocates.
 * Returns only on failure. */
static void become(const Child *child, const Command *command, pid_t parent) {
    if (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) return;
    for (int stream = 0; stream < STREAMS; stream++) {
        if (child->theirs[stream] < 0) continue;
        int kept = stream == CHANNEL ? child->theirs[stream] : dup2(child->theirs[stream], stream);
        if (kept < 0 || fcntl(kept, F_SETFD, 0) != 0) return;
    }
    if (command->directory && chdir(command->directory) != 0) return;
    execvpe(command->arguments[0], command->arguments, command->environment);
}

/* Returns 0 once the program runs, or else an errno. */
static int start(Child *child, const Command *command) {
    int report[2]; /* closed by a successful exec; otherwise it carries the errno */
    if (pipe2(report, O_CLOEXEC) != 0) return errno;
    pid_t parent = getpid();
    fflush(NULL); /* what we printed comes before what the child prints */
    child->pid = fork();
    int reason = child->pid < 0 ? errno : 0;
    if (child->pid == 0) {
        become(child, command, parent);
        reason = errno;
        _exit(write(report[1], &reason, sizeof reason) < 0 ? 126 : 127);
    }
    child->running = child->pid > 0;
    close(report[1]);
    while (read(report[0], &reason, sizeof reason) < 0 && errno == EINTR)
        continue;
    close(report[0]);
    for (int stream = 0; stream < STREAMS; stream++)
        close_descriptor(&child->theirs[stream]);
    return reason;
}

static int process_spawn(lua_State *L) {
    enum { ARGUMENTS = 1, OPTIONS, RESULT };
    static const char *const option_names[] = {"env", "cwd", "stdin", "stdout", "stderr", "channel", NULL};
    if (check_list(L, ARGUMENTS, "the command") == 0) raise_error(L, "the command must name a program");
    check_options(L, OPTIONS, option_names);

    Child *child = push_child(L);
    for (Stream stream = STDIN; stream < STREAMS; stream++) {
        Route route = check_route(L, OPTIONS, stream);
        if (!open_stream(child, stream, route)) return luaL_fileresult(L, false, "spawn");
    }
    Command command = {.arguments = push_string_array(L, ARGUMENTS, "each word of the command")};
    if (push_option(L, OPTIONS, "cwd")) command.directory = check_string(L, -1, "cwd");
    push_environment(L, OPTIONS, child->theirs[CHANNEL]);
    command.environment = push_string_array(L, lua_gettop(L), "env");
    errno = start(child, &command);
    if (errno != 0) return luaL_fileresult(L, false, command.arguments[0]);
    lua_settop(L, RESULT);
    return 1;
}

/* ---- Talking ---- */

static int *check_stream(lua_State *L) {
    Child *child = check_child(L);
    return &child->ours[check_name(L, 2, "stream", stream_names)];
}

static int child_read(lua_State *L) {
    enum { PIECE = 1 << 16, MOST = 1 << 22 }; /* bytes; the limit keeps a flood from holding us here */
    int *descriptor = check_stream(L);
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    while (luaL_bufflen(&text) < MOST &&
           poll(&(struct pollfd){.fd = *descriptor, .events = POLLIN}, 1, 0) > 0) {
        ssize_t count = read(*descriptor, luaL_prepbuffsize(&text, PIECE), PIECE);
        if (count > 0)
            luaL_addsize(&text, (size_t)count);
        else
            close_descriptor(descriptor);
    }
    bool over = *descriptor < 0 && luaL_bufflen(&text) == 0;
    luaL_pushresult(&text);
    if (over) lua_pushnil(L);
    return 1;
}

static int child_write(lua_State *L) {
    const int *descriptor = check_stream(L);
    size_t left = 0;
    const char *data = luaL_checklstring(L, 3, &left);
    /* A child that has died is a failed write, and must not be our death too. */
    struct sigaction usual;
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &usual);
    for (ssize_t count = 0; left > 0 && (count = write(*descriptor, data, left)) > 0; data += count) {
        left -= (size_t)count;
    }
    sigaction(SIGPIPE, &usual, NULL);
    return luaL_fileresult(L, left == 0, lua_tostring(L, 2));
}

static int child_close(lua_State *L) {
    close_descriptor(check_stream(L));
    return 0;
}

static int child_pid(lua_State *L) {
    const Child *child = check_child(L);
    lua_pushinteger(L, child->pid);
    return 1;
}

static int child_kill(lua_State *L) {
    static const char *const names[] = {"KILL", "TERM", "INT", NULL};
    static const int signals[] = {SIGKILL, SIGTERM, SIGINT};
    const Child *child = check_child(L);
    int number = signals[luaL_checkoption(L, 2, "KILL", names)];
    if (child->running) kill(-child->pid, number);
    return 0;
}

/* ---- Waiting ---- */

/* No descriptor tells of a child's end on every kernel, so waiting is done in naps, with a look between them.
 * They grow, so that a quick child is noticed quickly and a slow one costs little. */
typedef struct {
    double left;   /* ms */
    int next_span; /* ms */
} Naps;

static Naps check_timeout(lua_State *L, int index) {
    double seconds = luaL_optnumber(L, index, INFINITY);
    if (isnan(seconds)) raise_expected(L, index, "the timeout", "in seconds");
    return (Naps){.left = fmax(0, 1000 * seconds), .next_span = 1};
}

/* Returns whether to go on waiting: not if there is input, the time is up, or Ctrl-C was pressed. */
static bool nap(Naps *naps, struct pollfd *watched, size_t count) {
    enum { LONGEST_SPAN = 32 };
    int span = (int)ceil(fmin(naps->left, naps->next_span));
    naps->left -= span;
    if (naps->next_span < LONGEST_SPAN) naps->next_span *= 2;
    return poll(watched, count, span) == 0 && naps->left > 0;
}

static int child_wait(lua_State *L) {
    Child *child = check_child(L);
    Naps naps = check_timeout(L, 2);
    while (!has_ended(child) && nap(&naps, NULL, 0))
        continue;
    if (!has_ended(child)) return 0;
    if (WIFEXITED(child->status)) {
        lua_pushinteger(L, WEXITSTATUS(child->status));
        return 1;
    }
    lua_pushinteger(L, 128 + WTERMSIG(child->status));
    lua_pushstring(L, strsignal(WTERMSIG(child->status)));
    return 2;
}

static Child *child_at(lua_State *L, size_t index) {
    lua_rawgeti(L, 1, (lua_Integer)index + 1);
    Child *child = check_object(L, -1, CHILD, "each of the children");
    lua_pop(L, 1);
    return child;
}

static int process_poll(lua_State *L) {
    enum { OUTPUTS = STREAMS - STDOUT };
    size_t count = (size_t)check_list(L, 1, "the children");
    Naps naps = check_timeout(L, 2);
    struct pollfd *watched = lua_newuserdatauv(L, count * OUTPUTS * sizeof *watched, 0);
    for (size_t i = 0; i < count * OUTPUTS; i++) {
        watched[i] =
            (struct pollfd){.fd = child_at(L, i / OUTPUTS)->ours[STDOUT + i % OUTPUTS], .events = POLLIN};
    }
    do {
        for (size_t i = 0; i < count; i++) {
            if (has_ended(child_at(L, i))) naps.left = 0;
        }
    } while (count > 0 && nap(&naps, watched, count * OUTPUTS));

    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        bool ready = !child_at(L, i)->running;
        for (size_t output = 0; output < OUTPUTS; output++)
            ready |= watched[i * OUTPUTS + output].revents != 0;
        if (!ready) continue;
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return 1;
}

/* ---- In the child ---- */

static int close_channel_file(lua_State *L) {
    const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fclose(file->f) == 0, NULL);
}

static void push_channel_file(lua_State *L, int descriptor, const char *mode) {
    luaL_Stream *file = lua_newuserdatauv(L, sizeof *file, 0);
    *file = (luaL_Stream){0};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    file->f = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), mode);
    if (!file->f) raise_error(L, "%s", strerror(errno));
    file->closef = close_channel_file;
}

static int process_channel(lua_State *L) {
    const char *setting = getenv(CHANNEL_VARIABLE);
    if (!setting) raise_error(L, "this process was given none, or has taken it already");
    int descriptor = (int)strtol(setting, NULL, 10);
    push_channel_file(L, descriptor, "r");
    push_channel_file(L, descriptor, "w");
    close(descriptor);
    unsetenv(CHANNEL_VARIABLE);
    return 2;
}

static const luaL_Reg child_methods[] = {
    {"close", child_close},     {"kill", child_kill},    {"pid", child_pid},
    {"read", child_read},       {"wait", child_wait},    {"write", child_write},
    {"__close", child_release}, {"__gc", child_release}, {NULL, NULL},
};

static const luaL_Reg functions[] = {
    {"channel", process_channel},
    {"poll", process_poll},
    {"spawn", process_spawn},
    {NULL, NULL},
};

int luaopen_gpu_process(lua_State *L) {
    register_type(L, CHILD, child_methods);
    lua_newtable(L);
    register_functions(L, functions);
    return 1;
}
