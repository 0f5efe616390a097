/* gpu.graph. */
#include "bindings/device.h"
#include "bindings/native.h"
#include "ops/graph.h"

static const char GRAPH[] = "gpu.Graph";

static int graph_new(lua_State *L) {
    check_function(L, 1, "fn");
    check_options(L, 2, (const char *[]){"device", "count", NULL});
    bool count = option_boolean(L, 2, "count", false);
    Device *device = option_device(L, 2);
    Graph *graph = push_object(L, GRAPH, sizeof *graph);
    check_status(L, graph_begin(graph, device));
    lua_pushvalue(L, 1);
    int outcome = lua_pcall(L, 0, 0, 0);
    Status status = graph_end(graph);
    if (outcome != LUA_OK || status != STATUS_OK) graph_release(graph);
    if (outcome != LUA_OK) return lua_error(L);
    check_status(L, status);
    if (!count) return 1;
    lua_pushinteger(L, graph->nodes);
    return 2;
}

static int launch_graph(lua_State *L) {
    const Graph *graph = check_object(L, 1, GRAPH, "self");
    if (!graph->device) raise_error(L, "the graph has been freed");
    check_status(L, graph_launch(graph));
    return 0;
}

static int renew_graph(lua_State *L) {
    graph_renew(check_object(L, 1, GRAPH, "the graph"));
    return 0;
}

static int free_graph(lua_State *L) {
    Graph *graph = check_object(L, 1, GRAPH, "self");
    if (graph->device && graph->device->recording == graph) (void)graph_end(graph); /* fn called os.exit */
    graph_release(graph);
    return 0;
}

void open_graphs(lua_State *L) {
    static const luaL_Reg methods[] = {{"launch", launch_graph},
                                       {"free", free_graph},
                                       {"__close", free_graph},
                                       {"__gc", free_graph},
                                       {NULL, NULL}};
    register_type(L, GRAPH, methods);
    register_functions(L,
                       (const luaL_Reg[]){{"graph", graph_new}, {"renew_graph", renew_graph}, {NULL, NULL}});
}
