/* Memory between unmapped addresses, from the driver's virtual memory calls: a range of addresses is
 * reserved, and only its middle is mapped. */
#include "core/util.h"
#include "cuda/context.h"

static Status map_pages(Gpu *gpu, const CUmemAllocationProp *kind, CUdeviceptr address, int64_t bytes) {
    CUmemGenericAllocationHandle pages = 0;
    Status status = DRIVER(cuMemCreate, &pages, bytes, kind, 0);
    if (status == STATUS_NO_MEMORY) {
        TRY(cuda_trim_pool(gpu));
        status = DRIVER(cuMemCreate, &pages, bytes, kind, 0);
    }
    TRY(status);
    status = DRIVER(cuMemMap, address, bytes, 0, pages, 0);
    driver.cuMemRelease(pages); /* from here the mapping alone keeps them */
    TRY(status);

    CUmemAccessDesc access = {.location = kind->location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    status = DRIVER(cuMemSetAccess, address, bytes, &access, 1);
    if (status != STATUS_OK) driver.cuMemUnmap(address, bytes);
    return status;
}

static void free_range(CUdeviceptr middle, int64_t bytes) {
    driver.cuMemAddressFree(middle - FENCE_BYTES, FENCE_BYTES + bytes + FENCE_BYTES);
}

Status cuda_allocate_fenced(Device *device, int64_t *bytes, void **data) {
    TRY(cuda_enter_to_wait(device));
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->ordinal}};
    size_t page = 0;
    TRY(DRIVER(cuMemGetAllocationGranularity, &page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    *bytes = round_up(*bytes, (int64_t)page);

    CUdeviceptr range = 0;
    TRY(DRIVER(cuMemAddressReserve, &range, FENCE_BYTES + *bytes + FENCE_BYTES, 0, 0, 0));
    CUdeviceptr middle = range + FENCE_BYTES;
    Status status = map_pages(gpu_of(device), &kind, middle, *bytes);
    if (status != STATUS_OK) free_range(middle, *bytes);
    *data = pointer_of(middle);
    return status;
}

/* Unmapping is not ordered with any stream. The default one waits for all but a capture, which a finaliser
 * must not disturb. */
void cuda_release_fenced(Device *device, void *data, int64_t bytes) {
    if (gpu_of(device)->fault || cuda_stream_sync(device, NULL) != STATUS_OK) return;
    driver.cuMemUnmap((CUdeviceptr)data, bytes);
    free_range((CUdeviceptr)data, bytes);
}
