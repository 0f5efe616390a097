#include "app/interrupt.h"

#include "emulator/emulator.h"

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include <lauxlib.h>

enum {
    EXIT_INTERRUPTED = 128 + SIGINT,
    STAGE_SECONDS = 1,
    COROUTINE_PERIOD = 100, /* instructions between two looks at the stage */
};

typedef enum { UNGUARDED, RUNNING, REQUESTED, RAISED, INSISTING, STUCK } Stage;

static lua_State *main_thread;
static volatile sig_atomic_t stage = UNGUARDED;
static volatile sig_atomic_t interactive = false;

static void raise_if_due(lua_State *L, lua_Debug *event) {
    if (stage == REQUESTED) {
        stage = RAISED;
        emulator_interrupted = false;
    } else if (stage < INSISTING) {
        return;
    }
    lua_pushliteral(L, "interrupted");
    lua_error(L);
}

static void enter_stage(Stage next) {
    stage = next;
    emulator_interrupted = true;
    alarm(STAGE_SECONDS);
    /* The one function of Lua's that is made to be called from a signal handler. */
    lua_sethook(main_thread, raise_if_due, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static void on_interrupt(int number) {
    if (stage == STUCK || (stage == UNGUARDED && !interactive)) _exit(EXIT_INTERRUPTED);
    if (stage == RUNNING) enter_stage(REQUESTED);
}

static void on_alarm(int number) {
    static const char note[] = "\ngpulua: busy in a call that cannot be stopped; Ctrl-C again quits\n";
    if (stage == REQUESTED || stage == RAISED) {
        enter_stage(INSISTING);
    } else if (stage == INSISTING) {
        stage = STUCK;
        if (!interactive || write(STDERR_FILENO, note, sizeof note - 1) < 0) _exit(EXIT_INTERRUPTED);
    }
}

/* Stands in for coroutine.create or coroutine.wrap, its upvalue. A hook belongs to one thread, and the
 * signal handler cannot tell which is running: so each coroutine looks at the stage by itself. */
static int new_watchful_coroutine(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    int result = lua_gettop(L);
    if (lua_isfunction(L, result)) lua_getupvalue(L, result, 1);
    lua_sethook(lua_tothread(L, -1), raise_if_due, LUA_MASKCOUNT | LUA_MASKRET, COROUTINE_PERIOD);
    lua_settop(L, result);
    return 1;
}

static void watch_coroutines_of(lua_State *L, const char *constructor) {
    lua_getglobal(L, "coroutine");
    lua_getfield(L, -1, constructor);
    lua_pushcclosure(L, new_watchful_coroutine, 1);
    lua_setfield(L, -2, constructor);
    lua_pop(L, 1);
}

void interrupt_install(lua_State *L) {
    main_thread = L;
    watch_coroutines_of(L, "create");
    watch_coroutines_of(L, "wrap");
    /* No SA_RESTART: a blocked read or sleep has to return for the error to be raised. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
}

static int interrupt_guard(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    if (stage != UNGUARDED) return luaL_error(L, "guard: calls cannot be nested");
    lua_settop(L, 2);
    lua_pushvalue(L, 1);
    stage = RUNNING;
    bool failed = lua_pcall(L, 0, 1, 2) != LUA_OK;
    bool interrupted = stage != RUNNING;
    stage = UNGUARDED;
    emulator_interrupted = false;
    alarm(0);
    if (lua_gethook(main_thread) == raise_if_due) lua_sethook(main_thread, NULL, 0, 0);
    lua_pushstring(L, interrupted ? "interrupted" : failed ? "error" : "ok");
    lua_insert(L, -2);
    return 2;
}

static int interrupt_requested(lua_State *L) {
    lua_pushboolean(L, stage >= REQUESTED);
    return 1;
}

static int interrupt_set_interactive(lua_State *L) {
    interactive = lua_toboolean(L, 1);
    return 0;
}

static const luaL_Reg functions[] = {
    {"guard", interrupt_guard},
    {"requested", interrupt_requested},
    {"set_interactive", interrupt_set_interactive},
    {NULL, NULL},
};

int luaopen_gpu_interrupt(lua_State *L) {
    luaL_newlib(L, functions);
    return 1;
}
