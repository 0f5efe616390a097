/* Streams and events. */
#include "bindings/streams.h"

#include "bindings/device.h"
#include "bindings/native.h"

static const char STREAM[] = "gpu.Stream", EVENT[] = "gpu.Event";

/* In both, `device` is NULL until the handle exists and after it has gone. */
typedef struct {
    Device *device;
    Stream *stream;
    int runs; /* calls of :run in progress */
} LuaStream;

typedef struct {
    Device *device;
    Event *event;
    bool recorded;
} LuaEvent;

/* A graph is recorded on one stream of its own, where these calls have no meaning. */
static void check_not_recording(lua_State *L, const Device *device) {
    if (device->recording)
        raise_error(L, "streams and events cannot be used while a graph is being recorded");
}

static LuaStream *check_stream(lua_State *L, int index, const char *what) {
    LuaStream *stream = check_object(L, index, STREAM, what);
    if (!stream->device) raise_error(L, "the stream has been freed");
    check_not_recording(L, stream->device);
    return stream;
}

Stream *check_stream_handle(lua_State *L, int index, const char *what, Device **device) {
    const LuaStream *stream = check_stream(L, index, what);
    *device = stream->device;
    return stream->stream;
}

static LuaEvent *check_event(lua_State *L, int index, const char *what) {
    LuaEvent *event = check_object(L, index, EVENT, what);
    if (!event->device) raise_error(L, "the event has been freed");
    check_not_recording(L, event->device);
    return event;
}

static LuaEvent *check_recorded_event(lua_State *L, int index, const char *what) {
    LuaEvent *event = check_event(L, index, what);
    if (!event->recorded) raise_error(L, "%s has not been recorded: call e:record() first", what);
    return event;
}

static int stream_new(lua_State *L) {
    check_options(L, 1, (const char *[]){"device", NULL});
    Device *device = option_device(L, 1);
    LuaStream *stream = push_object(L, STREAM, sizeof *stream);
    CHECK_RETRYING(L, device->calls->stream_create(device, &stream->stream));
    stream->device = device;
    return 1;
}

static int stream_free(lua_State *L) {
    LuaStream *stream = check_object(L, 1, STREAM, "self");
    if (stream->runs > 0) raise_error(L, "a stream cannot be freed inside its own run");
    if (stream->device) stream->device->calls->stream_destroy(stream->device, stream->stream);
    stream->device = NULL;
    return 0;
}

/* s:run(fn, ...) returns what fn does. */
static int stream_run(lua_State *L) {
    LuaStream *stream = check_stream(L, 1, "self");
    check_function(L, 2, "fn");
    Stream *outer = stream->device->stream;
    stream->device->stream = stream->stream;
    stream->runs++;
    int outcome = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    stream->runs--;
    stream->device->stream = outer;
    return outcome == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int stream_wait(lua_State *L) {
    const LuaStream *stream = check_stream(L, 1, "self");
    const LuaEvent *event = check_recorded_event(L, 2, "the event");
    if (event->device->calls != stream->device->calls)
        raise_error(L, "the stream is on %s, and the event on %s", stream->device->label,
                    event->device->label);
    check_status(L, stream->device->calls->stream_wait(stream->device, stream->stream, event->event));
    lua_settop(L, 1);
    return 1;
}

static int stream_sync(lua_State *L) {
    const LuaStream *stream = check_stream(L, 1, "self");
    check_status(L, stream->device->calls->stream_sync(stream->device, stream->stream));
    return 0;
}

static int stream_handle(lua_State *L) {
    check_argument_count(L, 1);
    lua_pushinteger(L, (intptr_t)check_stream(L, 1, "self")->stream);
    return 1;
}

static int event_new(lua_State *L) {
    check_options(L, 1, (const char *[]){"device", NULL});
    Device *device = option_device(L, 1);
    LuaEvent *event = push_object(L, EVENT, sizeof *event);
    CHECK_RETRYING(L, device->calls->event_create(device, &event->event));
    event->device = device;
    return 1;
}

static int event_free(lua_State *L) {
    LuaEvent *event = check_object(L, 1, EVENT, "self");
    if (event->device) event->device->calls->event_destroy(event->device, event->event);
    event->device = NULL;
    return 0;
}

/* On the current stream, or on the one given. */
static int event_record(lua_State *L) {
    check_argument_count(L, 2);
    LuaEvent *event = check_event(L, 1, "self");
    Device *device = event->device;
    const LuaStream *given = lua_isnil(L, 2) ? NULL : check_stream(L, 2, "the stream");
    if (given && given->device != device)
        raise_error(L, "the event is on %s, and the stream on %s", device->label, given->device->label);
    check_status(L,
                 device->calls->event_record(device, event->event, given ? given->stream : device->stream));
    event->recorded = true;
    lua_settop(L, 1);
    return 1;
}

static int event_sync(lua_State *L) {
    const LuaEvent *event = check_recorded_event(L, 1, "the event");
    check_status(L, event->device->calls->event_sync(event->device, event->event));
    return 0;
}

/* In seconds. Waits for both. */
static int event_elapsed(lua_State *L) {
    const LuaEvent *start = check_recorded_event(L, 1, "the event"),
                   *stop = check_recorded_event(L, 2, "the later event");
    Device *device = start->device;
    if (stop->device != device)
        raise_error(L, "the events are on %s and %s", device->label, stop->device->label);
    double seconds = 0;
    check_status(L, device->calls->event_sync(device, start->event));
    check_status(L, device->calls->event_sync(device, stop->event));
    check_status(L, device->calls->event_elapsed(device, start->event, stop->event, &seconds));
    lua_pushnumber(L, seconds);
    return 1;
}

void open_streams(lua_State *L) {
    static const luaL_Reg stream_methods[] = {
        {"run", stream_run},       {"wait", stream_wait},    {"sync", stream_sync}, {"free", stream_free},
        {"handle", stream_handle}, {"__close", stream_free}, {"__gc", stream_free}, {NULL, NULL}};
    static const luaL_Reg event_methods[] = {{"record", event_record},
                                             {"sync", event_sync},
                                             {"elapsed", event_elapsed},
                                             {"free", event_free},
                                             {"__close", event_free},
                                             {"__gc", event_free},
                                             {NULL, NULL}};
    static const luaL_Reg functions[] = {{"stream", stream_new}, {"event", event_new}, {NULL, NULL}};
    register_type(L, STREAM, stream_methods);
    register_type(L, EVENT, event_methods);
    register_functions(L, functions);
}
