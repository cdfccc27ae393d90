/* Which stored edge a record updates. Among the edges between the same ends, records match by id,
 * and those without one by LoadOptions.edge_match. Candidates meet by hashes of their values, so a
 * million payments between two accounts cost no more than sorting them. */
#include "loader/load/shard.h"

#include "base/compare.h"
#include "base/sort.h"

/* One side of the matching: the records, or the stored edges. An edge is named by its position in
 * the sorted order. */
typedef struct Candidates {
    const SortedEdges *sorted;
    const Uuid *sources;    /* By row, as given, even where the order ignores direction. */
    const Column **columns; /* By key; any may be NULL. */
    uint64_t *hashes;       /* By position. */
    Indexes unmatched;      /* The positions, between the ends in hand, that have no match yet. */
} Candidates;

typedef struct EdgeMatching {
    const LoadShard *shard;
    Arena *scratch;
    const char *label;
    Candidates given;
    Candidates stored;
    uint32_t *record_order; /* The sorted records, with NOT_FOUND for each that has matched. */
    uint32_t *matches;      /* By stored row. */
    bool ignores_direction;

    Names keys; /* Those that the rule matches by, and then those of the records. */
    uint32_t rule_keys;
    Indexes compared; /* The keys in which two edges must agree to match... */
    bool oriented;    /* ...and whether they must also be the same way round. */
} EdgeMatching;

static uint32_t row_at(const Candidates *side, uint32_t position) {
    return side->sorted->order[position];
}

static bool has_key(const Candidates *side, uint32_t key, uint32_t position) {
    return side->columns[key] && column_has(side->columns[key], row_at(side, position));
}

/* A null, which removes a key, agrees with an edge that lacks it. "7" agrees with 7, since one cell
 * of text makes the whole column of that day's file text. */
static bool read_value(const EdgeMatching *matching, const Candidates *side, uint32_t key,
                       uint32_t position, Value *value) {
    *value = NULL_VALUE;
    TRY(!has_key(side, key, position) ||
        column_get(side->columns[key], row_at(side, position), matching->scratch, value));
    *value = value->type == VALUE_STRING ? id_normal(*value) : *value;
    return true;
}

static int order_by_hash(const void *hashes, uint32_t a, uint32_t b) {
    int order = COMPARE(((const uint64_t *)hashes)[a], ((const uint64_t *)hashes)[b]);
    return order ? order : COMPARE(a, b);
}

static bool sort_by_values(const EdgeMatching *matching, const Candidates *side,
                           Indexes positions) {
    VECTOR_EACH(position, &positions) {
        uint64_t hash = matching->oriented ? side->sources[row_at(side, *position)] : 0;
        VECTOR_EACH(key, &matching->compared) {
            Value value;
            TRY(read_value(matching, side, *key, *position, &value));
            hash = hash_combine(hash, value_equality_hash(value));
        }
        side->hashes[*position] = hash;
    }
    sort_indexes(positions.items, positions.count, order_by_hash, side->hashes);
    return true;
}

/* Compares the values themselves, since longs that round to one double have the same hash. */
static bool agree(const EdgeMatching *matching, uint32_t given, uint32_t stored, bool *agreed) {
    *agreed = true;
    VECTOR_EACH(key, &matching->compared) {
        Value a;
        Value b;
        TRY(read_value(matching, &matching->given, *key, given, &a) &&
            read_value(matching, &matching->stored, *key, stored, &b));
        *agreed &= value_same(a, b) || value_equal(a, b);
    }
    return true;
}

static bool is_taken(const EdgeMatching *matching, uint32_t stored) {
    return matching->matches[row_at(&matching->stored, stored)] != NOT_FOUND;
}

static void match(EdgeMatching *matching, uint32_t given, uint32_t stored) {
    matching->matches[row_at(&matching->stored, stored)] = matching->record_order[given];
    matching->record_order[given] = NOT_FOUND;
}

static void forget_matched(const EdgeMatching *matching, Indexes *positions, bool are_records) {
    size_t kept = 0;
    VECTOR_EACH(position, positions) {
        if (are_records ? matching->record_order[*position] != NOT_FOUND
                        : !is_taken(matching, *position)) {
            positions->items[kept++] = *position;
        }
    }
    positions->count = kept;
}

/* Matches some of the unmatched records with the unmatched stored edges that agree with them, both
 * in their original order. */
static bool match_agreeing(EdgeMatching *matching, Indexes records) {
    Indexes *unmatched = &matching->stored.unmatched;
    const uint64_t *hashes = matching->stored.hashes;
    TRY(sort_by_values(matching, &matching->given, records) &&
        sort_by_values(matching, &matching->stored, *unmatched));
    size_t first = 0;
    VECTOR_EACH(given, &records) {
        uint64_t hash = matching->given.hashes[*given];
        while (first < unmatched->count && (hashes[unmatched->items[first]] < hash ||
                                            is_taken(matching, unmatched->items[first]))) {
            first++;
        }
        bool agreed = false;
        for (size_t at = first;
             !agreed && at < unmatched->count && hashes[unmatched->items[at]] == hash; at++) {
            TRY(is_taken(matching, unmatched->items[at]) ||
                agree(matching, *given, unmatched->items[at], &agreed));
            if (agreed) {
                match(matching, *given, unmatched->items[at]);
            }
        }
    }
    forget_matched(matching, unmatched, false);
    return true;
}

static bool has_match_key(const EdgeMatching *matching, uint32_t position) {
    for (uint32_t key = 0; key < matching->rule_keys; key++) {
        if (has_key(&matching->given, key, position)) {
            return true;
        }
    }
    return false;
}

/* Under MATCH_KEYS a record with none of the keys stays unmatched, since they say nothing about
 * it. */
static bool match_by_keys(EdgeMatching *matching) {
    bool needs_key = matching->shard->options->edge_match == MATCH_KEYS;
    Indexes *unmatched = &matching->given.unmatched;
    size_t keyless = 0;
    for (size_t i = 0; needs_key && i < unmatched->count; i++) {
        uint32_t position = unmatched->items[i];
        if (!has_match_key(matching, position)) {
            unmatched->items[i] = unmatched->items[keyless];
            unmatched->items[keyless++] = position;
        }
    }
    Indexes keyed = {unmatched->items + keyless, unmatched->count - keyless};
    unmatched->count = keyless;

    matching->compared.count = matching->rule_keys;
    for (uint32_t key = 0; key < matching->rule_keys; key++) {
        matching->compared.items[key] = key;
    }
    if (matching->ignores_direction) {
        matching->oriented = true;
        TRY(match_agreeing(matching, keyed));
        matching->oriented = false;
        forget_matched(matching, &keyed, true);
    }
    return match_agreeing(matching, keyed);
}

/* Sets `compared` to the keys that a record has. Returns a sort key for that set, which is smaller
 * for more keys. */
static uint64_t compare_keys_of(EdgeMatching *matching, uint32_t position) {
    uint64_t hash = 0;
    matching->compared.count = 0;
    for (uint32_t key = 0; key < matching->keys.count; key++) {
        if (has_key(&matching->given, key, position)) {
            matching->compared.items[matching->compared.count++] = key;
            hash = hash_combine(hash, key);
        }
    }
    return ~(uint64_t)matching->compared.count << 46 | hash >> 18;
}

/* Matches records with edges that they would not change. Those with most keys choose first, since
 * an edge that suits them also suits a record with fewer. */
static bool match_unchanged(EdgeMatching *matching) {
    Indexes *unmatched = &matching->given.unmatched;
    uint64_t *key_sets = matching->given.hashes;
    VECTOR_EACH(position, unmatched) {
        key_sets[*position] = compare_keys_of(matching, *position);
    }
    sort_indexes(unmatched->items, unmatched->count, order_by_hash, key_sets);
    for (size_t begin = 0, end = 0; begin < unmatched->count; begin = end) {
        uint64_t key_set = compare_keys_of(matching, unmatched->items[begin]);
        while (end < unmatched->count && key_sets[unmatched->items[end]] == key_set) {
            end++;
        }
        TRY(match_agreeing(matching, (Indexes){unmatched->items + begin, end - begin}));
    }
    forget_matched(matching, unmatched, true);
    return true;
}

/* Fails because the unmatched records could be meant to change the unmatched stored edges, or to be
 * added beside them. */
static bool refuse_ambiguous(const EdgeMatching *matching) {
    LoadReport *report = matching->shard->report;
    Origin first = UINT64_MAX;
    VECTOR_EACH(position, &matching->given.unmatched) {
        first = SMALLER(
            first, sorted_edges_tie(matching->given.sorted, row_at(&matching->given, *position)));
    }
    if (report->earliest && first > report->earliest) {
        return true;
    }
    const char *reason = arena_format(
        matching->scratch,
        "this edge has no id%s, and differs from a stored \"%s\" edge between the same vertices; "
        "pass --match-edges ends to update that one, --match-edges all to add this one beside it, "
        "or --match-edges KEY,… with the properties that tell such edges apart",
        matching->shard->options->match_keys.count ? " and none of the keys to match by" : "",
        matching->label);
    return reason && load_report_stop(report, (Reject){first, reason});
}

/* Matches parallel records and stored edges by id, by which both are sorted. Lists as unmatched the
 * records without an id, and the stored edges that remain. */
static void match_by_id(EdgeMatching *matching, uint32_t begin, uint32_t end, uint32_t stored_begin,
                        uint32_t stored_end) {
    Candidates *given = &matching->given;
    Candidates *stored = &matching->stored;
    given->unmatched.count = stored->unmatched.count = 0;
    for (uint32_t position = begin, at = stored_begin; position < end; position++) {
        Value id = sorted_edges_id(given->sorted, row_at(given, position));
        if (id.type == VALUE_ABSENT) {
            given->unmatched.items[given->unmatched.count++] = position;
            continue;
        }
        int order = -1;
        while (at < stored_end &&
               (order = sorted_edges_compare_ids(
                    sorted_edges_id(stored->sorted, row_at(stored, at)), id)) < 0) {
            at++;
        }
        if (order == 0) {
            match(matching, position, at++);
        }
    }
    for (uint32_t at = stored_begin; at < stored_end; at++) {
        if (!is_taken(matching, at)) {
            stored->unmatched.items[stored->unmatched.count++] = at;
        }
    }
}

static bool match_without_id(EdgeMatching *matching) {
    TRY(matching->shard->options->edge_match == MATCH_UNAMBIGUOUS || match_by_keys(matching));
    TRY(match_unchanged(matching));
    return !matching->given.unmatched.count || !matching->stored.unmatched.count ||
           refuse_ambiguous(matching);
}

static bool list_keys(EdgeMatching *matching, const Rows *records) {
    const LoadOptions *options = matching->shard->options;
    const Label *all = options->edge_match == MATCH_ALL
                           ? schema_label(options->record_keys, matching->label)
                           : NULL;
    for (size_t i = 0; all && i < all->n_keys; i++) {
        TRY(VECTOR_PUSH(matching->scratch, &matching->keys, all->keys[i]->name));
    }
    VECTOR_EACH(key, &options->match_keys) {
        TRY(VECTOR_PUSH(matching->scratch, &matching->keys, *key));
    }
    matching->rule_keys = (uint32_t)matching->keys.count;
    VECTOR_EACH(field, &records->fields) {
        TRY((*field)->facet != FACET_VALUES ||
            VECTOR_PUSH(matching->scratch, &matching->keys, (*field)->key));
    }
    return VECTOR_RESERVE(matching->scratch, &matching->compared, matching->keys.count);
}

static bool open_candidates(const EdgeMatching *matching, const Rows *rows,
                            const SortedEdges *sorted, Candidates *side) {
    Arena *scratch = matching->scratch;
    *side = (Candidates){sorted, rows_words(rows, FACET_SOURCE)};
    TRY(ALLOCATE(scratch, side->columns, matching->keys.count) &&
        ALLOCATE(scratch, side->hashes, sorted->count) &&
        ALLOCATE(scratch, side->unmatched.items, sorted->count));
    for (size_t key = 0; key < matching->keys.count; key++) {
        side->columns[key] = rows_find(rows, FACET_VALUES, matching->keys.items[key]);
    }
    return true;
}

bool load_match_edges(const LoadShard *shard, Arena *scratch, const LabelledRows *records,
                      SortedEdges *given, const Rows *stored, const SortedEdges *sorted,
                      uint32_t **matches) {
    EdgeMatching matching = {shard, scratch, records->label, .record_order = given->order};
    TRY(list_keys(&matching, &records->rows) &&
        open_candidates(&matching, &records->rows, given, &matching.given) &&
        open_candidates(&matching, stored, sorted, &matching.stored));
    TRY(*matches = ALLOCATE(scratch, matching.matches, stored->count));
    memset(matching.matches, 0xFF, stored->count * sizeof *matching.matches);
    matching.ignores_direction = given->sources != matching.given.sources;

    for (size_t begin = 0, at = 0; begin < given->count && at < sorted->count;) {
        int order =
            sorted_edges_compare_ends(given, given->order[begin], sorted, sorted->order[at]);
        size_t end = order <= 0 ? sorted_edges_end_of_parallel(given, begin) : begin;
        size_t stored_end = order >= 0 ? sorted_edges_end_of_parallel(sorted, at) : at;
        if (order == 0) {
            match_by_id(&matching, (uint32_t)begin, (uint32_t)end, (uint32_t)at,
                        (uint32_t)stored_end);
            TRY(!matching.given.unmatched.count || match_without_id(&matching));
        }
        begin = end;
        at = stored_end;
    }
    sorted_edges_close_gaps(given);
    return true;
}
