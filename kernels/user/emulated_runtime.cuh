// Stands in for the CUDA runtime in a host function that is built for the emulator, and follows host_call.h.
// All memory is the host's, and all work is done by the time that it has been queued. What is not here does
// not link, and gpulua then refuses it by name.
#include <cstdlib>
#include <cstring>
#include <cuda_runtime_api.h>

const GpuluaEmulator *gpulua_emulator; // set at each call

namespace {

enum { SHARED_WITHOUT_OPT_IN = 48 << 10, MAX_THREADS = 1024, MAX_BLOCKS_PER_SM = 16, TYPICAL_REGISTERS = 32 };
enum { PITCH_UNIT = 512 };

// A kernel or a variable, known by the address of its twin in host code.
struct Symbol {
    Symbol *next;
    const void *twin;
    GpuluaModule *module;
    const char *name;
    size_t shared_allowed;
};

struct Configuration {
    dim3 grid, block;
    size_t shared;
};

Symbol *symbols;
Configuration configurations[16]; // the arguments of a launch may make launches
int configuration_count;
cudaError_t last_error;

cudaError_t note(cudaError_t error) {
    if (error != cudaSuccess) last_error = error;
    return error;
}

void add_symbol(void **module, const void *twin, const char *name) {
    symbols =
        new Symbol{symbols, twin, reinterpret_cast<GpuluaModule *>(module), name, SHARED_WITHOUT_OPT_IN};
}

Symbol *symbol_of(const void *twin) {
    Symbol *symbol = gpulua_emulator ? symbols : nullptr;
    while (symbol && symbol->twin != twin)
        symbol = symbol->next;
    return symbol;
}

template <class T> T read(const char *bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// A fat binary is a header and then entries, each with its kind and the sizes of its header and its content.
const char *ptx_in(const char *binary) {
    const char *entry = binary + read<unsigned short>(binary + 6), *end = entry + read<size_t>(binary + 8);
    for (; entry < end; entry += read<unsigned>(entry + 4) + read<size_t>(entry + 8))
        if (read<unsigned short>(entry) == 1)
            return strndup(entry + read<unsigned>(entry + 4), read<size_t>(entry + 8));
    return "";
}

cudaError_t launch(const void *twin, dim3 grid, dim3 block, void **arguments, size_t shared,
                   bool cooperative) {
    const Symbol *kernel = symbol_of(twin);
    if (!kernel) return note(cudaErrorInvalidDeviceFunction);
    size_t threads = size_t(block.x) * block.y * block.z;
    if (threads == 0 || threads > MAX_THREADS || block.z > 64 || grid.x - 1 >= 0x7fffffff ||
        grid.y - 1 >= 65535 || grid.z - 1 >= 65535)
        return note(cudaErrorInvalidConfiguration);
    if (shared > kernel->shared_allowed) return note(cudaErrorInvalidValue);
    GpuluaLaunch wanted = {
        kernel->module, kernel->name, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared,
        cooperative,    arguments};
    return note(gpulua_emulator->launch(&wanted) ? cudaSuccess : cudaErrorLaunchFailure);
}

bool overruns(const void *memory, size_t bytes) {
    return bytes > 0 && (!memory || (gpulua_emulator && gpulua_emulator->overruns(memory, bytes)));
}

char *variable(const void *twin, size_t offset, size_t bytes, size_t *size = nullptr) {
    const Symbol *symbol = symbol_of(twin);
    unsigned long long whole = 0;
    char *data = symbol ? static_cast<char *>(gpulua_emulator->variable(symbol->module, symbol->name, &whole))
                        : nullptr;
    if (size) *size = whole;
    return data && offset <= whole && bytes <= whole - offset ? data + offset : nullptr;
}

template <class Handle> cudaError_t make_handle(Handle *handle) {
    static char anything;
    *handle = reinterpret_cast<Handle>(&anything);
    return cudaSuccess;
}

struct Meaning {
    const char *name, *text;
};

Meaning meaning_of(cudaError_t error) {
#define MEANS(name, text)           \
    case name: return { #name, text \
        }
    switch (error) {
        MEANS(cudaSuccess, "no error");
        MEANS(cudaErrorInvalidValue, "invalid argument");
        MEANS(cudaErrorMemoryAllocation, "out of memory");
        MEANS(cudaErrorInvalidConfiguration, "invalid configuration argument");
        MEANS(cudaErrorInvalidSymbol, "invalid device symbol");
        MEANS(cudaErrorInvalidDevice, "invalid device ordinal");
        MEANS(cudaErrorInvalidDeviceFunction, "invalid device function");
        MEANS(cudaErrorNotSupported, "operation not supported");
        MEANS(cudaErrorLaunchFailure, "the emulator stopped a kernel");
    default: return {"cudaErrorUnknown", "an error that the emulator has no name for"};
    }
}

} // namespace

extern "C" {

// What nvcc's own code calls.
void **__cudaRegisterFatBinary(void *wrapper) {
    return reinterpret_cast<void **>(
        new GpuluaModule{ptx_in(read<const char *>(static_cast<char *>(wrapper) + 8)), nullptr});
}

void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) {
    return 1;
}

void __cudaRegisterFunction(void **module, const char *twin, char *, const char *name, int, uint3 *, uint3 *,
                            dim3 *, dim3 *, int *) {
    add_symbol(module, twin, name);
}

void __cudaRegisterVar(void **module, char *twin, char *, const char *name, int, size_t, int, int) {
    add_symbol(module, twin, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t) {
    configurations[configuration_count++ % 16] = {grid, block, shared};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream) {
    if (configuration_count == 0) return note(cudaErrorMissingConfiguration);
    const Configuration &top = configurations[--configuration_count % 16];
    *grid = top.grid, *block = top.block, *shared = top.shared, *static_cast<void **>(stream) = nullptr;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *twin) {
    *kernel = twin;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *twin, dim3 grid, dim3 block, void **arguments, size_t shared,
                               cudaStream_t) {
    return launch(twin, grid, block, arguments, shared, false);
}

// Kernels
cudaError_t cudaLaunchKernel(const void *twin, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t) {
    return launch(twin, grid, block, arguments, shared, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void *twin, dim3 grid, dim3 block, void **arguments,
                                        size_t shared, cudaStream_t) {
    return launch(twin, grid, block, arguments, shared, true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *twin, void **arguments) {
    bool cooperative = false;
    for (const cudaLaunchAttribute *each = config->attrs; each < config->attrs + config->numAttrs; each++) {
        cooperative |= each->id == cudaLaunchAttributeCooperative && each->val.cooperative;
        if (each->id == cudaLaunchAttributeClusterDimension &&
            each->val.clusterDim.x * each->val.clusterDim.y * each->val.clusterDim.z > 1) {
            if (gpulua_emulator) gpulua_emulator->refuse("clusters");
            return note(cudaErrorNotSupported);
        }
    }
    return launch(twin, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, cooperative);
}

cudaError_t cudaFuncSetAttribute(const void *twin, cudaFuncAttribute attribute, int value) {
    Symbol *kernel = symbol_of(twin);
    if (!kernel) return note(cudaErrorInvalidDeviceFunction);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (value < 0 || value > gpulua_emulator->shared_per_block) return note(cudaErrorInvalidValue);
    kernel->shared_allowed = value;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *twin) {
    const Symbol *kernel = symbol_of(twin);
    const char *target = kernel ? strstr(kernel->module->ptx, ".target sm_") : nullptr;
    if (!target) return note(cudaErrorInvalidDeviceFunction);
    *attributes = {};
    attributes->maxThreadsPerBlock = MAX_THREADS;
    attributes->numRegs = TYPICAL_REGISTERS;
    attributes->maxDynamicSharedSizeBytes = int(kernel->shared_allowed);
    attributes->ptxVersion = attributes->binaryVersion = atoi(target + strlen(".target sm_"));
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *twin, int threads,
                                                                   size_t shared, unsigned) {
    if (!symbol_of(twin) || threads < 1) return note(cudaErrorInvalidValue);
    size_t by_threads = gpulua_emulator->threads_per_sm / ((threads + 31) / 32 * 32);
    size_t by_shared = gpulua_emulator->shared_per_sm / (shared ? shared : 1),
           least = by_threads < by_shared ? by_threads : by_shared;
    *blocks = least < MAX_BLOCKS_PER_SM ? int(least) : MAX_BLOCKS_PER_SM;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *twin, int threads,
                                                          size_t shared) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, twin, threads, shared, 0);
}

// Memory
cudaError_t cudaMalloc(void **memory, size_t bytes) {
    *memory = gpulua_emulator && bytes ? gpulua_emulator->allocate(bytes) : nullptr;
    return note(*memory || !bytes ? cudaSuccess : cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void *memory) {
    return note(!memory || (gpulua_emulator && gpulua_emulator->release(memory)) ? cudaSuccess
                                                                                 : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind) {
    if (overruns(to, bytes) || overruns(from, bytes)) return note(cudaErrorInvalidValue);
    if (bytes) memmove(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
    if (overruns(to, bytes)) return note(cudaErrorInvalidValue);
    if (bytes) memset(to, value, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
    cudaError_t error = cudaSuccess;
    for (size_t row = 0; row < height && error == cudaSuccess; row++)
        error = cudaMemcpy(static_cast<char *>(to) + row * to_pitch,
                           static_cast<const char *>(from) + row * from_pitch, width, kind);
    return error;
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
    cudaError_t error = cudaSuccess;
    for (size_t row = 0; row < height && error == cudaSuccess; row++)
        error = cudaMemset(static_cast<char *>(to) + row * pitch, value, width);
    return error;
}

cudaError_t cudaMallocPitch(void **memory, size_t *pitch, size_t width, size_t height) {
    *pitch = (width + PITCH_UNIT - 1) / PITCH_UNIT * PITCH_UNIT;
    return cudaMalloc(memory, *pitch * height);
}

cudaError_t cudaGetSymbolAddress(void **address, const void *twin) {
    return note((*address = variable(twin, 0, 0)) ? cudaSuccess : cudaErrorInvalidSymbol);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *twin) {
    return note(variable(twin, 0, 0, size) ? cudaSuccess : cudaErrorInvalidSymbol);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = gpulua_emulator ? gpulua_emulator->memory_bytes : 0;
    return cudaSuccess;
}

// The device
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    const GpuluaEmulator *gpu = gpulua_emulator;
    if (!gpu || device != 0) return note(cudaErrorInvalidDevice);
    switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: *value = gpu->compute / 10; break;
    case cudaDevAttrComputeCapabilityMinor: *value = gpu->compute % 10; break;
    case cudaDevAttrMultiProcessorCount: *value = gpu->sm_count; break;
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = gpu->threads_per_sm; break;
    case cudaDevAttrMaxBlocksPerMultiprocessor: *value = MAX_BLOCKS_PER_SM; break;
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = SHARED_WITHOUT_OPT_IN; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = gpu->shared_per_block; break;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: *value = gpu->shared_per_sm; break;
    case cudaDevAttrL2CacheSize: *value = gpu->l2_bytes; break;
    case cudaDevAttrClockRate: *value = gpu->clock_khz; break;
    case cudaDevAttrWarpSize: *value = 32; break;
    case cudaDevAttrMaxBlockDimZ: *value = 64; break;
    case cudaDevAttrMaxGridDimX: *value = 0x7fffffff; break;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: *value = 65535; break;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: *value = MAX_THREADS; break;
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: *value = 64 << 10; break;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrMemoryPoolsSupported: *value = 1; break;
    default: gpu->refuse("this attribute of cudaDeviceGetAttribute"); return note(cudaErrorNotSupported);
    }
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *p, int device) {
    const GpuluaEmulator *gpu = gpulua_emulator;
    if (!gpu || device != 0) return note(cudaErrorInvalidDevice);
    *p = {};
    strncpy(p->name, gpu->name, sizeof p->name - 1);
    p->major = gpu->compute / 10, p->minor = gpu->compute % 10;
    p->multiProcessorCount = gpu->sm_count, p->maxThreadsPerMultiProcessor = gpu->threads_per_sm;
    p->maxBlocksPerMultiProcessor = MAX_BLOCKS_PER_SM, p->warpSize = 32;
    p->sharedMemPerBlock = SHARED_WITHOUT_OPT_IN, p->sharedMemPerBlockOptin = gpu->shared_per_block;
    p->sharedMemPerMultiprocessor = gpu->shared_per_sm;
    p->totalGlobalMem = gpu->memory_bytes, p->l2CacheSize = gpu->l2_bytes;
    p->totalConstMem = p->regsPerBlock = p->regsPerMultiprocessor = 64 << 10;
    p->maxThreadsPerBlock = p->maxThreadsDim[0] = p->maxThreadsDim[1] = MAX_THREADS, p->maxThreadsDim[2] = 64;
    p->maxGridSize[0] = 0x7fffffff, p->maxGridSize[1] = p->maxGridSize[2] = 65535;
    p->cooperativeLaunch = p->unifiedAddressing = p->memoryPoolsSupported = 1;
    return cudaSuccess;
}

const char *cudaGetErrorName(cudaError_t error) {
    return meaning_of(error).name;
}

const char *cudaGetErrorString(cudaError_t error) {
    return meaning_of(error).text;
}

cudaError_t cudaGetLastError() {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

// The rest are other names for those above, or have nothing to do.
// clang-format off
#define CALL(name, parameters, ...) cudaError_t name parameters { return __VA_ARGS__; }
CALL(cudaPeekAtLastError, (), last_error)
CALL(cudaMallocAsync, (void **memory, size_t bytes, cudaStream_t), cudaMalloc(memory, bytes))
CALL(cudaMallocManaged, (void **memory, size_t bytes, unsigned), cudaMalloc(memory, bytes))
CALL(cudaMallocHost, (void **memory, size_t bytes), cudaMalloc(memory, bytes))
CALL(cudaHostAlloc, (void **memory, size_t bytes, unsigned), cudaMalloc(memory, bytes))
CALL(cudaHostGetDevicePointer, (void **mapped, void *memory, unsigned), *mapped = memory, cudaSuccess)
CALL(cudaFreeAsync, (void *memory, cudaStream_t), cudaFree(memory))
CALL(cudaFreeHost, (void *memory), cudaFree(memory))
CALL(cudaMemsetAsync, (void *to, int value, size_t bytes, cudaStream_t), cudaMemset(to, value, bytes))
CALL(cudaMemcpyAsync, (void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t),
     cudaMemcpy(to, from, bytes, kind))
CALL(cudaMemset2DAsync, (void *to, size_t pitch, int value, size_t width, size_t height, cudaStream_t),
     cudaMemset2D(to, pitch, value, width, height))
CALL(cudaMemcpy2DAsync, (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind, cudaStream_t),
     cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind))
CALL(cudaHostRegister, (void *, size_t, unsigned), cudaSuccess)
CALL(cudaHostUnregister, (void *), cudaSuccess)
CALL(cudaMemcpyToSymbol, (const void *twin, const void *from, size_t bytes, size_t at, cudaMemcpyKind kind),
     cudaMemcpy(variable(twin, at, bytes), from, bytes, kind))
CALL(cudaMemcpyFromSymbol, (void *to, const void *twin, size_t bytes, size_t at, cudaMemcpyKind kind),
     cudaMemcpy(to, variable(twin, at, bytes), bytes, kind))
CALL(cudaMemcpyToSymbolAsync,
     (const void *twin, const void *from, size_t bytes, size_t at, cudaMemcpyKind kind, cudaStream_t),
     cudaMemcpyToSymbol(twin, from, bytes, at, kind))
CALL(cudaMemcpyFromSymbolAsync,
     (void *to, const void *twin, size_t bytes, size_t at, cudaMemcpyKind kind, cudaStream_t),
     cudaMemcpyFromSymbol(to, twin, bytes, at, kind))
CALL(cudaGetDevice, (int *device), *device = 0, cudaSuccess)
CALL(cudaGetDeviceCount, (int *count), *count = 1, cudaSuccess)
CALL(cudaSetDevice, (int device), note(device == 0 ? cudaSuccess : cudaErrorInvalidDevice))
CALL(cudaRuntimeGetVersion, (int *version), *version = CUDART_VERSION, cudaSuccess)
CALL(cudaDriverGetVersion, (int *version), *version = CUDART_VERSION, cudaSuccess)
CALL(cudaDeviceSynchronize, (), cudaSuccess)
CALL(cudaDeviceSetLimit, (cudaLimit, size_t), cudaSuccess)
CALL(cudaSetDeviceFlags, (unsigned), cudaSuccess)
CALL(cudaProfilerStart, (), cudaSuccess)
CALL(cudaProfilerStop, (), cudaSuccess)
CALL(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest),
     least ? *least = 0 : 0, greatest ? *greatest = 0 : 0, cudaSuccess)
CALL(cudaStreamSetAttribute, (cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue *), cudaSuccess)
CALL(cudaLaunchHostFunc, (cudaStream_t, cudaHostFn_t function, void *data), function(data), cudaSuccess)
CALL(cudaDeviceSetCacheConfig, (cudaFuncCache), cudaSuccess)
CALL(cudaFuncSetCacheConfig, (const void *, cudaFuncCache), cudaSuccess)
CALL(cudaStreamCreate, (cudaStream_t *stream), make_handle(stream))
CALL(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned), make_handle(stream))
CALL(cudaStreamCreateWithPriority, (cudaStream_t *stream, unsigned, int), make_handle(stream))
CALL(cudaStreamDestroy, (cudaStream_t), cudaSuccess)
CALL(cudaStreamSynchronize, (cudaStream_t), cudaSuccess)
CALL(cudaStreamQuery, (cudaStream_t), cudaSuccess)
CALL(cudaStreamWaitEvent, (cudaStream_t, cudaEvent_t, unsigned), cudaSuccess)
CALL(cudaStreamIsCapturing, (cudaStream_t, cudaStreamCaptureStatus *status),
     *status = cudaStreamCaptureStatusNone, cudaSuccess)
CALL(cudaEventCreate, (cudaEvent_t *event), make_handle(event))
CALL(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned), make_handle(event))
CALL(cudaEventDestroy, (cudaEvent_t), cudaSuccess)
CALL(cudaEventRecord, (cudaEvent_t, cudaStream_t), cudaSuccess)
CALL(cudaEventSynchronize, (cudaEvent_t), cudaSuccess)
CALL(cudaEventQuery, (cudaEvent_t), cudaSuccess)
CALL(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t, cudaEvent_t), *milliseconds = 0, cudaSuccess)
// clang-format on
}
