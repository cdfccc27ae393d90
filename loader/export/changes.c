#include "loader/export/changes.h"

#include "base/compare.h"
#include "loader/deletion.h"

static bool overlap(const Part *a, const Part *b) {
    return a->stored->last_place >= b->stored->first_place &&
           a->stored->first_place <= b->stored->last_place;
}

static bool have_same_keys(const Label *a, const Label *b) {
    TRY(a->n_keys == b->n_keys);
    for (size_t i = 0; i < a->n_keys; i++) {
        TRY(a->keys[i]->since == b->keys[i]->since &&
            strcmp(a->keys[i]->name, b->keys[i]->name) == 0);
    }
    return true;
}

/* The next of the changes that may concern the part, or NULL. */
static const Disk__Part *take_change(Parts *changes, const Part *part) {
    while (changes->count) {
        const Part *change = changes->items++;
        changes->count--;
        if (overlap(change, part)) {
            return change->stored;
        }
    }
    return NULL;
}

/* Versions that are open together share the footers of their segments, so the same part has the
 * same pointer in both. */
bool changes_part_is_same(const Snapshot *own, const Snapshot *other, const Part *part) {
    const Part *counterpart = NULL;
    VECTOR_EACH(each, &other->shards[part->stored->kind][part->stored->shard].added) {
        counterpart = each->stored == part->stored ? each : counterpart;
    }
    TRY(counterpart && have_same_keys(part->label, counterpart->label));
    Parts ours = snapshot_changes(own, part);
    Parts theirs = snapshot_changes(other, counterpart);
    for (const Disk__Part *change = part->stored; change;) {
        change = take_change(&ours, part);
        TRY(change == take_change(&theirs, part));
    }
    return true;
}

/* The rows of a part, and the same elements in the other version. */
typedef struct Pairing {
    const Rows *own;
    Rows other;
    uint32_t *counterparts; /* For each row of `own`, its row in `other` or NOT_FOUND. */
} Pairing;

static bool pair_rows(const Snapshot *other, const Part *part, const Rows *rows, Pairing *pairing) {
    *pairing = (Pairing){rows, rows_empty(rows->arena)};
    const ShardParts *parts = &other->shards[part->stored->kind][part->stored->shard];
    VECTOR_EACH(each, &parts->added) {
        TRY(!overlap(each, part) || strcmp(each->label->name, part->label->name) != 0 ||
            snapshot_append(other, each,
                            &(Wanted){.places = true, .all_keys = true, .details = true},
                            &pairing->other));
    }

    const uint64_t *places = rows_words(rows, FACET_PLACE);
    const uint64_t *theirs = rows_words(&pairing->other, FACET_PLACE);
    TRY(ALLOCATE(rows->arena, pairing->counterparts, rows->count));
    for (uint32_t row = 0, counterpart = 0; row < rows->count; row++) {
        while (counterpart < pairing->other.count && theirs[counterpart] < places[row]) {
            counterpart++;
        }
        pairing->counterparts[row] =
            counterpart < pairing->other.count && theirs[counterpart] == places[row] ? counterpart
                                                                                     : NOT_FOUND;
    }
    return true;
}

/* The columns of one key in both versions, by facet; any may be NULL. */
typedef struct KeyPair {
    const Column *own[FACET_METAS + 1];
    const Column *other[FACET_METAS + 1];
} KeyPair;

static KeyPair pair_key(const Pairing *pairing, const char *key) {
    KeyPair pair;
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        pair.own[facet] = rows_find(pairing->own, facet, key);
        pair.other[facet] = rows_find(&pairing->other, facet, key);
    }
    return pair;
}

static bool differs(const Pairing *pairing, const KeyPair *pair, uint64_t row, bool *different) {
    *different = false;
    for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
        Value own = ABSENT_VALUE;
        Value other = ABSENT_VALUE;
        TRY(!pair->own[facet] || column_get(pair->own[facet], row, pairing->own->arena, &own));
        TRY(!pair->other[facet] || column_get(pair->other[facet], pairing->counterparts[row],
                                              pairing->own->arena, &other));
        *different |= own.type != other.type ||
                      (own.type && (!value_same(own, other) || own.offset != other.offset));
    }
    return true;
}

bool changes_keep_written(const Snapshot *earlier, const Part *part, Rows *rows, Indexes *written) {
    Pairing pairing;
    uint32_t *kept;
    uint64_t *changed;
    TRY(pair_rows(earlier, part, rows, &pairing) && ALLOCATE(rows->arena, kept, rows->count) &&
        ALLOCATE_ZEROED(rows->arena, changed, bitmap_words(rows->count)));
    VECTOR_EACH(field, &rows->fields) {
        if ((*field)->facet != FACET_VALUES) {
            continue;
        }
        KeyPair pair = pair_key(&pairing, (*field)->key);
        memset(kept, 0xFF, rows->count * sizeof *kept);
        COLUMN_EACH(row, &(*field)->column) {
            bool different;
            TRY(differs(&pairing, &pair, row, &different));
            if (different) {
                kept[row] = (uint32_t)row;
                bitmap_set(changed, row);
            }
        }
        for (Facet facet = FACET_VALUES; facet_is_property(facet); facet++) {
            Column *column = rows_find(rows, facet, (*field)->key);
            Column left = column_empty(rows->arena);
            if (column) {
                TRY(column_gather(&left, column, kept, rows->count));
                *column = left;
            }
        }
    }
    for (uint32_t row = 0; row < rows->count; row++) {
        TRY((pairing.counterparts[row] != NOT_FOUND && !bitmap_has(changed, row)) ||
            VECTOR_PUSH(rows->arena, written, row));
    }
    return true;
}

static bool has_value(const Column *column, uint64_t row) {
    return column && column_has(column, row);
}

/* Lists the changed properties that an import must remove first. Loading a new value would keep the
 * old one if the key appends, and would keep its id and meta-properties. */
static bool list_removed(const Pairing *pairing, const Field *field, bool appends, Indexes *chosen,
                         Column *keys) {
    KeyPair pair = pair_key(pairing, field->key);
    COLUMN_EACH(row, &field->column) {
        bool different = false;
        TRY(pairing->counterparts[row] == NOT_FOUND || differs(pairing, &pair, row, &different));
        bool stays = appends || !has_value(pair.other[FACET_VALUES], pairing->counterparts[row]) ||
                     has_value(pair.own[FACET_PROPERTY_IDS], row) ||
                     has_value(pair.own[FACET_METAS], row);
        TRY(!different || !stays ||
            (column_put(keys, chosen->count, value_of_string(field->key)) &&
             VECTOR_PUSH(pairing->own->arena, chosen, (uint32_t)row)));
    }
    return true;
}

bool changes_keep_removed(const Snapshot *later, const Part *part, Rows *rows) {
    Pairing pairing;
    Indexes chosen = {0};
    Column keys = column_empty(rows->arena);
    TRY(pair_rows(later, part, rows, &pairing));
    for (uint32_t row = 0; row < rows->count; row++) {
        TRY(pairing.counterparts[row] != NOT_FOUND || VECTOR_PUSH(rows->arena, &chosen, row));
    }
    VECTOR_EACH(field, &rows->fields) {
        Cardinality cardinality = constraints_of_key(later->manifest, part->stored->kind,
                                                     part->label->name, (*field)->key)
                                      .cardinality;
        TRY((*field)->facet != FACET_VALUES ||
            list_removed(&pairing, *field, cardinality_appends(cardinality), &chosen, &keys));
    }

    VECTOR_EACH(field, &rows->fields) {
        if (facet_is_property((*field)->facet)) {
            column_clear(&(*field)->column);
        }
    }
    Column *column;
    TRY(rows_select(rows, chosen.items, chosen.count) &&
        (column = rows_column(rows, FACET_VALUES, PROPERTY_COLUMN)));
    *column = keys;
    return true;
}
