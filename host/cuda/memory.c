/* Device memory, from the driver's stream-ordered pool.
 *
 * Blocks go back to the pool on the default stream, which waits for every other one: so a free is safe
 * whichever streams used the block. That wait would also end the streams' overlap, so while there are other
 * streams, frees are deferred and made in batches. While there are none, small blocks wait on shelves for the
 * next tensor of their size, which saves a small op two of its three driver calls.
 *
 * With no pool, a free has to wait for the GPU. So the shelves then take large blocks too. */
#include "core/array.h"
#include "cuda/context.h"

#include <stdlib.h>

enum {
    MAX_SHELVED_BLOCK = 256 << 10,
    MAX_SHELVED_BYTES = 64 << 20,
    MAX_DEFERRED_BYTES = 1 << 30,
    MAX_DEFERRED_BLOCKS = 4096,
};

static bool list_push(BlockList *list, CUdeviceptr block) {
    CUdeviceptr *blocks = array_with_room(list->blocks, list->count, &list->capacity, sizeof *blocks);
    if (!blocks) return false;
    list->blocks = blocks;
    list->blocks[list->count++] = block;
    return true;
}

static Status allocate_block(const Gpu *gpu, CUdeviceptr *block, int64_t bytes) {
    if (!gpu->pool) return DRIVER(cuMemAlloc, block, bytes);
    /* What is allocated during a capture must outlive each launch of the graph, so it stays out of it. */
    return DRIVER(cuMemAllocAsync, block, bytes, gpu->device.recording ? NULL : stream_of(&gpu->device));
}

static void free_block(Gpu *gpu, CUdeviceptr block) {
    if (gpu->pool)
        driver.cuMemFreeAsync(block, NULL);
    else if (cuda_stream_sync(&gpu->device, NULL) == STATUS_OK)
        driver.cuMemFree(block);
}

static void list_free_blocks(Gpu *gpu, BlockList *list) {
    while (list->count > 0)
        free_block(gpu, list->blocks[--list->count]);
}

static Shelf *shelf_for(Gpu *gpu, int64_t bytes) {
    return &gpu->shelves[(uint64_t)bytes * 0x9e3779b97f4a7c15U >> (64 - SHELF_BITS)];
}

static void clear_shelf(Gpu *gpu, Shelf *shelf) {
    gpu->shelved_bytes -= shelf->bytes * shelf->list.count;
    list_free_blocks(gpu, &shelf->list);
}

static void clear_shelves(Gpu *gpu) {
    for (int i = 0; i < SHELF_COUNT; i++)
        clear_shelf(gpu, &gpu->shelves[i]);
}

static bool shelve(Gpu *gpu, CUdeviceptr block, int64_t bytes) {
    int64_t room = gpu->pool ? MAX_SHELVED_BYTES : gpu->device.info.memory_bytes / 4;
    if (bytes > (gpu->pool ? MAX_SHELVED_BLOCK : room)) return false;
    Shelf *shelf = shelf_for(gpu, bytes);
    if (shelf->bytes != bytes) clear_shelf(gpu, shelf);
    if (gpu->shelved_bytes + bytes > room) clear_shelves(gpu);
    shelf->bytes = bytes;
    if (!list_push(&shelf->list, block)) return false;
    gpu->shelved_bytes += bytes;
    return true;
}

void cuda_release_deferred(Gpu *gpu) {
    list_free_blocks(gpu, &gpu->deferred);
    gpu->deferred_bytes = 0;
}

static bool defer(Gpu *gpu, CUdeviceptr block, int64_t bytes) {
    gpu->deferred_bytes += bytes;
    if (gpu->deferred_bytes <= MAX_DEFERRED_BYTES && gpu->deferred.count < MAX_DEFERRED_BLOCKS)
        return list_push(&gpu->deferred, block);
    cuda_release_deferred(gpu);
    return false;
}

void cuda_release(Device *device, void *data, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    CUdeviceptr block = (CUdeviceptr)data;
    if (gpu->fault || cuda_enter(device) != STATUS_OK) return; /* the memory went with the context */
    bool kept = false;
    if (!gpu->pool && (device->recording || gpu->gate_closed)) { /* either of which a wait would spoil */
        kept = list_push(&gpu->deferred, block);
        gpu->deferred_bytes += bytes;
    } else {
        kept = gpu->stream_count > 0 ? defer(gpu, block, bytes) : shelve(gpu, block, bytes);
    }
    if (!kept) free_block(gpu, block);
}

Status cuda_trim_pool(Gpu *gpu) {
    cuda_drop_workspaces(gpu);
    clear_shelves(gpu);
    cuda_release_deferred(gpu);
    TRY(cuda_stream_sync(&gpu->device, NULL));
    return gpu->pool ? DRIVER(cuMemPoolTrimTo, gpu->pool, 0) : STATUS_OK;
}

Status cuda_trim_memory(Device *device) {
    TRY(cuda_enter(device));
    TRY(cuda_trim_pool(gpu_of(device)));
    driver.cuDeviceGraphMemTrim(gpu_of(device)->handle); /* what libraries allocated inside graphs, if any */
    return STATUS_OK;
}

Status cuda_allocate(Device *device, int64_t bytes, void **data) {
    TRY(cuda_enter(device));
    Gpu *gpu = gpu_of(device);
    Shelf *shelf = shelf_for(gpu, bytes);
    CUdeviceptr block = 0;
    if (shelf->bytes == bytes && shelf->list.count > 0) {
        block = shelf->list.blocks[--shelf->list.count];
        gpu->shelved_bytes -= bytes;
    } else {
        Status status = allocate_block(gpu, &block, bytes);
        if (status == STATUS_NO_MEMORY) {
            TRY(cuda_trim_pool(gpu));
            status = allocate_block(gpu, &block, bytes);
        }
        TRY(status);
    }
    *data = pointer_of(block);
    return STATUS_OK;
}

Status cuda_free_memory(Device *device, int64_t *bytes) {
    TRY(cuda_enter(device));
    Gpu *gpu = gpu_of(device);
    size_t unreserved = 0, total = 0;
    cuuint64_t reserved = 0, used = 0;
    TRY(DRIVER(cuMemGetInfo, &unreserved, &total));
    if (gpu->pool) {
        TRY(DRIVER(cuMemPoolGetAttribute, gpu->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
        TRY(DRIVER(cuMemPoolGetAttribute, gpu->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    }
    *bytes = (int64_t)(unreserved + reserved - used) + gpu->shelved_bytes + gpu->deferred_bytes +
             cuda_workspace_bytes(gpu, false);
    return STATUS_OK;
}

Status cuda_open_pool(Gpu *gpu) {
    int has_pools = 0;
    TRY(DRIVER(cuDeviceGetAttribute, &has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, gpu->handle));
    if (!has_pools) return STATUS_OK;
    cuuint64_t keep_everything = UINT64_MAX; /* or else each sync would hand the pool's memory back */
    TRY(DRIVER(cuDeviceGetDefaultMemPool, &gpu->pool, gpu->handle));
    return DRIVER(cuMemPoolSetAttribute, gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything);
}

Status cuda_copy(Device *device, void *to, const void *from, int64_t bytes, bool wait) {
    TRY(wait ? cuda_enter_to_wait(device) : cuda_enter(device));
    TRY(DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream_of(device)));
    return wait ? DRIVER(cuStreamSynchronize, stream_of(device)) : STATUS_OK;
}
