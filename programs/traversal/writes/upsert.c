/* Unless rows are routed, any rank may hold a match. All of them then see all rows of a wave, and
 * agree on which to create.
 *
 * Of maps with the same keys, one matches what another creates only if they are equal. So a stretch
 * of such rows takes two rounds: in the first, one row creates for all that equal it. In the second
 * the others find that element or, if their map does not match even that, create their own. */
#include "programs/traversal/writes/upsert.h"

#include "base/cluster.h"
#include "base/sort.h"
#include "programs/traversal/operators/exchange.h"

static bool is_same_setting(Value key, Value a, Value b) {
    b = b.type == VALUE_ENTRY && cardinality_of(b.items[0]) ? b.items[1] : b;
    bool ids = key.type == VALUE_TOKEN && id_is_valid(a) && id_is_valid(b);
    return ids ? id_compare(a, b) == 0 : value_same(a, b) || value_equal(a, b);
}

bool upsert_check(Context *context, const Step *step, Value sought, Value extra) {
    for (size_t i = 0; i < extra.length; i += 2) {
        Value key = extra.items[i];
        Value given = value_lookup(sought, key);
        if (given.type != VALUE_ABSENT && !is_same_setting(key, given, extra.items[i + 1])) {
            return step_fail(context, step,
                             "option(onCreate) cannot override the %.*s that %s() looks for",
                             TEXT_ARGUMENTS(value_text(key)), step->kind->name);
        }
    }
    return true;
}

/* One of the distinct maps of a round. */
typedef struct MapProbe {
    Value key;    /* The map, with its id in normal form. */
    size_t first; /* Its matches on this rank, among those found. */
    size_t end;
    bool created;
} MapProbe;

typedef struct UpsertWave {
    GraphEditor *editor;
    const Upsert *upsert;
    const Batch *all;

    Indexes rows; /* The input row of each result. */
    Values objects;
    Values matched;
} UpsertWave;

typedef struct Round {
    Arena *arena;
    HashTable index;
    VECTOR(MapProbe) probes;
    Value sought;
    Values found;
    Words has_match; /* For each probe, whether any rank has a match. */
} Round;

static bool is_sought(const void *round, uint32_t ordinal) {
    return value_equal(((const Round *)round)->sought,
                       ((const Round *)round)->probes.items[ordinal].key);
}

static bool add_probe(const UpsertWave *wave, Round *round, Value map, uint32_t *ordinal) {
    const OperatorState *run = wave->editor->run;
    TRY(value_collect(round->arena, VALUE_MAP, map.items, map.length, &round->sought));
    for (size_t i = 0; i < map.length; i += 2) {
        if (value_is_token(map.items[i], "T.id")) {
            ((Value *)round->sought.items)[i + 1] = id_normal(map.items[i + 1]);
        }
    }
    TRY(hash_table_intern_by(&round->index, search_hash(round->sought), is_sought, round, ordinal));
    if (*ordinal < round->probes.count) {
        return true;
    }
    Identity identity;
    size_t first = round->found.count;
    TRY(identity_read(run->context, run->op->step, wave->upsert->kind, map, &identity) &&
        search_by_map(run->graph, wave->upsert->kind, &identity, map, round->arena, &round->found));
    return VECTOR_PUSH(round->arena, &round->probes,
                       (MapProbe){round->sought, first, round->found.count}) &&
           VECTOR_PUSH(round->arena, &round->has_match, round->found.count > first);
}

static bool add_result(UpsertWave *wave, uint32_t row, Value element, bool matched) {
    Arena *scratch = wave->editor->scratch;
    return VECTOR_PUSH(scratch, &wave->rows, row) &&
           VECTOR_PUSH(scratch, &wave->objects, element) &&
           VECTOR_PUSH(scratch, &wave->matched, matched ? element : ABSENT_VALUE);
}

static bool describe_element(const UpsertWave *wave, uint32_t row, Arena *arena, Value *map) {
    const GraphEditor *editor = wave->editor;
    Value sought = batch_get(wave->all, wave->upsert->sought, row);
    Value extra = batch_get(wave->all, wave->upsert->extra, row);
    Value *items;
    size_t count = 0;
    TRY(extra.type != VALUE_ABSENT ||
        editor_fail(editor, "the child of option(onCreate) has no result"));
    TRY(upsert_check(editor->run->context, editor->run->op->step, sought, extra) &&
        ALLOCATE(arena, items, sought.length + extra.length));
    for (; count < sought.length; count++) {
        items[count] = sought.items[count];
    }
    for (size_t i = 0; i < extra.length; i += 2) {
        if (value_lookup(sought, extra.items[i]).type == VALUE_ABSENT) {
            items[count++] = extra.items[i];
            items[count++] = extra.items[i + 1];
        }
    }
    *map = value_of_items(VALUE_MAP, items, count);
    return true;
}

/* An edge is created with its source. Vertices are shared out, in order. */
static bool choose_creator(const UpsertWave *wave, Value map, size_t index, size_t count,
                           int *rank) {
    const OperatorState *run = wave->editor->run;
    Identity identity;
    if (wave->upsert->kind == KIND_VERTEX) {
        *rank = (int)(index * (size_t)run->context->ranks / count);
        return true;
    }
    TRY(identity_read(run->context, run->op->step, KIND_EDGE, map, &identity));
    *rank = graph_owner(identity.ends[SIDE_OUT]);
    return (identity.ends[SIDE_OUT].type && identity.ends[SIDE_IN].type) ||
           editor_fail(wave->editor, "no edge matches, and to create one mergeE() needs both "
                                     "Direction.OUT and Direction.IN");
}

static bool create(UpsertWave *wave, const Indexes *creators, Arena *arena) {
    Value *objects;
    TRY(ALLOCATE(arena, objects, creators->count));
    for (size_t i = 0; i < creators->count; i++) {
        int rank;
        TRY(describe_element(wave, creators->items[i], arena, &objects[i]) &&
            choose_creator(wave, objects[i], i, creators->count, &rank));
        objects[i] = rank == arena_context(arena)->rank ? objects[i] : ABSENT_VALUE;
    }
    TRY(elements_add(wave->editor, wave->upsert->kind, objects, creators->count));
    for (size_t i = 0; i < creators->count; i++) {
        TRY(!objects[i].type || add_result(wave, creators->items[i], objects[i], false));
    }
    return true;
}

/* Matches or creates for `rows`, and leaves in it those that wait for an element that another row
 * creates. In the `last` round none waits. */
static bool run_round(UpsertWave *wave, Indexes *rows, bool last) {
    Round round = {arena_child(wave->editor->scratch)};
    uint32_t *ordinals;
    TRY((round.index.arena = round.arena) && ALLOCATE(round.arena, ordinals, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        TRY(add_probe(wave, &round, batch_get(wave->all, wave->upsert->sought, rows->items[i]),
                      &ordinals[i]));
    }
    bool routed = wave->upsert->routed;
    TRY(routed || cluster_reduce_words(arena_context(round.arena), REDUCE_OR, round.has_match.items,
                                       round.has_match.count));

    Indexes creators = {0};
    size_t waiting = 0;
    for (size_t i = 0; i < rows->count; i++) {
        MapProbe *probe = &round.probes.items[ordinals[i]];
        for (size_t k = probe->first; k < probe->end; k++) {
            TRY(add_result(wave, rows->items[i], round.found.items[k], true));
        }
        if (probe->created && !last) {
            rows->items[waiting++] = rows->items[i];
        } else if (!round.has_match.items[ordinals[i]]) {
            probe->created = true;
            TRY(VECTOR_PUSH(round.arena, &creators, rows->items[i]));
        }
    }
    rows->count = waiting;
    TRY((creators.count == 0 && !routed) || create(wave, &creators, round.arena));
    arena_close(round.arena);
    return true;
}

static bool have_same_keys(Value a, Value b) {
    for (size_t i = 0; a.length == b.length && i < a.length; i += 2) {
        TRY(value_same(a.items[i], b.items[i]) || value_lookup(b, a.items[i]).type != VALUE_ABSENT);
    }
    return a.length == b.length;
}

static bool run_stretches(UpsertWave *wave) {
    const Batch *all = wave->all;
    Lane sought = wave->upsert->sought;
    Indexes stretch = {0};
    for (uint32_t row = 0; row < all->count; row++) {
        TRY(VECTOR_PUSH(wave->editor->scratch, &stretch, row));
        if (row + 1 == all->count ||
            !have_same_keys(batch_get(all, sought, row), batch_get(all, sought, row + 1))) {
            TRY(run_round(wave, &stretch, false));
            TRY(stretch.count == 0 || run_round(wave, &stretch, true));
        }
    }
    return true;
}

/* Each rank has rows of its own, but takes part in both rounds, since all hear of new edges. */
static bool run_routed(UpsertWave *wave) {
    Indexes rows = {.count = wave->all->count};
    return (rows.items = sort_identity(wave->editor->scratch, rows.count)) &&
           run_round(wave, &rows, false) && run_round(wave, &rows, true);
}

bool upsert_rows(GraphEditor *editor, const void *settings, Batch **rows) {
    const Upsert *upsert = settings;
    const Operator *op = editor->run->op;
    Batch *all = *rows;
    TRY(upsert->routed ||
        (all = wave_gather_all(editor->scratch, &(Batches){rows, (*rows)->count > 0},
                               op->reads | (op->live & ~op->writes))));
    UpsertWave wave = {editor, upsert, all};
    TRY(upsert->routed ? run_routed(&wave) : run_stretches(&wave));
    all->filled &= op->live;
    TRY(batch_select(all, wave.rows.items, wave.rows.count));
    all->lanes[LANE_OBJECT] = wave.objects.items;
    all->lanes[upsert->matched] = wave.matched.items;
    all->filled |= op->writes;
    *rows = all;
    return true;
}
