/* cuDNN has no one operation for attention on every version and GPU. It looks for this very pattern of small
 * ones, and runs it as one flash kernel, so no operation here may be dropped or reordered. */
#include "ops/attention/cudnn_graph.h"

enum { MAX_OPERATIONS = 16 };

/* After a failure the builder does nothing more, so a graph reads as a formula and is checked once. */
typedef struct {
    Descriptors *owner;
    Status status;
    Descriptor operations[MAX_OPERATIONS];
    int64_t operation_count, last_id;
    CudnnLayout scores, totals; /* a value for each query and key; and one for each query */
} Builder;

static const cudnnDataType_t FLOAT = CUDNN_DATA_FLOAT;

static Descriptor make(Builder *b, cudnnBackendDescriptorType_t type, const Attribute *attributes) {
    Descriptor made = NULL;
    if (b->status == STATUS_OK) b->status = descriptor_make(b->owner, type, attributes, &made);
    return made;
}

static void add_operation(Builder *b, cudnnBackendDescriptorType_t type, const Attribute *attributes) {
    Descriptor operation = make(b, type, attributes);
    b->operations[b->operation_count++] = operation;
}

/* A place beyond the operands' makes a virtual tensor, which only passes from one operation to the next. */
static Descriptor tensor(Builder *b, int64_t place, const CudnnLayout *layout, cudnnDataType_t type) {
    bool is_virtual = place >= CUDNN_ATTENTION_OPERANDS, by_value = !is_virtual && place >= CUDNN_SCALE;
    int64_t id = place + 1, alignment = 16;
    return make(b, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                (Attribute[]){{CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
                              {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, ATTENTION_RANK, layout->sizes},
                              {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, ATTENTION_RANK, layout->strides},
                              {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
                              {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment},
                              {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual},
                              {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, 1, &by_value},
                              {0}});
}

static Descriptor temporary(Builder *b, const CudnnLayout *layout, cudnnDataType_t type) {
    return tensor(b, b->last_id++, layout, type);
}

static Descriptor scalar(Builder *b, int64_t place) {
    return tensor(b, place, &(CudnnLayout){{1, 1, 1, 1}, {1, 1, 1, 1}}, FLOAT);
}

static Descriptor matmul(Builder *b, Descriptor left, Descriptor right, Descriptor out) {
    Descriptor how = make(b, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
                          (Attribute[]){{CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &FLOAT}, {0}});
    add_operation(b, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                  (Attribute[]){attribute_link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, &left),
                                attribute_link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, &right),
                                attribute_link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, &out),
                                attribute_link(CUDNN_ATTR_OPERATION_MATMUL_DESC, &how),
                                {0}});
    return out;
}

static Descriptor over_keys(Builder *b, cudnnReduceTensorOp_t function, Descriptor x) {
    Descriptor out = temporary(b, &b->totals, FLOAT);
    Descriptor how =
        make(b, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
             (Attribute[]){{CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &FLOAT},
                           {CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &function},
                           {0}});
    add_operation(b, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                  (Attribute[]){attribute_link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, &how),
                                attribute_link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, &x),
                                attribute_link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, &out),
                                {0}});
    return out;
}

/* An elementwise operation. Fields that are left out give an f32 for each query and key. */
typedef struct {
    cudnnPointwiseMode_t mode;
    Descriptor inputs[3];
    int64_t axis; /* whose index CUDNN_POINTWISE_GEN_INDEX gives */
    cudnnDataType_t type;
    bool per_query;
} Pointwise;

_Static_assert(CUDNN_DATA_FLOAT == 0, "a type that is left out is f32");

static Descriptor pointwise(Builder *b, Pointwise p) {
    cudnnDataType_t arithmetic = p.type == CUDNN_DATA_BOOLEAN ? p.type : FLOAT;
    Descriptor out = temporary(b, p.per_query ? &b->totals : &b->scores, p.type);
    Descriptor how =
        make(b, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
             (Attribute[]){{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &p.mode},
                           {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &arithmetic},
                           {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, p.axis > 0, &p.axis},
                           {0}});
    Attribute attributes[] = {attribute_link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, &how),
                              attribute_link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, &out),
                              attribute_link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, &p.inputs[0]),
                              attribute_link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, &p.inputs[1]),
                              attribute_link(CUDNN_ATTR_OPERATION_POINTWISE_TDESC, &p.inputs[2]),
                              {0}};
    attributes[p.inputs[2] ? 5 : p.inputs[1] ? 4 : 3].count = 0; /* the list ends with the inputs */
    add_operation(b, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, attributes);
    return out;
}

#define POINTWISE(b, function, ...) \
    pointwise(b, (Pointwise){CUDNN_POINTWISE_##function, .inputs = __VA_ARGS__})

static Descriptor hide_later_keys(Builder *b, Descriptor scores) {
    Descriptor query = POINTWISE(b, GEN_INDEX, {scores}, .axis = 2, .type = CUDNN_DATA_INT32);
    Descriptor key = POINTWISE(b, GEN_INDEX, {scores}, .axis = 3, .type = CUDNN_DATA_INT32);
    Descriptor seen = POINTWISE(b, CMP_GE, {query, key}, .type = CUDNN_DATA_BOOLEAN);
    return POINTWISE(b, BINARY_SELECT, {scores, scalar(b, CUDNN_HIDDEN), seen});
}

static Descriptor softmax(Builder *b, Descriptor scores, cudnnDataType_t type) {
    Descriptor highest = over_keys(b, CUDNN_REDUCE_TENSOR_MAX, scores);
    Descriptor lowered = POINTWISE(b, SUB, {scores, highest});
    Descriptor weights = POINTWISE(b, EXP, {lowered});
    Descriptor total = over_keys(b, CUDNN_REDUCE_TENSOR_ADD, weights);
    /* A backward pass would want highest + log(total). Nothing reads it here, but it is in the pattern. */
    Descriptor logarithm = POINTWISE(b, LOG, {total}, .per_query = true);
    POINTWISE(b, ADD, {highest, logarithm}, .per_query = true);
    return POINTWISE(b, DIV, {weights, total}, .type = type);
}

static CudnnLayout per_query(const CudnnLayout *q, int64_t count) {
    const int64_t *n = q->sizes;
    return (CudnnLayout){{n[0], n[1], n[2], count}, {n[1] * n[2] * count, n[2] * count, count, 1}};
}

Status cudnn_attention_graph(Descriptors *owner, cudnnHandle_t handle, const void *description,
                             Descriptor *graph) {
    const CudnnAttention *attention = description;
    const CudnnLayout *layouts = attention->layouts;
    cudnnDataType_t type = cudnn_type((DType)attention->dtype);
    Builder b = {.owner = owner,
                 .last_id = CUDNN_ATTENTION_OPERANDS,
                 .scores = per_query(&layouts[ATTENTION_Q], layouts[ATTENTION_V].sizes[ATTENTION_POSITION]),
                 .totals = per_query(&layouts[ATTENTION_Q], 1)};
    Descriptor operands[ATTENTION_OPERANDS];
    for (int i = 0; i < ATTENTION_OPERANDS; i++)
        operands[i] = tensor(&b, i, &layouts[i], type);

    Descriptor scores =
        matmul(&b, operands[ATTENTION_Q], operands[ATTENTION_K], temporary(&b, &b.scores, FLOAT));
    scores = POINTWISE(&b, MUL, {scores, scalar(&b, CUDNN_SCALE)});
    if (attention->causal) scores = hide_later_keys(&b, scores);
    matmul(&b, softmax(&b, scores, type), operands[ATTENTION_V], operands[ATTENTION_OUT]);

    const Attribute attributes[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, b.operation_count, b.operations},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &handle},
        {0},
    };
    *graph = make(&b, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, attributes);
    return b.status;
}
