/* mma and wmma.mma. A sum of floats is exact enough to count as rounded once: towards zero into f32, as
 * tensor cores do. They also drop low bits on the way, so results match a GPU's only within a bound. */
#include "core/util.h"
#include "emulator/arithmetic/floats.h"
#include "emulator/arithmetic/formulas.h"
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/matrix/fragments.h"

enum { MOST_ELEMENTS = 4096, REPEATED_REGISTERS = 8 };

typedef struct {
    Fragment a, b, c, d;
    int b_first, c_first; /* among the sources */
} Product;

typedef struct {
    double values[MOST_ELEMENTS];
    uint8_t origins[MOST_ELEMENTS]; /* of undefined elements: see checks/undefined.h */
} Matrix;

/* wmma's product of f16 names only the types of its sums. */
static Product product_of(const Instruction *instruction) {
    const uint8_t *types = instruction->types;
    bool repeats = !types[2];
    Product product = {fragment_of(instruction, ROLE_A, repeats ? TYPE_F16 : types[1]),
                       fragment_of(instruction, ROLE_B, repeats ? TYPE_F16 : types[2]),
                       fragment_of(instruction, ROLE_SUMS, types[repeats ? 1 : 3]),
                       fragment_of(instruction, ROLE_SUMS, types[0]),
                       0,
                       0};
    product.b_first = repeats ? REPEATED_REGISTERS : product.a.registers;
    product.c_first = product.b_first + (repeats ? REPEATED_REGISTERS : product.b.registers);
    return product;
}

bool accepts_product(const Instruction *instruction) {
    Product p = product_of(instruction);
    bool fits =
        instruction->m * instruction->k <= MOST_ELEMENTS && instruction->n * instruction->k <= MOST_ELEMENTS;
    return fits && p.a.registers > 0 && p.b.registers > 0 && p.c.registers > 0 &&
           p.a.registers <= p.b_first && p.b.registers <= p.c_first - p.b_first &&
           instruction->in_count == p.c_first + p.c.registers && p.d.registers > 0 &&
           instruction->out_count == p.d.registers;
}

static double value_of(uint64_t bits, Type type) {
    return type_infos[type].class == CLASS_FLOAT ? float_value(bits, type)
                                                 : (double)(int64_t)extend(bits, type);
}

/* Returns whether any element is undefined. */
static bool read_matrix(const Warp *warp, const Fragment *fragment, const Operand *registers,
                        Matrix *matrix) {
    int bits = bits_of(fragment->type), any = 0;
    for (int element = 0; element < fragment->registers * fragment->packed; element++) {
        Operand operand = untyped(registers[element / fragment->packed]);
        int shift = element % fragment->packed * bits;
        Position first = position_of(fragment, 0, element);
        int step = position_of(fragment, 1, element).column - first.column;
        Lanes undefined = undefined_lanes(warp, operand);
        for (int lane = 0; lane < LANES; lane++) {
            int at = (first.row + lane / 4) * fragment->columns + first.column + lane % 4 * step;
            bool marked =
                undefined >> lane & 1 && low_bits(undefined_bits(warp, operand, lane) >> shift, bits);
            matrix->values[at] =
                value_of(low_bits(source(warp, operand, lane) >> shift, bits), fragment->type);
            any |= matrix->origins[at] = marked ? undefined_origin(warp, operand, lane) : 0;
        }
    }
    return any;
}

/* f64 rounds as a chain of FMAs does. */
static uint64_t chain(const Instruction *instruction, const double *a, const double *b, double c) {
    Instruction step = {
        .type = TYPE_F64, .in_count = 3, .variant = DO_FMA, .rounding = instruction->rounding};
    uint64_t sum = bits_of_double(c);
    for (int k = 0; k < instruction->k; k++)
        sum = real_arithmetic(&step, (uint64_t[]){bits_of_double(a[k]), bits_of_double(b[k]), sum});
    return sum;
}

static uint64_t element_of(const Instruction *instruction, const double *a, const double *b, double sum) {
    Type type = instruction->types[0];
    if (type == TYPE_F64) return chain(instruction, a, b, sum);
    if (has(instruction, FLAG_XOR))
        for (int k = 0; k < instruction->k; k++)
            sum += a[k] != b[k];
    else
        for (int k = 0; k < instruction->k; k++)
            sum += a[k] * b[k];
    if (type != TYPE_S32)
        return float_bits(sum, type,
                          type == TYPE_F32 && sum > -0x1p128 && sum < 0x1p128 ? ROUND_ZERO : ROUND_NEAREST);
    int64_t whole = sum > -0x1p62 && sum < 0x1p62 ? (int64_t)sum : 0;
    return has(instruction, FLAG_SATFINITE) ? clamp_i64(whole, INT32_MIN, INT32_MAX) : whole;
}

static int first_origin(const uint8_t *a, const uint8_t *b, int count) {
    for (int k = 0; k < count; k++)
        if (a[k] || b[k]) return a[k] ? a[k] : b[k];
    return 0;
}

void run_product(Warp *warp, const Instruction *instruction, Lanes lanes) {
    static _Thread_local Matrix a, b, c;
    if (!warp_gather(warp, instruction, lanes)) return;
    Product p = product_of(instruction);
    bool undefined = read_matrix(warp, &p.a, instruction->in, &a);
    undefined |= read_matrix(warp, &p.b, instruction->in + p.b_first, &b);
    undefined |= read_matrix(warp, &p.c, instruction->in + p.c_first, &c);
    int bits = bits_of(p.d.type), depth = instruction->k;
    for (int i = 0; i < p.d.registers; i++) {
        for (int lane = 0; lane < LANES; lane++) {
            uint64_t word = 0, marks = 0;
            int origin = 0;
            for (int part = 0; part < p.d.packed; part++) {
                Position at = position_of(&p.d, lane, i * p.d.packed + part);
                int row = at.row * depth, column = at.column * depth, own = at.row * p.d.columns + at.column;
                word |=
                    low_bits(element_of(instruction, a.values + row, b.values + column, c.values[own]), bits)
                    << part * bits;
                int found = !undefined       ? 0
                            : c.origins[own] ? c.origins[own]
                                             : first_origin(a.origins + row, b.origins + column, depth);
                if (found) marks |= low_bits(UINT64_MAX, bits) << part * bits, origin = found;
            }
            set_result(warp, instruction->out[i], lane, word);
            if (warp->has_undefined) undefined_set(warp, instruction->out[i], lane, marks, origin);
        }
    }
}
