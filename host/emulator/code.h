/* A kernel and the functions that it calls, decoded. ptx/ makes this, and the rest of the room runs it. */
#pragma once

#include "emulator/arena.h"
#include "emulator/emulator.h"

enum { LANES = 32 };

/* A bit for each thread of a warp. */
typedef uint32_t Lanes;
#define ALL_LANES UINT32_MAX

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name to declare
#define FOR_LANES(lane, lanes)                                                                           \
    for (Lanes lane##_left = (lanes), lane = 0; lane##_left && ((lane) = __builtin_ctz(lane##_left), 1); \
         lane##_left &= lane##_left - 1)
// NOLINTEND(bugprone-macro-parentheses)

/* Generic addresses. Global and constant memory have the host's own, which lie below all of these. */
#define WINDOW(number) ((uint64_t)(0x7e00 + (number)) << 48)
#define SHARED_WINDOW WINDOW(1)
#define LOCAL_WINDOW WINDOW(2)
#define PARAMETER_WINDOW WINDOW(3)
#define FUNCTION_WINDOW WINDOW(4)

/* Shared array i starts at address (i + 1) << SHARED_SLOT_BITS, so that an overrun reaches no other. */
enum { SHARED_SLOT_BITS = 20, MAX_SHARED_BYTES = 256 << 10, MAX_LOCAL_BYTES = 512 << 10 };
enum { FUNCTION_SPACING = 16, MAX_INSTRUCTIONS = 1 << 21, MAX_OPERANDS = 40 };

typedef enum { CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT } TypeClass;

// clang-format off
/* Name, spelling, bits, class, and the type of each half if it is a pair. */
#define PTX_TYPES(X)                                                                             \
    X(NO_TYPE, "", 64, BITS, NO_TYPE)          X(PRED, "pred", 1, BITS, NO_TYPE)                 \
    X(B1, "b1", 1, BITS, NO_TYPE)              X(B8, "b8", 8, BITS, NO_TYPE)                     \
    X(B16, "b16", 16, BITS, NO_TYPE)           X(B32, "b32", 32, BITS, NO_TYPE)                  \
    X(B64, "b64", 64, BITS, NO_TYPE)           X(B128, "b128", 128, BITS, NO_TYPE)               \
    X(U4, "u4", 4, UNSIGNED, NO_TYPE)          X(S4, "s4", 4, SIGNED, NO_TYPE)                   \
    X(U8, "u8", 8, UNSIGNED, NO_TYPE)          X(S8, "s8", 8, SIGNED, NO_TYPE)                   \
    X(U16, "u16", 16, UNSIGNED, NO_TYPE)       X(S16, "s16", 16, SIGNED, NO_TYPE)                \
    X(U32, "u32", 32, UNSIGNED, NO_TYPE)       X(S32, "s32", 32, SIGNED, NO_TYPE)                \
    X(U64, "u64", 64, UNSIGNED, NO_TYPE)       X(S64, "s64", 64, SIGNED, NO_TYPE)                \
    X(U16X2, "u16x2", 32, UNSIGNED, U16)       X(S16X2, "s16x2", 32, SIGNED, S16)                \
    X(E4M3, "e4m3", 8, FLOAT, NO_TYPE)         X(E4M3X2, "e4m3x2", 16, FLOAT, E4M3)              \
    X(E5M2, "e5m2", 8, FLOAT, NO_TYPE)         X(E5M2X2, "e5m2x2", 16, FLOAT, E5M2)              \
    X(F16, "f16", 16, FLOAT, NO_TYPE)          X(F16X2, "f16x2", 32, FLOAT, F16)                 \
    X(BF16, "bf16", 16, FLOAT, NO_TYPE)        X(BF16X2, "bf16x2", 32, FLOAT, BF16)              \
    X(F32, "f32", 32, FLOAT, NO_TYPE)          X(F32X2, "f32x2", 64, FLOAT, F32)                 \
    X(TF32, "tf32", 32, FLOAT, NO_TYPE)        X(F64, "f64", 64, FLOAT, NO_TYPE)

/* The words of an opcode that change what it does, apart from types, spaces, roundings and comparisons. */
#define PTX_FLAGS(X)                                                                                     \
    X(FTZ, "ftz") X(SAT, "sat") X(SATFINITE, "satfinite") X(RELU, "relu") X(KEEP_NAN, "NaN")             \
    X(XORSIGN, "xorsign") X(APPROX, "approx") X(LO, "lo") X(HI, "hi") X(WIDE, "wide") X(CC, "cc")        \
    X(AND, "and") X(OR, "or") X(XOR, "xor") X(ADD, "add") X(MIN, "min") X(MAX, "max") X(INC, "inc")      \
    X(DEC, "dec") X(CAS, "cas") X(EXCH, "exch") X(POPC, "popc") X(VOLATILE, "volatile")                  \
    X(RELAXED, "relaxed") X(ACQUIRE, "acquire") X(RELEASE, "release") X(ACQ_REL, "acq_rel")              \
    X(CTA, "cta") X(TO, "to") X(LEFT, "l") X(CLAMP, "clamp") X(SHIFTAMT, "shiftamt") X(UP, "up")         \
    X(DOWN, "down") X(BFLY, "bfly") X(ALL, "all") X(ANY, "any") X(BALLOT, "ballot") X(TRANS, "trans")    \
    X(ALIGNED, "aligned") X(ARRIVE, "arrive") X(PARITY, "parity") X(NOINC, "noinc") X(COL, "col")     \
    X(EXPECT_TX, "expect_tx")
// clang-format on

#define AS_TYPE(name, ...) TYPE_##name,
typedef enum { PTX_TYPES(AS_TYPE) TYPE_COUNT } Type;

#define AS_FLAG(name, spelling) FLAG_##name,
typedef enum { PTX_FLAGS(AS_FLAG) FLAG_COUNT } Flag;

typedef struct {
    const char *name;
    int bits;
    TypeClass class;
    Type half;
    uint64_t mask, sign; /* all its bits; the top one, if it is a signed integer */
} TypeInfo;

extern const TypeInfo type_infos[TYPE_COUNT];

typedef enum { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CONST, SPACE_PARAM } Space;
typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } Rounding;

/* A comparison is the set of outcomes for which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* A register holds a value for each lane: 32 bits in one slot, or 64 in two. Literals are registers too, in a
 * bank that all warps share. */
enum { SLOT_BYTES = 4 * LANES };
enum { BANK_REGISTERS, BANK_LITERALS };

typedef struct {
    uint32_t slot;
    uint8_t bank;
    uint8_t bits; /* of the register; 0 for an operand that was left out, which reads as 0 */
    uint8_t type; /* as which the instruction reads it */
    bool negated;
} Operand;

/* Every kernel has these registers. The sink takes the results that nothing wants. */
enum { SLOT_SINK = 0, SLOT_FRAME = 2, SLOT_FIRST_FREE = 4 };

typedef struct Warp Warp;
typedef struct Instruction Instruction;

typedef void Handler(Warp *, const Instruction *, Lanes);

/* One lane's result, or one half of it for a pair. Signed operands come sign-extended. */
typedef uint64_t Formula(const Instruction *, const uint64_t *x);

typedef enum {
    FLOW_MIX,    /* a result depends on every bit of every source */
    FLOW_BITS,   /* it is made of bits of the sources that `carried` names, as the others direct */
    FLOW_AND,    /* a bit of 0 decides alone */
    FLOW_OR,     /* a bit of 1 does */
    FLOW_OWN,    /* the handler tells the checkers what it does */
    FLOW_WAIT,   /* the same, and it may stop lanes or send them elsewhere */
    FLOW_BRANCH, /* which the scheduler runs itself */
} Flow;

typedef struct {
    const char *file; /* NULL for a line of the PTX itself */
    int line;
    const char *caller_file; /* where the kernel calls the inlined function that has this line, if any */
    int caller_line;
} Place;

/* Bytes of a frame. */
typedef struct {
    uint32_t offset, bytes;
} Span;

typedef struct {
    Span *list, result;
    int count;
} Signature;

struct Instruction {
    Handler *run;
    /* Vectors are flattened, and an address is its base. There are always 2 and 5, counting absent ones. */
    Operand *out, *in;
    Operand guard;
    uint8_t flow, out_count, in_count;
    uint8_t type, types[4]; /* `type` is the first, or that of its halves */
    uint8_t space, rounding, comparison, variant, carried;
    bool paired, to_integer;
    uint16_t m, n, k; /* the shape of a matrix product */
    uint32_t target;  /* of a branch, an instruction; of a call, a function */
    int64_t offset;   /* added to an address */
    uint64_t flags;
    Formula *formula;
    union {
        const Signature *call;
        const struct BranchTable *table;
    };
    const char *opcode;
    Place place;
};

typedef struct BranchTable {
    uint32_t *targets;
    int count;
} BranchTable;

static inline bool has(const Instruction *instruction, Flag flag) {
    return instruction->flags >> flag & 1;
}

static inline int bits_of(Type type) {
    return type_infos[type].bits;
}

static inline bool is_signed(Type type) {
    return type_infos[type].class == CLASS_SIGNED;
}

static inline uint64_t low_bits(uint64_t value, int bits) {
    return bits >= 64 ? value : value & (((uint64_t)1 << bits) - 1);
}

static inline int64_t sign_extend(uint64_t value, int bits) {
    return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline uint64_t extend(uint64_t value, Type type) {
    const TypeInfo *info = &type_infos[type];
    return ((value & info->mask) ^ info->sign) - info->sign;
}

typedef struct {
    const char *name;
    Space space;
    char *data;    /* in global and constant memory */
    int64_t bytes; /* 0 for dynamic shared memory */
} Variable;

typedef struct {
    const char *name; /* NULL for the part that CUDA keeps for itself */
    uint32_t bytes;
    bool dynamic;
} SharedArray;

typedef struct {
    const char *name;
    bool wanted, decoded;
    uint32_t start; /* its first instruction */
    Operand *registers;
    int register_count;
    uint32_t frame_bytes; /* its local variables and parameters, and those of its calls */
    Signature signature;
} Function;

/* A special register that the kernel reads, and that keeps its value while a thread runs. */
typedef struct {
    int which;
    uint32_t slot;
} SpecialUse;

typedef struct Code {
    Arena arena;
    struct Code *next;
    Instruction *instructions;
    uint32_t instruction_count, slot_count;
    Function *functions; /* one for each of the module's, in its order */
    int function_count;
    const Function *kernel;
    uint32_t parameter_bytes;
    char *literals;
    SharedArray *arrays;
    int array_count;
    SpecialUse *specials;
    int special_count;
    bool loads_addresses; /* it reads 64-bit integers from memory that outlives it */
} Code;

/* Decodes a kernel at its first use. It lasts as long as the program. */
Status program_kernel(Program *program, const char *symbol, const Code **code);

/* The variable in global or constant memory that holds `address` or lies just beside it, or NULL. */
const Variable *program_variable_near(const Program *program, uint64_t address);

/* What kernels have taken with malloc, which outlives a launch. */
typedef struct Allocation {
    struct Allocation *next;
    int64_t bytes;
    char *data;
} Allocation;

typedef struct {
    Allocation *blocks;
    uint64_t bytes;
} Heap;

Heap *program_heap(Program *program);
