#include "emulator/instructions.h"

#include "emulator/arithmetic/formulas.h"
#include "emulator/machine/handlers.h"
#include "emulator/matrix/fragments.h"

#define INTEGERS "u16 u32 u64 s16 s32 s64 "
#define BITS "b16 b32 b64 "
#define HALVES "f16 f16x2 bf16 bf16x2 "
#define REALS "f32 f64 " HALVES
#define SCALARS BITS INTEGERS "f32 f64 "
#define BYTES "u8 s8 "
#define ROUNDINGS "rn rz rm rp "
#define COMPARISONS "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz "
#define SHARED "shared shared::cta "
#define SPACES "global local const param param::entry param::func " SHARED
#define SCOPES "cta gpu sys "
#define CACHING "ca cg cs lu cv wb wt nc L1::* L2::* "
#define TRANSFERS "weak volatile relaxed mmio v2 v4 v8 b8 b128 " BYTES SCALARS SPACES SCOPES CACHING
#define ATOMICS                                                                                          \
    "relaxed acquire release acq_rel and or xor add inc dec min max noftz v2 v4 v8 global L2::* " SHARED \
        SCOPES SCALARS HALVES
#define SHAPES \
    "m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 m16n8k256 "
#define WMMA "aligned row col m16n16k16 m8n32k16 m32n8k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128 "
#define FACTORS "f16 bf16 tf32 f64 e4m3 e5m2 s8 u8 s4 u4 b1 "
#define SUMS "f16 f32 f64 s32 "

#define FORMULA(name, words, pattern, function, ...) \
    { name, words, pattern, .formula = (function), __VA_ARGS__ }
#define MOVES_BITS(name, words, pattern, function, sources, ...) \
    { name, words, pattern, .formula = (function), .flow = FLOW_BITS, .carried = (sources), __VA_ARGS__ }
#define REAL(name, words, pattern, what) \
    { name, "ftz " words, pattern, .formula = real_arithmetic, .variant = (what) }
#define APPROXIMATE(name, words, what) \
    { name ".approx", "ftz " words, "ds", .formula = real_function, .variant = (what) }
#define CARRY(name, pattern, function, ...) \
    { name, "cc lo hi u32 s32 u64 s64", pattern, .formula = (function), .run = run_with_carry, __VA_ARGS__ }
#define OWN(name, words, pattern, handler, ...) \
    { name, words, pattern, .run = (handler), .flow = FLOW_OWN, __VA_ARGS__ }
#define WAITS(name, words, pattern, handler, ...) \
    { name, words, pattern, .run = (handler), .flow = FLOW_WAIT, __VA_ARGS__ }
#define MBARRIER(name, words, pattern, what) \
    OWN(name, SHARED "b64 " words, pattern, run_mbarrier, .variant = (what))
#define FRAGMENT(name, types, pattern, role)                                           \
    WAITS(name, WMMA SHARED "global " types, pattern, run_fragment, .variant = (role), \
          .accepts = accepts_fragment)

// clang-format off
const InstructionRow instruction_rows[] = {
    /* Integers */
    FORMULA("add", INTEGERS "u16x2 s16x2 sat", "dss", integer_add, ),
    FORMULA("sub", INTEGERS "sat", "dss", integer_sub, ),
    FORMULA("mul", INTEGERS "lo hi wide", "dss", integer_multiply, ),
    FORMULA("mad", INTEGERS "lo hi wide sat", "dssw", integer_multiply, ),
    FORMULA("mul24", "u32 s32 lo hi", "dss", integer_multiply24, ),
    FORMULA("mad24", "u32 s32 lo hi sat", "dsss", integer_multiply24, ),
    FORMULA("div", INTEGERS, "dss", integer_divide, ),
    FORMULA("rem", INTEGERS, "dss", integer_remainder, ),
    FORMULA("abs", INTEGERS, "ds", integer_abs, ),
    FORMULA("neg", INTEGERS, "ds", integer_negate, ),
    FORMULA("min", INTEGERS "u16x2 s16x2 relu", "dss", integer_extreme, .variant = DO_MIN),
    FORMULA("max", INTEGERS "u16x2 s16x2 relu", "dss", integer_extreme, .variant = DO_MAX),
    FORMULA("sad", INTEGERS, "dsss", integer_sad, ),
    FORMULA("vabsdiff2", "u32 add", "dsss", integer_differences, .variant = 16),
    FORMULA("vabsdiff4", "u32 add", "dsss", integer_differences, .variant = 8),
    FORMULA("dp4a", "u32 s32", "dsts", integer_dot4, ),
    FORMULA("dp2a", "u32 s32 lo hi", "dsts", integer_dot2, ),
    CARRY("add.cc", "dss", integer_add, ),
    CARRY("sub.cc", "dss", integer_sub, ),
    CARRY("mad.cc", "dsss", integer_multiply, ),
    CARRY("addc", "dss", integer_add, .variant = TAKES_CARRY),
    CARRY("subc", "dss", integer_sub, .variant = TAKES_CARRY),
    CARRY("madc", "dsss", integer_multiply, .variant = TAKES_CARRY),

    /* Bits */
    FORMULA("and", BITS "pred", "dss", bits_and, .flow = FLOW_AND),
    FORMULA("or", BITS "pred", "dss", bits_or, .flow = FLOW_OR),
    FORMULA("xor", BITS "pred", "dss", bits_xor, ),
    FORMULA("not", BITS "pred", "ds", bits_not, ),
    FORMULA("cnot", BITS, "ds", bits_cnot, ),
    FORMULA("lop3", "b32", "dsssu", bits_lop3, ),
    FORMULA("popc", BITS, "ds", bits_count, ),
    FORMULA("clz", BITS, "ds", bits_leading_zeros, ),
    FORMULA("bfind", INTEGERS "shiftamt", "ds", bits_find, ),
    FORMULA("fns", "b32", "dsuu", bits_nth_set, ),
    FORMULA("bmsk", "b32 clamp wrap", "duu", bits_mask, ),
    MOVES_BITS("shl", BITS, "dsu", bits_shift_left, 1, ),
    MOVES_BITS("shr", BITS INTEGERS, "dsu", bits_shift_right, 1, ),
    MOVES_BITS("shf", "b32 l r clamp wrap", "dssu", bits_funnel, 3, ),
    MOVES_BITS("brev", BITS, "ds", bits_reverse, 1, ),
    MOVES_BITS("bfe", INTEGERS, "dsuu", bits_extract, 1, ),
    MOVES_BITS("bfi", BITS, "dssuu", bits_insert, 3, ),
    MOVES_BITS("szext", "u32 s32 clamp wrap", "dsu", bits_extend, 1, ),
    MOVES_BITS("prmt", "b32", "dssu", bits_permute, 3, ),
    MOVES_BITS("prmt.f4e", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_F4E),
    MOVES_BITS("prmt.b4e", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_B4E),
    MOVES_BITS("prmt.rc8", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_RC8),
    MOVES_BITS("prmt.ecl", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_ECL),
    MOVES_BITS("prmt.ecr", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_ECR),
    MOVES_BITS("prmt.rc16", "b32", "dssu", bits_permute, 3, .variant = PERMUTE_RC16),

    /* Floats */
    REAL("add", REALS ROUNDINGS "f32x2 sat", "dss", DO_ADD),
    REAL("sub", REALS ROUNDINGS "f32x2 sat", "dss", DO_SUB),
    REAL("mul", REALS ROUNDINGS "f32x2 sat", "dss", DO_MUL),
    REAL("fma", REALS ROUNDINGS "f32x2 sat relu", "dsss", DO_FMA),
    REAL("mad", "f32 f64 sat " ROUNDINGS, "dsss", DO_FMA),
    REAL("div", "f32 f64 approx full " ROUNDINGS, "dss", DO_DIV),
    REAL("rcp", "f32 f64 approx " ROUNDINGS, "ds", DO_RCP),
    REAL("sqrt", "f32 f64 approx " ROUNDINGS, "ds", DO_SQRT),
    APPROXIMATE("rsqrt", "f32 f64", DO_RSQRT),
    APPROXIMATE("sin", "f32", DO_SIN),
    APPROXIMATE("cos", "f32", DO_COS),
    APPROXIMATE("lg2", "f32", DO_LG2),
    APPROXIMATE("ex2", HALVES "f32", DO_EX2),
    APPROXIMATE("tanh", HALVES "f32", DO_TANH),
    FORMULA("abs", REALS "ftz", "ds", real_abs, ),
    FORMULA("neg", REALS "ftz", "ds", real_negate, ),
    FORMULA("copysign", "f32 f64", "dss", real_copysign, ),
    FORMULA("min", REALS "ftz NaN", "dss?s", real_extreme, .variant = DO_MIN),
    FORMULA("max", REALS "ftz NaN", "dss?s", real_extreme, .variant = DO_MAX),
    FORMULA("min.xorsign.abs", REALS "ftz NaN", "dss", real_extreme, .variant = DO_MIN),
    FORMULA("max.xorsign.abs", REALS "ftz NaN", "dss", real_extreme, .variant = DO_MAX),
    FORMULA("testp.finite", "f32 f64", "ds", real_test, .variant = TEST_FINITE),
    FORMULA("testp.infinite", "f32 f64", "ds", real_test, .variant = TEST_INFINITE),
    FORMULA("testp.number", "f32 f64", "ds", real_test, .variant = TEST_NUMBER),
    FORMULA("testp.notanumber", "f32 f64", "ds", real_test, .variant = TEST_NAN),
    FORMULA("testp.normal", "f32 f64", "ds", real_test, .variant = TEST_NORMAL),
    FORMULA("testp.subnormal", "f32 f64", "ds", real_test, .variant = TEST_SUBNORMAL),

    /* Comparisons, choices and conversions */
    {"setp", COMPARISONS SCALARS HALVES, "dss?p", .run = run_compare},
    FORMULA("set", COMPARISONS SCALARS HALVES, "dtt?p", set_by_comparison, ),
    MOVES_BITS("selp", SCALARS, "dssp", bits_select, 3, ),
    MOVES_BITS("slct", SCALARS "ftz", "dsst", bits_select_by_sign, 3, ),
    OWN("mov", SCALARS "pred b128", "ds", run_move, .accepts = accepts_move),
    MOVES_BITS("cvt", BYTES INTEGERS, "dt", convert, 1, ),
    FORMULA("cvt", BYTES INTEGERS ROUNDINGS "f16 bf16 tf32 f32 f64 rni rzi rmi rpi rna ftz sat relu satfinite",
            "dt", convert, ),
    FORMULA("cvt", "f16x2 bf16x2 e4m3x2 e5m2x2 rn relu satfinite", "dt", convert, ),
    FORMULA("cvt.f32", "f16x2 bf16x2 e4m3x2 e5m2x2 rn rz relu satfinite", "dtt", convert_pair, ),
    FORMULA("cvt.pack.sat", BYTES "u4 s4 u16 s16 s32 b32", "dtt?u", convert_pack, ),
    FORMULA("cvta", SPACES "to u32 u64", "dq", convert_address, ),
    FORMULA("isspacep", "global local param " SHARED, "dq", is_in_space, ),

    /* Memory */
    OWN("ld", TRANSFERS "acquire", "da?_", run_load, .accepts = accepts_load),
    OWN("ldu", TRANSFERS, "da", run_load, .accepts = accepts_load),
    OWN("st", TRANSFERS "release", "as?_", run_store, .accepts = accepts_store),
    OWN("atom.cas", ATOMICS "b128", "dass?_", run_atomic, .accepts = accepts_atomic),
    OWN("atom.exch", ATOMICS "b128", "das?_", run_atomic, .accepts = accepts_atomic),
    OWN("atom", ATOMICS, "das?_", run_atomic, .accepts = accepts_atomic),
    OWN("red", ATOMICS, "as?_", run_atomic, .accepts = accepts_atomic),
    OWN("membar", "cta gl sys", "", run_fence, ),
    OWN("fence", SCOPES "sc acq_rel acquire release", "", run_fence, ),
    OWN("prefetch", "global local L1 L2 L2::*", "a", run_nothing, ),
    OWN("prefetchu.L1", "", "a", run_nothing, ),
    OWN("applypriority", "global L2::*", "a_", run_nothing, ),
    OWN("discard.L2", "global", "a_", run_nothing, ),
    OWN("createpolicy.fractional", "b64 L2::*", "d?_", run_nothing, ),
    OWN("createpolicy.cvt", "b64 L2", "d_", run_nothing, ),
    OWN("createpolicy.range", "b64 global L2::*", "da__", run_nothing, ),

    /* Asynchronous copies, and barriers in shared memory */
    OWN("cp.async.global", SHARED "ca cg L2::*", "abu?u_", run_async_copy, ),
    OWN("cp.async.bulk.global.mbarrier::complete_tx::bytes", "shared::cluster shared::cta L2::*", "abub?_",
        run_bulk_copy, .accepts = accepts_bulk_copy),
    OWN("fence.proxy.async", SHARED "global", "", run_nothing, ),
    OWN("fence.mbarrier_init.release.cluster", "", "", run_nothing, ),
    OWN("cp.async.commit_group", "", "", run_commit, ),
    OWN("cp.async.wait_group", "", "u", run_copy_wait, ),
    OWN("cp.async.wait_all", "", "", run_copy_wait, ),
    MBARRIER("cp.async.mbarrier.arrive", "noinc", "a", MBARRIER_COPIES),
    MBARRIER("mbarrier.init", "", "au", MBARRIER_INIT),
    MBARRIER("mbarrier.arrive", "noComplete expect_tx release cta", "da?u", MBARRIER_ARRIVE),
    MBARRIER("mbarrier.expect_tx", "relaxed cta", "au", MBARRIER_EXPECT),
    MBARRIER("mbarrier.arrive_drop", "noComplete release cta", "da?u", MBARRIER_DROP),
    MBARRIER("mbarrier.test_wait", "parity acquire cta", "daq", MBARRIER_TEST),
    MBARRIER("mbarrier.try_wait", "parity acquire cta", "daq?_", MBARRIER_TEST),
    OWN("mbarrier.inval", SHARED "b64", "a", run_nothing, ),
    FORMULA("mbarrier.pending_count", "b64", "dq", mbarrier_pending_count, ),

    /* Tensor cores */
    WAITS("mma.sync.aligned.row.col", SHAPES FACTORS SUMS "satfinite xor and popc " ROUNDINGS, "dqqq",
          run_product, .accepts = accepts_product),
    WAITS("wmma.mma.sync", WMMA FACTORS SUMS "satfinite xor and popc " ROUNDINGS, "dqqq",
          run_product, .accepts = accepts_product),
    FRAGMENT("wmma.load.a.sync", FACTORS, "da?u", ROLE_A),
    FRAGMENT("wmma.load.b.sync", FACTORS, "da?u", ROLE_B),
    FRAGMENT("wmma.load.c.sync", SUMS, "da?u", ROLE_SUMS),
    FRAGMENT("wmma.store.d.sync", SUMS, "aq?u", ROLE_SUMS),
    WAITS("ldmatrix.sync.aligned.m8n8.b16", SHARED "x1 x2 x4 trans", "da", run_tiles,
          .accepts = accepts_tiles),
    WAITS("stmatrix.sync.aligned.m8n8.b16", SHARED "x1 x2 x4 trans", "au", run_tiles,
          .accepts = accepts_tiles),
    WAITS("movmatrix.sync.aligned.m8n8.trans.b16", "", "du", run_transpose, ),

    /* Control */
    {"bra", "uni", "l", .flow = FLOW_BRANCH},
    WAITS("brx.idx", "uni", "uj", run_indexed_branch, ),
    WAITS("call", "uni", NULL, run_call, ),
    WAITS("ret", "uni", "", run_return, ),
    WAITS("exit", "", "", run_exit, ),
    WAITS("trap", "", "", run_trap, ),
    WAITS("brkpt", "", "", run_trap, ),
    OWN("alloca", "u64", "ds?_", run_stack, .variant = STACK_ALLOCATE),
    OWN("stacksave", "u64", "d", run_stack, .variant = STACK_SAVE),
    OWN("stackrestore", "u64", "s", run_stack, .variant = STACK_RESTORE),
    OWN("nanosleep", "u32", "u", run_sleep, ),
    OWN("pmevent", "mask", "u", run_nothing, ),
    OWN("griddepcontrol", "launch_dependents wait", "", run_nothing, ), /* launches never overlap here */

    /* Blocks and warps */
    WAITS("bar.warp.sync", "", "u", run_collective, .variant = WARP_SYNC),
    WAITS("bar", "cta sync arrive", "u?u", run_barrier, .variant = BARRIER_ALIGNED),
    WAITS("bar.red", "cta popc and or u32 pred", "duu?p", run_barrier, .variant = BARRIER_ALIGNED),
    WAITS("barrier.aligned", "cta sync arrive", "u?u", run_barrier, .variant = BARRIER_ALIGNED),
    WAITS("barrier", "cta sync arrive", "u?u", run_barrier, ),
    WAITS("barrier.red", "cta popc and or u32 pred aligned", "duu?p", run_barrier, ),
    WAITS("shfl.sync", "up down bfly idx b32", "dsuuu", run_collective, .variant = WARP_SHUFFLE),
    WAITS("vote.sync", "all any uni ballot pred b32", "dpu", run_collective, .variant = WARP_VOTE),
    WAITS("match.sync", "all any b32 b64", "dsu", run_collective, .variant = WARP_MATCH),
    WAITS("redux.sync", "add min max and or xor u32 s32 b32", "dsu", run_collective, .variant = WARP_REDUCE),
    WAITS("elect.sync", "", "du", run_collective, .variant = WARP_ELECT),
    {"activemask", "b32", "d", .run = run_active_mask},
    {.name = NULL},
};
// clang-format on
