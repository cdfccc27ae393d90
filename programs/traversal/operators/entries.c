#include "programs/traversal/operators/entries.h"

#include "programs/traversal/operators/rowwise.h"

/* Lanes are few, so a wide map is put together in stretches of so many keys. */
enum {
    STRETCH = 8
};

typedef struct Stretch {
    const Value *keys;
    size_t count;
    Lane values[STRETCH];
    Lane begun; /* With the map of the stretches before; -1 for the first. */
} Stretch;

static bool extend_map(const Row *row, Value *map) {
    const Stretch *stretch = row->settings;
    Value begun = stretch->begun < 0 ? ABSENT_VALUE : row_lane(row, stretch->begun);
    Value *items;
    size_t length = 0;
    TRY(ALLOCATE(row->arena, items, begun.length + 2 * stretch->count));
    for (; length < begun.length; length++) {
        items[length] = begun.items[length];
    }
    for (size_t i = 0; i < stretch->count; i++) {
        items[length] = stretch->keys[i];
        items[length + 1] = row_lane(row, stretch->values[i]);
        length += items[length + 1].type == VALUE_ABSENT ? 0 : 2;
    }
    *map = value_of_items(VALUE_MAP, items, length);
    return true;
}

/* Any lane without gaps can stand for the row, and then the object need not be made. */
static bool lower_stretch(Lowering *lowering, const Stretch *stretch, Lane to) {
    LaneSet values = 0;
    for (size_t i = 0; i < stretch->count; i++) {
        values |= LANE(stretch->values[i]);
    }
    LaneSet full = lowering->inlined ? 0 : values & ~lowering->stream.gaps;
    return lower_compute(lowering, extend_map, stretch,
                         values | (stretch->begun < 0 ? 0 : LANE(stretch->begun)),
                         full ? __builtin_ctzll(full) : lowering->object, to, TYPE_BIT(MAP));
}

bool lower_entries(Lowering *lowering, const Value *keys, size_t count, EntryLowering *lower,
                   const void *closure) {
    Lane begun = -1;
    TRY(count <= STRETCH || lowering_temporary(lowering, &begun));
    LaneSet temporaries = lowering->temporaries;
    for (size_t first = 0; first == 0 || first < count; first += STRETCH) {
        Stretch *stretch;
        TRY(ALLOCATE(lowering->arena, stretch, 1));
        *stretch = (Stretch){keys + first, SMALLER(count - first, (size_t)STRETCH),
                             .begun = first ? begun : -1};
        for (size_t i = 0; i < stretch->count; i++) {
            LaneSet before = lowering->temporaries;
            TRY(lower(lowering, first + i, closure, &stretch->values[i]));
            lowering->temporaries = before | (lowering->temporaries & LANE(stretch->values[i]));
        }
        TRY(lower_stretch(lowering, stretch, first + STRETCH < count ? begun : lowering->object));
        lowering->temporaries = temporaries;
    }
    return true;
}
