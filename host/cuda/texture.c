/* An object only describes memory, and queued kernels and graphs may hold it for any time. So none is ever
 * destroyed, and an equal description gets the same object again. */
#include "cuda/texture.h"

#include "core/util.h"
#include "cuda/context.h"

#include <stdlib.h>
#include <string.h>

/* The same on every GPU from sm_75 on. */
enum {
    START_ALIGNMENT = 512,
    PITCH_ALIGNMENT = 32,
    MAX_LENGTH = 1 << 28,
    MAX_WIDTH = 131072,
    MAX_HEIGHT = 65000,
    MAX_PITCH = 2097120,
};

typedef struct {
    Device *device;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
} Description;

typedef struct Texture {
    Description description;
    CUtexObject object;
    struct Texture *next;
} Texture;

static const CUarray_format formats[DTYPE_COUNT] = {
    [DTYPE_U8] = CU_AD_FORMAT_UNSIGNED_INT8,   [DTYPE_I8] = CU_AD_FORMAT_SIGNED_INT8,
    [DTYPE_U16] = CU_AD_FORMAT_UNSIGNED_INT16, [DTYPE_I16] = CU_AD_FORMAT_SIGNED_INT16,
    [DTYPE_U32] = CU_AD_FORMAT_UNSIGNED_INT32, [DTYPE_I32] = CU_AD_FORMAT_SIGNED_INT32,
    [DTYPE_F16] = CU_AD_FORMAT_HALF,           [DTYPE_F32] = CU_AD_FORMAT_FLOAT};

/* The driver answers each of these with "invalid argument", or ignores the option. */
static Status check_options(DType dtype, int rank, TextureOptions options) {
    bool is_float = dtype_is_float(dtype);
    if (!formats[dtype])
        return fail(STATUS_INVALID, "a texture holds f16, f32 or integers of up to 32 bits, got %s",
                    dtype_name(dtype));
    if (options.unit && (is_float || dtype_size(dtype) > 2))
        return fail(STATUS_INVALID, "'unit' needs integers of 8 or 16 bits, got %s", dtype_name(dtype));
    if (options.linear && !is_float && !options.unit)
        return fail(STATUS_INVALID, "a linear filter needs floats, or integers with 'unit'");
    if (rank == 1 && (options.linear || options.normalized || options.address != TEXTURE_CLAMP))
        return fail(STATUS_INVALID, "tex1Dfetch has no 'filter', 'normalized' or 'address': give the tensor "
                                    "two dimensions, and use tex2D");
    if (!options.normalized && (options.address == TEXTURE_WRAP || options.address == TEXTURE_MIRROR))
        return fail(STATUS_INVALID, "the addresses 'wrap' and 'mirror' need 'normalized'");
    return STATUS_OK;
}

static Status check_shape(const Tensor *tensor, int rank, int channels) {
    const int64_t *sizes = tensor->shape.sizes;
    if (rank < 1 || rank > 2 || (channels > 1 && sizes[rank] != channels))
        return fail(STATUS_INVALID, "a texture has one or two dimensions%s, got %s",
                    channels > 1 ? " and then its channels" : "", shape_text(tensor->shape).text);
    if (tensor_count(tensor) == 0 || (rank == 1 && sizes[0] > MAX_LENGTH) ||
        (rank == 2 && (sizes[0] > MAX_HEIGHT || sizes[1] > MAX_WIDTH)))
        return fail(STATUS_UNSUPPORTED, "a texture has from 1 to 2^28 texels, or up to %d rows of %d, got %s",
                    MAX_HEIGHT, MAX_WIDTH, shape_text(tensor->shape).text);
    return STATUS_OK;
}

static Status describe_memory(const Tensor *tensor, int rank, int channels, CUDA_RESOURCE_DESC *resource) {
    const int64_t *sizes = tensor->shape.sizes, *strides = tensor->strides;
    CUdeviceptr start = (uintptr_t)tensor_data(tensor);
    int64_t size = dtype_size(tensor->dtype), row = sizes[rank - 1] * channels * size;
    int64_t pitch = rank == 2 && sizes[0] > 1 ? strides[0] * size : round_up(row, PITCH_ALIGNMENT);
    bool dense =
        (channels == 1 || strides[rank] == 1) && (sizes[rank - 1] == 1 || strides[rank - 1] == channels);
    if (!dense || start % START_ALIGNMENT != 0 || pitch % PITCH_ALIGNMENT != 0 || pitch < row ||
        (rank == 2 && pitch > MAX_PITCH))
        return fail(STATUS_UNSUPPORTED,
                    "a texture must start at a multiple of %d bytes, with contiguous rows a multiple of %d "
                    "bytes apart: pass copy = true to read from a copy that is so",
                    START_ALIGNMENT, PITCH_ALIGNMENT);
    if (rank == 1) {
        resource->resType = CU_RESOURCE_TYPE_LINEAR;
        resource->res.linear.devPtr = start;
        resource->res.linear.format = formats[tensor->dtype];
        resource->res.linear.numChannels = channels;
        resource->res.linear.sizeInBytes = row;
    } else {
        resource->resType = CU_RESOURCE_TYPE_PITCH2D;
        resource->res.pitch2D.devPtr = start;
        resource->res.pitch2D.format = formats[tensor->dtype];
        resource->res.pitch2D.numChannels = channels;
        resource->res.pitch2D.height = sizes[0];
        resource->res.pitch2D.width = sizes[1];
        resource->res.pitch2D.pitchInBytes = pitch;
    }
    return STATUS_OK;
}

static void describe_sampling(DType dtype, TextureOptions options, CUDA_TEXTURE_DESC *sampling) {
    for (int axis = 0; axis < 3; axis++)
        sampling->addressMode[axis] = (CUaddress_mode)options.address;
    sampling->filterMode = options.linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT;
    if (options.normalized) sampling->flags |= CU_TRSF_NORMALIZED_COORDINATES;
    if (!dtype_is_float(dtype) && !options.unit) sampling->flags |= CU_TRSF_READ_AS_INTEGER;
}

static Status find_or_create(const Description *wanted, uint64_t *object) {
    static Texture *textures;
    Texture *texture = textures;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison, cert-*): both were cleared as bytes
    while (texture && memcmp(&texture->description, wanted, sizeof *wanted) != 0)
        texture = texture->next;
    if (!texture) {
        CUtexObject created = 0;
        TRY(cuda_enter(wanted->device));
        TRY(DRIVER(cuTexObjectCreate, &created, &wanted->resource, &wanted->sampling, NULL));
        texture = malloc(sizeof *texture);
        if (!texture) return out_of_host_memory();
        memcpy(&texture->description, wanted, sizeof *wanted);
        texture->object = created;
        texture->next = textures;
        textures = texture;
    }
    *object = texture->object;
    return STATUS_OK;
}

Status texture_object(const Tensor *tensor, TextureOptions options, uint64_t *object) {
    Description wanted;
    memset(&wanted, 0, sizeof wanted);
    wanted.device = tensor_device(tensor);
    int rank = tensor->shape.rank - (options.channels > 1);
    if (wanted.device->emulated) return fail(STATUS_UNSUPPORTED, "the emulator does not have textures");
    if (wanted.device->kind != DEVICE_CUDA)
        return fail(STATUS_INVALID, "a texture needs a tensor on a GPU, got one on %s", wanted.device->label);
    TRY(check_shape(tensor, rank, options.channels));
    TRY(check_options(tensor->dtype, rank, options));
    TRY(describe_memory(tensor, rank, options.channels, &wanted.resource));
    describe_sampling(tensor->dtype, options, &wanted.sampling);
    *object = 0;
    return wanted.device->described ? STATUS_OK : find_or_create(&wanted, object);
}
