/* Failures that a real GPU does not give on demand, from a fake driver. */
#if GPULUA_CUDA
#include "core/tensor.h"
#include "core/util.h"
#include "cuda/device.h"
#include "cuda/timing.h"
#include "fake_driver.h"

static int live_blocks, refusals, trims;
static CUresult sync_result, reset_result;
static size_t persisting_bytes = 1 << 20, window_bytes;
static int resets;

static CUresult error_string(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "planted fault" : "planted refusal";
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *block, size_t bytes, CUstream stream) {
    if (refusals > 0) {
        refusals--;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *block = (CUdeviceptr)++live_blocks << 32;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr block, CUstream stream) {
    live_blocks--;
    return CUDA_SUCCESS;
}

static CUresult trim(CUmemoryPool pool, size_t kept) {
    trims++;
    return CUDA_SUCCESS;
}

static CUresult synchronise(void) {
    return sync_result;
}

static CUresult get_limit(size_t *bytes, CUlimit limit) {
    *bytes = persisting_bytes;
    return CUDA_SUCCESS;
}

static CUresult set_limit(CUlimit limit, size_t bytes) {
    persisting_bytes = bytes;
    return CUDA_SUCCESS;
}

static CUresult get_window(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value) {
    value->accessPolicyWindow.num_bytes = window_bytes;
    return CUDA_SUCCESS;
}

static CUresult set_window(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value) {
    window_bytes = value->accessPolicyWindow.num_bytes;
    return CUDA_SUCCESS;
}

static CUresult reset_persisting(void) {
    resets++;
    return reset_result;
}

static void install_fake(void) {
    fake_driver();
    driver.cuGetErrorString = error_string;
    driver.cuMemAllocAsync = allocate;
    driver.cuMemFreeAsync = release;
    driver.cuMemPoolTrimTo = trim;
    driver.cuCtxSynchronize = synchronise;
    driver.cuCtxGetLimit = get_limit;
    driver.cuCtxSetLimit = set_limit;
    driver.cuStreamGetAttribute = get_window;
    driver.cuStreamSetAttribute = set_window;
    driver.cuCtxResetPersistingL2Cache = reset_persisting;
}

static Status create(Tensor *tensor, int64_t bytes, Device *device) {
    return tensor_create(tensor, (Shape){1, {bytes}}, DTYPE_U8, device);
}

static void test_trimming(Device *device) {
    Tensor small;
    EXPECT(create(&small, 64, device) == STATUS_OK);
    tensor_release(&small);
    trims = 0;
    EXPECT(live_blocks == 1 && cuda_trim_memory(device) == STATUS_OK && live_blocks == 0 && trims == 1);
}

static void test_persisting_lines(Device *device) {
    persisting_bytes = window_bytes = 30 << 20;
    EXPECT(cuda_reset_persisting(device) == STATUS_OK);
    EXPECT(resets == 1 && persisting_bytes == 1 << 20 && window_bytes == 0);
    reset_result = CUDA_ERROR_NOT_SUPPORTED;
    EXPECT(cuda_reset_persisting(device) == STATUS_OK);
}

static void test_errors_that_end_a_context(void) {
    static const int fatal[] = {214, 220, 226, 700, 702, 709, 710, 714,
                                715, 716, 717, 718, 719, 721, 810, 911};
    for (int i = 0; i < COUNT_OF(fatal); i++)
        EXPECT(driver_failure((CUresult)fatal[i], "a call") == STATUS_FAULT);
    EXPECT(driver_failure(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "a call") == STATUS_FAILED);
    EXPECT(driver_failure(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "a call") == STATUS_FAILED);
}

int main(void) {
    install_fake();
    Device *device = NULL;
    EXPECT(cuda_device(1, &device) == STATUS_UNAVAILABLE);
    EXPECT(cuda_device(0, &device) == STATUS_OK);

    /* A refusal makes the pool give back what is shelved, and is tried again. */
    Tensor small, large;
    EXPECT(create(&small, 64, device) == STATUS_OK);
    tensor_release(&small);
    EXPECT(live_blocks == 1);
    refusals = 1;
    EXPECT(create(&large, 1 << 20, device) == STATUS_OK && trims == 1 && live_blocks == 1);
    tensor_release(&large);

    /* A second refusal is an error, which leaves nothing behind. */
    refusals = 2;
    EXPECT(create(&large, 1 << 20, device) == STATUS_NO_MEMORY);
    tensor_release(&large);
    EXPECT(live_blocks == 0 && device->bytes_in_use == 0 && device->storage_count == 0);

    test_trimming(device);
    test_persisting_lines(device);

    /* After a fault every call names it, and tensors can still be released. */
    EXPECT(create(&large, 1 << 20, device) == STATUS_OK);
    sync_result = CUDA_ERROR_ILLEGAL_ADDRESS;
    EXPECT(device->calls->sync(device) == STATUS_FAULT);
    sync_result = CUDA_SUCCESS;
    EXPECT(create(&small, 64, device) == STATUS_FAULT && strstr(status_message(), "planted fault"));
    tensor_release(&small);
    tensor_release(&large);
    EXPECT(device->storage_count == 0);

    test_errors_that_end_a_context();
    return 0;
}
#else
int main(void) {
    return 77;
}
#endif
