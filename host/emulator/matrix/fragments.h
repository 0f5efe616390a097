/* Where a warp keeps the elements of a matrix. PTX fixes this for mma. For wmma it does not, and the emulator
 * uses the same rule, as GPUs from sm_75 on do for square tiles. */
#pragma once

#include "emulator/machine/machine.h"

enum { MOST_ROWS = 32, MOST_DEPTH = 256 };

/* B is taken transposed, so that both factors have k along their rows. */
typedef enum { ROLE_A, ROLE_B, ROLE_SUMS } Role;

typedef struct {
    Role role;
    Type type;
    int rows, columns;
    int packed;    /* elements in a register */
    int registers; /* of each lane; wmma repeats those of an f16 factor until it has 8 */
} Fragment;

typedef struct {
    int row, column;
} Position;

/* Has no registers if the instruction's shape cannot be one of this type. */
static inline Fragment fragment_of(const Instruction *instruction, Role role, Type type) {
    int bits = bits_of(type), rows = role == ROLE_B ? instruction->n : instruction->m;
    int columns = role == ROLE_SUMS ? instruction->n : instruction->k, packed = bits < 32 ? 32 / bits : 1;
    bool whole = role == ROLE_SUMS ? columns % 8 == 0 && columns <= MOST_ROWS && packed <= 2
                                   : columns % (4 * packed) == 0 && columns <= MOST_DEPTH;
    bool valid = whole && type != TYPE_NO_TYPE && rows % 8 == 0 && rows <= MOST_ROWS;
    return (Fragment){role, type, rows, columns, packed, valid ? rows * columns / (LANES * packed) : 0};
}

/* A matrix is cut into tiles of 8 rows. Four lanes share each row, with a run of elements each. */
static inline Position position_of(const Fragment *fragment, int lane, int element) {
    int run = fragment->role == ROLE_SUMS ? 2 : fragment->packed, tile = element / run;
    int down = fragment->rows / 8, across = fragment->columns / (4 * run);
    int tile_row = fragment->role == ROLE_B ? tile / across : tile % down;
    int tile_column = fragment->role == ROLE_B ? tile % across : tile / down;
    return (Position){8 * tile_row + lane / 4, (4 * tile_column + lane % 4) * run + element % run};
}

/* As raw bits, whatever type the opcode names first. */
static inline Operand untyped(Operand operand) {
    operand.type = TYPE_NO_TYPE;
    return operand;
}
