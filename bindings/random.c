/* Generators, and the functions and methods that draw from them. */
#include "ops/random/random.h"

#include "bindings/impl.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "bindings/trace.h"
#include "bindings/value.h"

static const char GENERATOR[] = "gpu.Generator";
static const char DEFAULT_GENERATOR[] = "gpu.default_generator"; /* its key in the registry */

static Generator *check_generator(lua_State *L, int index, const char *what) {
    return check_object(L, index, GENERATOR, what);
}

static Generator *push_default_generator(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, DEFAULT_GENERATOR);
    return lua_touserdata(L, -1);
}

/* Any 64 bits: a negative integer is the seed with the same bits. */
static uint64_t check_seed(lua_State *L, int index) {
    return (uint64_t)check_integer(L, index, "seed");
}

static int gpu_generator(lua_State *L) {
    check_argument_count(L, 1);
    Generator fresh = {.seed = check_seed(L, 1)};
    *(Generator *)push_object(L, GENERATOR, sizeof fresh) = fresh;
    return 1;
}

static int gpu_default_generator(lua_State *L) {
    check_argument_count(L, 0);
    push_default_generator(L);
    return 1;
}

static int gpu_seed(lua_State *L) {
    check_argument_count(L, 1);
    Generator fresh = {.seed = check_seed(L, 1)};
    *push_default_generator(L) = fresh;
    return 0;
}

static int generator_seed(lua_State *L) {
    check_argument_count(L, 2);
    Generator *generator = check_generator(L, 1, "self");
    *generator = (Generator){.seed = check_seed(L, 2)};
    lua_settop(L, 1);
    return 1;
}

static int generator_state(lua_State *L) {
    check_argument_count(L, 1);
    const Generator *generator = check_generator(L, 1, "self");
    lua_createtable(L, 0, 2);
    set_integer(L, "seed", (int64_t)generator->seed);
    set_integer(L, "position", generator->position);
    return 1;
}

static int generator_set_state(lua_State *L) {
    check_argument_count(L, 2);
    Generator *generator = check_generator(L, 1, "self");
    if (!lua_istable(L, 2)) raise_expected(L, 2, "state", "a table with a seed and a position");
    check_options(L, 2, (const char *[]){"seed", "position", NULL});
    lua_getfield(L, 2, "seed");
    lua_getfield(L, 2, "position");
    uint64_t seed = check_seed(L, 3);
    int64_t position = check_integer_in(L, 4, "position", 0, INT64_MAX);
    *generator = (Generator){seed, position};
    lua_settop(L, 1);
    return 1;
}

static int generator_tostring(lua_State *L) {
    const Generator *generator = check_generator(L, 1, "self");
    lua_pushfstring(L, "generator (seed %I, position %I)", (lua_Integer)generator->seed,
                    (lua_Integer)generator->position);
    return 1;
}

#define DRAW_OPTIONS "generator", "impl"

/* Fills the tensor on top of the stack, and returns it. */
static int draw(lua_State *L, const Tensor *out, DrawRequest request, int options) {
    Choice choice = option_impl(L, options, &random_op, tensor_device(out));
    Generator *generator = push_option(L, options, "generator") ? check_generator(L, -1, "generator")
                                                                : push_default_generator(L);
    CHECK_RETRYING(L, op_random(&choice, generator, out, &request));
    lua_pop(L, 1);
    return 1;
}

/* For a constructor, whose options follow its shape. */
static Tensor *push_output(lua_State *L, int shape, DType dtype) {
    check_options(L, shape + 1, (const char *[]){CONSTRUCTOR_OPTIONS, DRAW_OPTIONS, NULL});
    return push_constructed(L, check_shape(L, shape, "shape"), dtype, shape + 1);
}

/* For a method. Parameters that have defaults may be left out before the options: t:normal{generator = g}. */
static Tensor *push_self(lua_State *L, int options) {
    if (lua_gettop(L) == 2 && options > 2 && lua_istable(L, 2)) {
        lua_settop(L, options);
        lua_rotate(L, 2, -1);
    }
    check_options(L, options, (const char *[]){DRAW_OPTIONS, NULL});
    lua_pushvalue(L, 1);
    return check_tensor(L, 1, "self");
}

static double optional_number(lua_State *L, int index, const char *what, double preset) {
    return lua_isnil(L, index) ? preset : check_number(L, index, what);
}

/* Reads lo and hi, which stand side by side. */
static DrawRequest check_integers(lua_State *L, int lo, DType dtype) {
    DType wide = dtype == DTYPE_U64 ? DTYPE_U64 : DTYPE_I64;
    DrawRequest request = {.distribution = DRAW_INTEGERS};
    request.integers.lo = check_value(L, lo, "lo", wide);
    request.integers.hi = check_value(L, lo + 1, "hi", wide);
    return request;
}

static int gpu_rand(lua_State *L) {
    if (tracing) return trace_divert(L);
    return draw(L, push_output(L, 1, DTYPE_F32), (DrawRequest){DRAW_UNIFORM, .uniform = {0, 1}}, 2);
}

static int gpu_randn(lua_State *L) {
    if (tracing) return trace_divert(L);
    return draw(L, push_output(L, 1, DTYPE_F32), (DrawRequest){DRAW_NORMAL, .normal = {0, 1}}, 2);
}

static int gpu_random_bits(lua_State *L) {
    return draw(L, push_output(L, 1, DTYPE_U32), (DrawRequest){.distribution = DRAW_BITS}, 2);
}

static int gpu_randint(lua_State *L) {
    check_argument_count(L, 4);
    check_number(L, 1, "lo"); /* before the shape, which a missing bound would have displaced */
    check_number(L, 2, "hi");
    const Tensor *out = push_output(L, 3, DTYPE_I64);
    return draw(L, out, check_integers(L, 1, out->dtype), 4);
}

static int tensor_uniform(lua_State *L) {
    const Tensor *out = push_self(L, 4);
    double lo = optional_number(L, 2, "lo", 0), hi = optional_number(L, 3, "hi", 1);
    return draw(L, out, (DrawRequest){DRAW_UNIFORM, .uniform = {lo, hi}}, 4);
}

static int tensor_normal(lua_State *L) {
    const Tensor *out = push_self(L, 4);
    double mean = optional_number(L, 2, "mean", 0), std = optional_number(L, 3, "std", 1);
    return draw(L, out, (DrawRequest){DRAW_NORMAL, .normal = {mean, std}}, 4);
}

static int tensor_exponential(lua_State *L) {
    const Tensor *out = push_self(L, 3);
    return draw(L, out, (DrawRequest){DRAW_EXPONENTIAL, .rate = optional_number(L, 2, "rate", 1)}, 3);
}

static int tensor_bernoulli(lua_State *L) {
    const Tensor *out = push_self(L, 3);
    return draw(L, out, (DrawRequest){DRAW_BERNOULLI, .probability = optional_number(L, 2, "p", 0.5)}, 3);
}

static int tensor_randint(lua_State *L) {
    const Tensor *out = push_self(L, 4);
    return draw(L, out, check_integers(L, 2, out->dtype), 4);
}

static const luaL_Reg functions[] = {
    {"generator", gpu_generator},
    {"default_generator", gpu_default_generator},
    {"seed", gpu_seed},
    {"rand", gpu_rand},
    {"randn", gpu_randn},
    {"randint", gpu_randint},
    {"random_bits", gpu_random_bits},
    {NULL, NULL},
};

static const luaL_Reg generator_methods[] = {
    {"seed", generator_seed},
    {"state", generator_state},
    {"set_state", generator_set_state},
    {"__tostring", generator_tostring},
    {NULL, NULL},
};

static const luaL_Reg tensor_methods[] = {
    {"uniform", tensor_uniform},     {"normal", tensor_normal},   {"exponential", tensor_exponential},
    {"bernoulli", tensor_bernoulli}, {"randint", tensor_randint}, {NULL, NULL},
};

void open_random(lua_State *L) {
    register_functions(L, functions);
    register_type(L, GENERATOR, generator_methods);
    /* Seed 0, so that a script that never seeds still repeats. */
    push_object(L, GENERATOR, sizeof(Generator));
    lua_setfield(L, LUA_REGISTRYINDEX, DEFAULT_GENERATOR);
    register_tensor_methods(L, tensor_methods);
}
