// Every elementwise op, cast, fill and copy: out = Function(inputs), through any strides.
// Memory is the limit, so all that matters is wide accesses and enough of them in flight: a thread loads a
// few packets of WIDTH elements from each input before it computes or stores any.
#include "kernels/map/args.h"
#include "kernels/map/functions.cuh"

// WIDTH elements of each input, as the function wants them.
template <class Function, class Work, class In, int WIDTH> struct Inputs {
    using Value = Arithmetic<Work>;
    Value values[3][WIDTH];

    template <class T>
    __device__ void load_one(const MapOperands &operands, int operand, i64 offset, i64 stride) {
        Value(&loaded)[WIDTH] = values[operand - 1];
        const T *data = static_cast<const T *>(operands.data[operand]);
        if (data && (WIDTH == 1 || stride != 0)) {
            auto packet = *reinterpret_cast<const Packet<T, WIDTH> *>(data + offset);
            for (int i = 0; i < WIDTH; i++)
                loaded[i] = convert<Value>(packet[i]);
        } else {
            Value same = data ? convert<Value>(data[offset])
                              : convert<Value>(from_bits<Work>(operands.constants[operand]));
            for (int i = 0; i < WIDTH; i++)
                loaded[i] = same;
        }
    }

    __device__ void load(const MapOperands &operands, const i64 *offsets, const i64 *strides) {
        load_one<Either<is_same<Function, Where>, bool, In>>(operands, 1, offsets[1], strides[1]);
        if constexpr (Function::ARITY > 1) load_one<In>(operands, 2, offsets[2], strides[2]);
        if constexpr (Function::ARITY > 2) load_one<In>(operands, 3, offsets[3], strides[3]);
    }

    template <class Out> __device__ void store(Out *out) {
        Packet<Out, WIDTH> packet;
        for (int i = 0; i < WIDTH; i++) {
            if constexpr (Function::ARITY == 1)
                packet[i] = convert<Out>(Function()(values[0][i]));
            else if constexpr (Function::ARITY == 2)
                packet[i] = convert<Out>(Function()(values[0][i], values[1][i]));
            else
                packet[i] = convert<Out>(Function()(values[0][i], values[1][i], values[2][i]));
        }
        *reinterpret_cast<Packet<Out, WIDTH> *>(out) = packet;
    }
};

// Adds each operand's offset for element number `index`. Index has 32 bits if it can, to divide faster.
template <int RANK, class Index>
__device__ void locate(const MapDim (&dims)[RANK], Index index, i64 *offsets) {
#pragma unroll
    for (int d = 0; d < RANK; d++) {
        Index position = d < RANK - 1 ? index % Index(dims[d].size) : index;
        index /= Index(dims[d].size);
        for (int operand = 0; operand < MAP_OPERANDS; operand++)
            offsets[operand] += position * dims[d].strides[operand];
    }
}

template <class Function, class Out, class Work, class In, int RANK, int WIDTH, class Index>
__global__ void __launch_bounds__(MAP_THREADS) map(MapArgs<RANK> args) {
    constexpr int UNROLL = MAP_UNROLL(WIDTH);
    const MapOperands &operands = args.operands;
    Out *out = static_cast<Out *>(operands.data[0]);
    i64 first = i64(blockIdx.x) * UNROLL * MAP_THREADS + threadIdx.x;

    Inputs<Function, Work, In, WIDTH> inputs[UNROLL];
    i64 offsets[UNROLL][MAP_OPERANDS] = {};
#pragma unroll
    for (int u = 0; u < UNROLL; u++) {
        i64 packet = first + u * MAP_THREADS;
        if (packet >= operands.packets) break;
        locate(args.dims, Index(packet * WIDTH), offsets[u]);
        inputs[u].load(operands, offsets[u], args.dims[0].strides);
    }
#pragma unroll
    for (int u = 0; u < UNROLL; u++)
        if (first + u * MAP_THREADS < operands.packets) inputs[u].store(out + offsets[u][0]);

    // A vector may end in less than a packet. With more dimensions, WIDTH always divides the rows.
    if constexpr (RANK == 1 && WIDTH > 1) {
        i64 element = operands.packets * WIDTH + first;
        if (element < args.dims[0].size) {
            Inputs<Function, Work, In, 1> rest;
            i64 at[MAP_OPERANDS] = {};
            locate(args.dims, element, at);
            rest.load(operands, at, args.dims[0].strides);
            rest.store(out + at[0]);
        }
    }
}
