/* Instructions that move a matrix between memory and a warp's registers. The lanes meet before and after, so
 * to the checker of races the warp acts as one. */
#include "emulator/checks/undefined.h"
#include "emulator/machine/handlers.h"
#include "emulator/machine/report.h"
#include "emulator/machine/transfers.h"
#include "emulator/matrix/fragments.h"

#include <string.h>

enum { ROW_BYTES = 16, SIDE = 8 };

static bool is_count_of_tiles(int count) {
    return count == 1 || count == 2 || count == 4;
}

bool accepts_tiles(const Instruction *instruction) {
    return is_count_of_tiles(instruction->out_count)
               ? instruction->in_count == 1
               : instruction->out_count == 0 && is_count_of_tiles(instruction->in_count - 1);
}

static void copy_cargo(Cargo *to, int to_lane, int to_byte, const Cargo *from, int from_lane, int from_byte,
                       int bytes) {
    memcpy(to->bytes[to_lane] + to_byte, from->bytes[from_lane] + from_byte, bytes);
    if (from->marked)
        memcpy(cargo_marks(to, to_lane) + to_byte, from->marks[from_lane] + from_byte, bytes * sizeof(Mark));
}

/* Lane 8i + r has row r of tile i in `rows`. Each lane has two elements of each tile in `words`. */
static void exchange(Cargo *rows, Cargo *words, int tiles, bool transposed, bool to_words) {
    (to_words ? words : rows)->marked = false;
    for (int lane = 0; lane < LANES; lane++) {
        for (int i = 0; i < 2 * tiles; i++) {
            int across = 2 * (lane % 4) + i % 2, down = lane / 4;
            int holder = SIDE * (i / 2) + (transposed ? across : down),
                byte = 2 * (transposed ? down : across);
            if (to_words)
                copy_cargo(words, lane, 2 * i, rows, holder, byte, 2);
            else
                copy_cargo(rows, holder, byte, words, lane, 2 * i, 2);
        }
    }
}

/* ldmatrix and stmatrix */
void run_tiles(Warp *warp, const Instruction *instruction, Lanes lanes) {
    if (!warp_gather(warp, instruction, lanes)) return;
    bool stores = instruction->out_count == 0, transposed = has(instruction, FLAG_TRANS);
    int tiles = stores ? instruction->in_count - 1 : instruction->out_count;
    Cargo rows, words;
    Access access;
    races_meet(warp, ALL_LANES, true);
    access_start(&access, warp, instruction, low_bits(ALL_LANES, SIDE * tiles), instruction->in[0],
                 instruction->offset, instruction->space, ROW_BYTES, stores);
    if (stores) {
        cargo_pack(warp, &words, instruction->in + 1, tiles, 4, ALL_LANES);
        exchange(&rows, &words, tiles, transposed, false);
        transfer_out(warp, &access, MANNER_PLAIN, &rows);
    } else {
        transfer_in(warp, &access, MANNER_PLAIN, &rows);
        exchange(&rows, &words, tiles, transposed, true);
        cargo_unpack(warp, &words, instruction->out, tiles, TYPE_B32, ALL_LANES);
    }
    races_meet(warp, ALL_LANES, true);
}

/* movmatrix */
void run_transpose(Warp *warp, const Instruction *instruction, Lanes lanes) {
    if (!warp_gather(warp, instruction, lanes)) return;
    Cargo rows, words;
    Operand from = untyped(instruction->in[0]);
    cargo_pack(warp, &words, &from, 1, 4, ALL_LANES);
    exchange(&rows, &words, 1, false, false);
    exchange(&rows, &words, 1, true, true);
    cargo_unpack(warp, &words, instruction->out, 1, TYPE_B32, ALL_LANES);
}

static Fragment own_fragment(const Instruction *instruction) {
    return fragment_of(instruction, instruction->variant, instruction->type);
}

/* With k along its rows. */
static bool is_row_major(const Instruction *instruction) {
    return has(instruction, FLAG_COL) == (instruction->variant == ROLE_B);
}

bool accepts_fragment(const Instruction *instruction) {
    int needed = own_fragment(instruction).registers, spare = instruction->in_count - 1 - needed;
    if (needed == 0 || (bits_of(instruction->type) < 8 && !is_row_major(instruction))) return false;
    return instruction->out_count ? instruction->out_count % needed == 0 && instruction->in_count <= 2
                                  : spare == 0 || spare == 1;
}

/* A matrix in memory, as a lane has been told of it. */
typedef struct {
    Fragment fragment;
    Access whole; /* with the address of its start */
    uint64_t strides[LANES];
} Layout;

static void read_layout(Warp *warp, const Instruction *instruction, Layout *layout) {
    bool stores = instruction->out_count == 0;
    const Fragment *fragment = &layout->fragment;
    layout->fragment = own_fragment(instruction);
    bool strided = instruction->in_count > 1 + (stores ? fragment->registers : 0);
    Operand stride = instruction->in[instruction->in_count - 1];
    access_start(&layout->whole, warp, instruction, ALL_LANES, instruction->in[0], instruction->offset,
                 instruction->space, 1, stores);
    if (strided) undefined_refuse(warp, instruction, stride, ALL_LANES, "an address");
    for (int lane = 0; lane < LANES; lane++) {
        layout->strides[lane] =
            strided ? source(warp, stride, lane)
                    : (uint64_t)(is_row_major(instruction) ? fragment->columns : fragment->rows);
        bool odd_stride = strided && layout->strides[lane] * bits_of(fragment->type) / 8 % ROW_BYTES != 0;
        if (odd_stride || layout->whole.addresses[lane] % ROW_BYTES != 0)
            report_lane(warp, lane, &instruction->place, STATUS_MISALIGNED,
                        "gives wmma a matrix whose %s is no multiple of %d bytes",
                        odd_stride ? "stride" : "address", ROW_BYTES);
    }
}

static void start_element(const Layout *layout, int element, int bytes, Access *access) {
    bool row_major = is_row_major(layout->whole.instruction);
    *access = layout->whole;
    access->bytes = access->alignment = bytes;
    for (int lane = 0; lane < LANES; lane++) {
        Position at = position_of(&layout->fragment, lane, element);
        uint64_t index = row_major ? at.row * layout->strides[lane] + at.column
                                   : at.column * layout->strides[lane] + at.row;
        access->addresses[lane] += index * bits_of(layout->fragment.type) / 8;
    }
}

/* wmma.load and wmma.store. A register's elements move together if they are neighbours in memory. */
void run_fragment(Warp *warp, const Instruction *instruction, Lanes lanes) {
    if (!warp_gather(warp, instruction, lanes)) return;
    Layout layout;
    read_layout(warp, instruction, &layout);
    const Fragment *fragment = &layout.fragment;
    int size = fragment->type == TYPE_F64 ? 8 : 4, pieces = is_row_major(instruction) ? 1 : fragment->packed;
    bool stores = instruction->out_count == 0;
    races_meet(warp, ALL_LANES, true);
    for (int i = 0; i < fragment->registers; i++) {
        Cargo words, piece;
        Access access;
        Operand from = untyped(instruction->in[stores ? 1 + i : 0]);
        words.marked = piece.marked = false;
        if (stores) cargo_pack(warp, &words, &from, 1, size, ALL_LANES);
        for (int p = 0, bytes = size / pieces; p < pieces; p++) {
            start_element(&layout, i * fragment->packed + p, bytes, &access);
            for (int lane = 0; stores && lane < LANES; lane++)
                copy_cargo(&piece, lane, 0, &words, lane, p * bytes, bytes);
            if (stores)
                transfer_out(warp, &access, MANNER_PLAIN, &piece);
            else
                transfer_in(warp, &access, MANNER_PLAIN, &piece);
            for (int lane = 0; !stores && lane < LANES; lane++)
                copy_cargo(&words, lane, p * bytes, &piece, lane, 0, bytes);
        }
        for (int copy = i; copy < instruction->out_count; copy += fragment->registers)
            cargo_unpack(warp, &words, &instruction->out[copy], 1, size == 8 ? TYPE_B64 : TYPE_B32,
                         ALL_LANES);
    }
    races_meet(warp, ALL_LANES, true);
}
