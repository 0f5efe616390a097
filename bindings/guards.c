/* The option `guard` of the constructors, and t:guard_ok(). */
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "ops/guard.h"

#include <string.h>

GuardSide option_guard(lua_State *L, int options) {
    if (!push_option(L, options, "guard")) return GUARD_NONE;
    bool at_start = lua_type(L, -1) == LUA_TSTRING && strcmp(check_string(L, -1, "guard"), "start") == 0;
    if (!at_start && !lua_isboolean(L, -1)) raise_expected(L, -1, "guard", "true, false or 'start'");
    GuardSide side = at_start ? GUARD_START : lua_toboolean(L, -1) ? GUARD_END : GUARD_NONE;
    lua_pop(L, 1);
    return side;
}

void push_guard_side(lua_State *L, GuardSide side) {
    if (side == GUARD_START)
        lua_pushliteral(L, "start");
    else
        lua_pushboolean(L, side == GUARD_END);
}

Tensor *push_guarded_tensor(lua_State *L, Shape shape, DType dtype, Device *device, GuardSide side) {
    check_status(L, shape_check(shape));
    Tensor *tensor = push_blank_tensor(L);
    collect_before_allocating(L, device, shape_count(shape) * dtype_size(dtype));
    CHECK_RETRYING(L, guard_create(tensor, shape, dtype, device, side));
    return tensor;
}

static void push_damage(lua_State *L, GuardDamage damage, const char *place) {
    if (damage.count == 1)
        lua_pushfstring(L, "1 element was written, %I %s", (lua_Integer)damage.nearest, place);
    else
        lua_pushfstring(L, "%I elements were written, the nearest %I %s", (lua_Integer)damage.count,
                        (lua_Integer)damage.nearest, place);
}

static int tensor_guard_ok(lua_State *L) {
    check_argument_count(L, 1);
    GuardDamage before, after;
    check_status(L, guard_inspect(check_tensor(L, 1, "the tensor"), &before, &after));
    lua_pushboolean(L, !before.count && !after.count);
    if (!before.count && !after.count) return 1;
    int top = lua_gettop(L);
    if (before.count) push_damage(L, before, "before the start");
    if (before.count && after.count) lua_pushliteral(L, "; ");
    if (after.count) push_damage(L, after, "past the end");
    lua_concat(L, lua_gettop(L) - top);
    return 2;
}

void open_guards(lua_State *L) {
    register_tensor_methods(L, (const luaL_Reg[]){{"guard_ok", tensor_guard_ok}, {NULL, NULL}});
}
