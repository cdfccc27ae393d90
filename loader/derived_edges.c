#include "loader/derived_edges.h"

#include "base/cluster.h"
#include "base/compare.h"
#include "base/number.h"
#include "base/progress.h"
#include "loader/sorted_edges.h"
#include "store/scan.h"

#include <math.h>
#include <stdlib.h>

/* A rule's property takes the place of any other of that name, declaration and all. */
static bool add_rule_keys(const DerivedEdges *edges, Label *label) {
    Commit *commit = edges->commit;
    const Label *stored = schema_label(commit->base->manifest->elements[KIND_EDGE], label->name);
    bool is_stored = names_find(&edges->stored_labels, label->name) >= 0;
    VECTOR_EACH(rule, &edges->rules) {
        if (schema_key(label, rule->name)) {
            schema_remove_key(label, rule->name);
        }
        TRY((rule->key && (!is_stored || !schema_key(stored, rule->key))) ||
            schema_add_key(commit->arena, label, rule->name, commit->next->version));
    }
    return true;
}

static Shuffle *open_shuffle(const Commit *commit) {
    Spill *spill = spill_open(commit->arena, commit->base->database->segment_folder);
    return spill ? shuffle_open(commit->arena, commit->base->sharding, spill) : NULL;
}

bool derived_edges_open(DerivedEdges *edges) {
    Commit *commit = edges->commit;
    const Elements *labels = commit->next->elements[KIND_EDGE];
    for (size_t i = 0; edges->merges && i < labels->n_labels; i++) {
        Label *label = labels->labels[i];
        label->since = commit->next->version; /* Snapshots pass over its earlier parts. */
        label->count = 0;
        TRY(VECTOR_PUSH(commit->arena, &edges->stored_labels, label->name) &&
            add_rule_keys(edges, label));
    }
    return ALLOCATE_ZEROED(commit->arena, edges->made, edges->rules.count + 1) &&
           (edges->shuffle = open_shuffle(commit));
}

bool derived_edges_add_label(DerivedEdges *edges, const char *label) {
    Commit *commit = edges->commit;
    Label *added = schema_add_label(commit->arena, commit->next->elements[KIND_EDGE], label,
                                    commit->next->version);
    return added && add_rule_keys(edges, added);
}

bool derived_edges_want(const DerivedEdges *edges, Wanted *wanted) {
    Arena *arena = edges->commit->arena;
    *wanted = (Wanted){.ends = true};
    VECTOR_EACH(name, &edges->stored_labels) {
        const Label *label = schema_label(edges->commit->next->elements[KIND_EDGE], *name);
        for (size_t i = 0; i < label->n_keys; i++) {
            TRY(wanted_add_key(arena, wanted, label->keys[i]->name));
        }
    }
    VECTOR_EACH(rule, &edges->rules) {
        TRY(!rule->key || wanted_add_key(arena, wanted, rule->key));
    }
    return true;
}

static bool is_undirected(const DerivedEdges *edges, const char *label) {
    return schema_label(edges->commit->next->elements[KIND_EDGE], label)->undirected;
}

/* Sends each edge to the shard of its source, or of its lesser end. */
static bool send_edges(const DerivedEdges *edges, Shuffle *shuffle, const char *label,
                       const Rows *rows, bool by_lesser_end) {
    const Uuid *sources = rows_words(rows, FACET_SOURCE);
    const Uuid *targets = rows_words(rows, FACET_TARGET);
    uint32_t *shards;
    TRY(ALLOCATE(rows->arena, shards, rows->count));
    for (size_t row = 0; row < rows->count; row++) {
        Uuid end = by_lesser_end ? SMALLER(sources[row], targets[row]) : sources[row];
        shards[row] = uuid_shard(edges->commit->base->sharding, end);
    }
    return rows->count == 0 || shuffle_add(shuffle, label, rows, shards);
}

bool derived_edges_add(const DerivedEdges *edges, const char *label, const Rows *rows) {
    return send_edges(edges, edges->shuffle, label, rows, is_undirected(edges, label));
}

typedef struct StoredScan {
    const DerivedEdges *edges;
    Wanted wanted;
} StoredScan;

static bool add_part(void *job, const Part *part, Arena *scratch) {
    const StoredScan *scan = job;
    const Commit *commit = scan->edges->commit;
    const char *label = part->label->name;
    Rows rows;
    Column *places;
    if (names_find(&scan->edges->stored_labels, label) < 0) {
        return true;
    }
    TRY(snapshot_read(commit->base, part, &scan->wanted, scratch, &rows) &&
        (places = rows_column(&rows, FACET_PLACE, "")));
    column_clear(places);
    return derived_edges_add(scan->edges, label, &rows);
}

bool derived_edges_add_stored(DerivedEdges *edges) {
    StoredScan scan = {edges};
    return derived_edges_want(edges, &scan.wanted) &&
           scan_parts(edges->commit->base, KIND_EDGE, add_part, &scan) &&
           shuffle_deliver(edges->shuffle);
}

/* The edges of one label and shard. Those from `begin` up to `end` of the order are parallel. */
typedef struct Merging {
    const char *label;
    const Rows *rows;
    const Column *bulks;
    SortedEdges sorted;
    size_t begin;
    size_t end;
    VECTOR(double) terms;
} Merging;

static int64_t bulk_of(const Merging *merging, uint32_t row) {
    const Column *bulks = merging->bulks;
    return bulks && column_has(bulks, row)
               ? column_plain_value(bulks, column_place(bulks, row)).integer
               : 1;
}

static bool refuse_overflow(const Merging *merging, const MergeRule *rule) {
    return fail(arena_context(merging->rows->arena), ERROR_LIMIT,
                "`parallel_edges`: \"%s\" overflows on a \"%s\" edge", rule->name, merging->label);
}

static int order_terms(const void *a, const void *b) {
    return COMPARE(sort_key_of_real(*(const double *)a), sort_key_of_real(*(const double *)b));
}

/* Whole numbers are added exactly, and the others in ascending order, so that the order of the
 * edges makes no difference. A count is the sum of ones. */
static bool add_up(Merging *merging, const MergeRule *rule, const Column *column, Value *sum) {
    Arena *arena = merging->rows->arena;
    __int128 whole = 0;
    bool any = false;
    bool are_finite = true;
    merging->terms.count = 0;
    for (size_t i = merging->begin; i < merging->end; i++) {
        uint32_t row = merging->sorted.order[i];
        Value value = value_of_long(1);
        TRY(!column || column_get(column, row, arena, &value));
        any |= value.type != VALUE_ABSENT;
        if (value_is_integer(value)) {
            TRY(!__builtin_add_overflow(whole, (__int128)value.integer * bulk_of(merging, row),
                                        &whole) ||
                refuse_overflow(merging, rule));
        } else if (value_is_number(value)) {
            double real = number_to_real(value);
            are_finite &= isfinite(real) || !value_is_real(value);
            TRY(VECTOR_PUSH(arena, &merging->terms, real * (double)bulk_of(merging, row)));
        } else if (value.type != VALUE_ABSENT) {
            return fail(arena_context(arena), ERROR_INVALID,
                        "`parallel_edges` cannot sum @%s.%s: it holds %s values, not only numbers",
                        merging->label, rule->key, value_type_name(value.type));
        }
    }
    if (merging->terms.count == 0) {
        *sum = any ? value_of_long((int64_t)whole) : ABSENT_VALUE;
        return whole == (int64_t)whole || refuse_overflow(merging, rule);
    }
    qsort(merging->terms.items, merging->terms.count, sizeof(double), order_terms);
    *sum = value_of_double((double)whole);
    VECTOR_EACH(term, &merging->terms) {
        sum->real += *term;
    }
    return isfinite(sum->real) || !are_finite || refuse_overflow(merging, rule);
}

/* Finds the least or the greatest value. Between equal values, such as 1 and 1.0, the type decides,
 * so that the order of the edges does not. */
static bool find_extreme(const Merging *merging, const Column *column, int sign, Value *extreme) {
    *extreme = ABSENT_VALUE;
    for (size_t i = merging->begin; i < merging->end; i++) {
        Value value;
        TRY(column_get(column, merging->sorted.order[i], merging->rows->arena, &value));
        if (value.type != VALUE_ABSENT) {
            int order = extreme->type == VALUE_ABSENT ? sign : value_order(value, *extreme);
            *extreme = (order ? order * sign > 0 : value.type > extreme->type) ? value : *extreme;
        }
    }
    return true;
}

/* Gives the value that all the parallel edges have, or absent if they differ. */
static bool find_agreed(const Merging *merging, const Column *column, Value *agreed) {
    TRY(column_get(column, merging->sorted.order[merging->begin], merging->rows->arena, agreed));
    for (size_t i = merging->begin + 1; i < merging->end && agreed->type != VALUE_ABSENT; i++) {
        Value value;
        TRY(column_get(column, merging->sorted.order[i], merging->rows->arena, &value));
        *agreed = value.type == agreed->type && value_same(value, *agreed) ? value : ABSENT_VALUE;
    }
    return true;
}

/* Fills a column of the merged edges by a rule or, if that is NULL, with what they agree in. */
static bool merge_column(Merging *merging, const Words *ends, const MergeRule *rule,
                         const Column *from, Column *to) {
    merging->end = 0;
    for (size_t row = 0; row < ends->count; row++) {
        Value value;
        merging->begin = merging->end;
        merging->end = ends->items[row];
        TRY(!rule ? find_agreed(merging, from, &value)
            : rule->function <= MERGE_SUM
                ? add_up(merging, rule, from, &value)
                : find_extreme(merging, from, rule->function == MERGE_MAX ? 1 : -1, &value));
        TRY(column_put(to, row, value));
    }
    return true;
}

static bool keeps_key(const DerivedEdges *edges, const char *label, const char *key) {
    VECTOR_EACH(rule, &edges->rules) {
        TRY(strcmp(rule->name, key) != 0);
    }
    return names_find(&edges->stored_labels, label) < 0 ||
           schema_key(schema_label(edges->commit->next->elements[KIND_EDGE], label), key);
}

static bool merge_rows(const DerivedEdges *edges, Merging *merging, Rows *merged) {
    const SortedEdges *sorted = &merging->sorted;
    Words ends = {0};
    for (size_t begin = 0; begin < sorted->count; begin = ends.items[ends.count - 1]) {
        TRY(VECTOR_PUSH(merged->arena, &ends, sorted_edges_end_of_parallel(sorted, begin)));
    }
    Uuid *sources;
    Uuid *targets;
    merged->count = ends.count;
    TRY((sources = rows_new_words(merged, FACET_SOURCE)) &&
        (targets = rows_new_words(merged, FACET_TARGET)));
    /* Undirected edges that all lead from their greater end keep doing so. */
    const Uuid *given = rows_words(merging->rows, FACET_SOURCE);
    for (size_t row = 0, i = 0; row < ends.count; row++) {
        Uuid first = sorted->sources[sorted->order[i]];
        Uuid second = sorted->targets[sorted->order[i]];
        bool leaves_first = false;
        for (; i < ends.items[row]; i++) {
            leaves_first |= given[sorted->order[i]] == first;
        }
        sources[row] = leaves_first ? first : second;
        targets[row] = leaves_first ? second : first;
    }

    Column *to;
    bitmap_claim(&edges->made[edges->rules.count], 0);
    VECTOR_EACH(rule, &edges->rules) {
        const Column *from = rule->key ? rows_find(merging->rows, FACET_VALUES, rule->key) : NULL;
        if (from) {
            bitmap_claim(&edges->made[rule - edges->rules.items], 0);
        }
        TRY((rule->key && !from) || ((to = rows_column(merged, FACET_VALUES, rule->name)) &&
                                     merge_column(merging, &ends, rule, from, to)));
    }
    VECTOR_EACH(each, &merging->rows->fields) {
        const Field *field = *each;
        TRY(field->facet != FACET_VALUES || !keeps_key(edges, merging->label, field->key) ||
            ((to = rows_column(merged, FACET_VALUES, field->key)) &&
             merge_column(merging, &ends, NULL, &field->column, to)));
    }
    return true;
}

/* Without merging, a row becomes as many edges as its bulk. */
static bool repeat_rows(const Merging *merging, Rows *repeated) {
    Indexes chosen = {0};
    uint64_t total = 0;
    for (uint32_t row = 0; row < merging->sorted.count; row++) {
        total = add_saturating(total, (uint64_t)bulk_of(merging, row));
    }
    TRY(total < NOT_FOUND ||
        fail(arena_context(repeated->arena), ERROR_LIMIT,
             "one shard would get more than 4 billion \"%s\" edges; merge them with "
             "`parallel_edges`, or use dedup()",
             merging->label));
    TRY(ALLOCATE(repeated->arena, chosen.items, total));
    for (size_t i = 0; i < merging->sorted.count; i++) {
        for (int64_t left = bulk_of(merging, merging->sorted.order[i]); left > 0; left--) {
            chosen.items[chosen.count++] = merging->sorted.order[i];
        }
    }
    Column *bulks;
    TRY(bulks = rows_column((Rows *)merging->rows, FACET_BULK, ""));
    column_clear(bulks);
    return rows_gather(repeated, merging->rows, chosen.items, chosen.count);
}

typedef struct Storing {
    const DerivedEdges *edges;
    Shuffle *undirected; /* Merged edges, on their way to the shards of their sources. */
} Storing;

static bool store_shard(void *job, uint32_t shard, Arena *scratch) {
    const Storing *storing = job;
    const DerivedEdges *edges = storing->edges;
    ShardRows taken;
    TRY(shuffle_take(edges->shuffle, shard, scratch, &taken));
    VECTOR_EACH(each, &taken) {
        Merging merging = {each->label, &each->rows, rows_find(&each->rows, FACET_BULK, "")};
        Rows rows = rows_empty(scratch);
        bool undirected = is_undirected(edges, each->label);
        TRY((undirected ? sorted_edges_open_undirected : sorted_edges_open)(
            scratch, edges->commit->base->sharding, &each->rows, FACET_BULK, &merging.sorted));
        TRY(edges->merges ? merge_rows(edges, &merging, &rows) : repeat_rows(&merging, &rows));
        TRY(undirected ? send_edges(edges, storing->undirected, each->label, &rows, false)
                       : commit_add(edges->commit, KIND_EDGE, shard, each->label, &rows));
    }
    progress_add(arena_context(scratch), 1);
    return true;
}

static bool store_undirected(void *job, uint32_t shard, Arena *scratch) {
    const Storing *storing = job;
    Commit *commit = storing->edges->commit;
    ShardRows taken;
    TRY(shuffle_take(storing->undirected, shard, scratch, &taken));
    VECTOR_EACH(each, &taken) {
        SortedEdges sorted;
        TRY(sorted_edges_open(scratch, commit->base->sharding, &each->rows, FACET_BULK, &sorted) &&
            rows_select(&each->rows, sorted.order, sorted.count) &&
            commit_add(commit, KIND_EDGE, shard, each->label, &each->rows));
    }
    return true;
}

/* Fails if no edge has the key of some rule. That can only be checked at the end, since a traversal
 * does not declare the keys of its edges. */
static bool check_keys(const DerivedEdges *edges) {
    Context *context = arena_context(edges->commit->arena);
    const Elements *labels = edges->commit->next->elements[KIND_EDGE];
    TRY(cluster_reduce_words(context, REDUCE_OR, edges->made, edges->rules.count + 1));
    for (size_t i = 0; edges->made[edges->rules.count] && i < edges->rules.count; i++) {
        const MergeRule *rule = &edges->rules.items[i];
        bool is_known = edges->made[i];
        for (size_t label = 0; label < labels->n_labels; label++) {
            is_known |= schema_key(labels->labels[label], rule->name) != NULL;
        }
        TRY(is_known ||
            fail(context, ERROR_INVALID,
                 "`parallel_edges`: no edge of the projection has the key \"%s\"", rule->key));
    }
    return true;
}

bool derived_edges_finish(DerivedEdges *edges) {
    const Snapshot *base = edges->commit->base;
    Context *context = arena_context(edges->commit->arena);
    progress_begin(context, "sorting edges", PROGRESS_SHARE,
                   divide_up(base->sharding.shards, (uint64_t)context->ranks));
    Storing storing = {edges};
    TRY((storing.undirected = open_shuffle(edges->commit)) && shuffle_deliver(edges->shuffle) &&
        scan_shards(base, store_shard, &storing));
    TRY(shuffle_deliver(storing.undirected) && scan_shards(base, store_undirected, &storing));
    progress_end(context);
    return check_keys(edges);
}
