/* Pinned host memory and zero-copy views of it. Where the default device is no real GPU there is nothing to
 * pin for, so only the mark is kept, and the same scripts run. */
#include "cuda/pinned.h"

#include "bindings/device.h"
#include "bindings/native.h"
#include "bindings/tensor.h"
#include "cpu/cpu.h"

static Device *real_gpu(lua_State *L) {
    Device *device = default_device(L);
    return device_is_real_gpu(device) ? device : NULL;
}

Tensor *push_pinned_tensor(lua_State *L, Shape shape, DType dtype) {
    Device *gpu = real_gpu(L);
    if (!gpu) {
        Tensor *tensor = push_tensor(L, shape, dtype, cpu_device());
        tensor->storage->pinned = true;
        return tensor;
    }
    check_status(L, shape_check(shape));
    int64_t bytes = shape_count(shape) * dtype_size(dtype);
    Tensor *tensor = push_blank_tensor(L);
    *tensor = tensor_layout(shape, dtype);
    collect_before_allocating(L, cpu_device(), bytes);
    CHECK_RETRYING(L, cuda_create_pinned(gpu, bytes, &tensor->storage));
    tensor->storage->dtype = dtype;
    return tensor;
}

static const Tensor *check_host_tensor(lua_State *L) {
    check_argument_count(L, 1);
    const Tensor *tensor = check_tensor(L, 1, "the tensor");
    if (tensor_device(tensor) != cpu_device())
        raise_error(L, "the tensor must be on the cpu, but is on %s", tensor_device(tensor)->label);
    return tensor;
}

static int tensor_pin(lua_State *L) {
    Storage *storage = check_host_tensor(L)->storage;
    if (real_gpu(L)) CHECK_RETRYING(L, cuda_pin(real_gpu(L), storage));
    storage->pinned = true;
    storage->blank = false;
    return 1;
}

static int tensor_unpin(lua_State *L) {
    Storage *storage = check_host_tensor(L)->storage;
    if (storage->holds > 0)
        lua_gc(L, LUA_GCCOLLECT); /* a mapping that nothing refers to need not stand in the way */
    if (storage->pinned && storage->owner) check_status(L, cuda_unpin(storage));
    storage->pinned = false;
    return 1;
}

static int tensor_mapped(lua_State *L) {
    const Tensor *host = check_host_tensor(L);
    if (!host->storage->pinned) raise_error(L, "the tensor must be pinned: use pinned = true or t:pin()");
    Device *device = default_device(L);
    if (device->kind == DEVICE_CPU) return 1;
    Tensor *mapped = push_blank_tensor(L);
    *mapped = *host;
    mapped->storage = NULL;
    if (device->described)
        check_status(L, storage_create(device, host->storage->bytes, &mapped->storage));
    else
        check_status(L, cuda_map(device, host->storage, &mapped->storage));
    return 1;
}

void open_pinned(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"pin", tensor_pin}, {"unpin", tensor_unpin}, {"mapped", tensor_mapped}, {NULL, NULL}};
    register_tensor_methods(L, methods);
}
