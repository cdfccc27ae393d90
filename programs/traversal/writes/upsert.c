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
typedef struct Question {
    Value key;    /* The map, with its id in normal form. */
    size_t first; /* Its matches on this rank, among those found. */
    size_t end;
    bool created;
} Question;

typedef struct Merging {
    Editor *editor;
    const Upsert *upsert;
    const Batch *all;

    Indexes rows; /* The input row of each result. */
    Values objects;
    Values matched;
} Merging;

typedef struct Round {
    Arena *arena;
    HashTable index;
    VECTOR(Question) questions;
    Value asked;
    Values found;
    Words answered; /* For each probe, whether any rank has a match. */
} Round;

static bool is_asked(const void *round, uint32_t ordinal) {
    return value_equal(((const Round *)round)->asked,
                       ((const Round *)round)->questions.items[ordinal].key);
}

static bool ask(const Merging *merging, Round *round, Value map, uint32_t *ordinal) {
    const OperatorState *run = merging->editor->run;
    TRY(value_collect(round->arena, VALUE_MAP, map.items, map.length, &round->asked));
    for (size_t i = 0; i < map.length; i += 2) {
        if (value_is_token(map.items[i], "T.id")) {
            ((Value *)round->asked.items)[i + 1] = id_normal(map.items[i + 1]);
        }
    }
    TRY(hash_table_intern_by(&round->index, search_hash(round->asked), is_asked, round, ordinal));
    if (*ordinal < round->questions.count) {
        return true;
    }
    Identity identity;
    size_t first = round->found.count;
    TRY(identity_read(run->context, run->op->step, merging->upsert->kind, map, &identity) &&
        search_by_map(run->graph, merging->upsert->kind, &identity, map, round->arena,
                      &round->found));
    return VECTOR_PUSH(round->arena, &round->questions,
                       (Question){round->asked, first, round->found.count}) &&
           VECTOR_PUSH(round->arena, &round->answered, round->found.count > first);
}

static bool add_result(Merging *merging, uint32_t row, Value element, bool matched) {
    Arena *scratch = merging->editor->scratch;
    return VECTOR_PUSH(scratch, &merging->rows, row) &&
           VECTOR_PUSH(scratch, &merging->objects, element) &&
           VECTOR_PUSH(scratch, &merging->matched, matched ? element : ABSENT_VALUE);
}

static bool describe_element(const Merging *merging, uint32_t row, Arena *arena, Value *map) {
    const Editor *editor = merging->editor;
    Value sought = batch_get(merging->all, merging->upsert->sought, row);
    Value extra = batch_get(merging->all, merging->upsert->extra, row);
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
static bool choose_creator(const Merging *merging, Value map, size_t index, size_t count,
                           int *rank) {
    const OperatorState *run = merging->editor->run;
    Identity identity;
    if (merging->upsert->kind == KIND_VERTEX) {
        *rank = (int)(index * (size_t)run->context->ranks / count);
        return true;
    }
    TRY(identity_read(run->context, run->op->step, KIND_EDGE, map, &identity));
    *rank = graph_owner(identity.ends[SIDE_OUT]);
    return (identity.ends[SIDE_OUT].type && identity.ends[SIDE_IN].type) ||
           editor_fail(merging->editor, "no edge matches, and to create one mergeE() needs both "
                                        "Direction.OUT and Direction.IN");
}

static bool create(Merging *merging, const Indexes *creators, Arena *arena) {
    Value *objects;
    TRY(ALLOCATE(arena, objects, creators->count));
    for (size_t i = 0; i < creators->count; i++) {
        int rank;
        TRY(describe_element(merging, creators->items[i], arena, &objects[i]) &&
            choose_creator(merging, objects[i], i, creators->count, &rank));
        objects[i] = rank == arena_context(arena)->rank ? objects[i] : ABSENT_VALUE;
    }
    TRY(elements_add(merging->editor, merging->upsert->kind, objects, creators->count));
    for (size_t i = 0; i < creators->count; i++) {
        TRY(!objects[i].type || add_result(merging, creators->items[i], objects[i], false));
    }
    return true;
}

/* Matches or creates for `rows`, and leaves in it those that wait for an element that another row
 * creates. In the `last` round none waits. */
static bool run_round(Merging *merging, Indexes *rows, bool last) {
    Round round = {arena_child(merging->editor->scratch)};
    uint32_t *ordinals;
    TRY((round.index.arena = round.arena) && ALLOCATE(round.arena, ordinals, rows->count));
    for (size_t i = 0; i < rows->count; i++) {
        TRY(ask(merging, &round, batch_get(merging->all, merging->upsert->sought, rows->items[i]),
                &ordinals[i]));
    }
    bool routed = merging->upsert->routed;
    TRY(routed || cluster_reduce_words(arena_context(round.arena), REDUCE_OR, round.answered.items,
                                       round.answered.count));

    Indexes creators = {0};
    size_t waiting = 0;
    for (size_t i = 0; i < rows->count; i++) {
        Question *question = &round.questions.items[ordinals[i]];
        for (size_t k = question->first; k < question->end; k++) {
            TRY(add_result(merging, rows->items[i], round.found.items[k], true));
        }
        if (question->created && !last) {
            rows->items[waiting++] = rows->items[i];
        } else if (!round.answered.items[ordinals[i]]) {
            question->created = true;
            TRY(VECTOR_PUSH(round.arena, &creators, rows->items[i]));
        }
    }
    rows->count = waiting;
    TRY((creators.count == 0 && !routed) || create(merging, &creators, round.arena));
    arena_close(round.arena);
    return true;
}

static bool have_same_keys(Value a, Value b) {
    for (size_t i = 0; a.length == b.length && i < a.length; i += 2) {
        TRY(value_same(a.items[i], b.items[i]) || value_lookup(b, a.items[i]).type != VALUE_ABSENT);
    }
    return a.length == b.length;
}

static bool run_stretches(Merging *merging) {
    const Batch *all = merging->all;
    Lane sought = merging->upsert->sought;
    Indexes stretch = {0};
    for (uint32_t row = 0; row < all->count; row++) {
        TRY(VECTOR_PUSH(merging->editor->scratch, &stretch, row));
        if (row + 1 == all->count ||
            !have_same_keys(batch_get(all, sought, row), batch_get(all, sought, row + 1))) {
            TRY(run_round(merging, &stretch, false));
            TRY(stretch.count == 0 || run_round(merging, &stretch, true));
        }
    }
    return true;
}

/* Each rank has rows of its own, but takes part in both rounds, since all hear of new edges. */
static bool run_routed(Merging *merging) {
    Indexes rows = {.count = merging->all->count};
    return (rows.items = sort_identity(merging->editor->scratch, rows.count)) &&
           run_round(merging, &rows, false) && run_round(merging, &rows, true);
}

bool upsert_rows(Editor *editor, const void *settings, Batch **rows) {
    const Upsert *upsert = settings;
    const Operator *op = editor->run->op;
    Batch *all = *rows;
    TRY(upsert->routed ||
        (all = wave_gather_all(editor->scratch, &(Batches){rows, (*rows)->count > 0},
                               op->reads | (op->live & ~op->writes))));
    Merging merging = {editor, upsert, all};
    TRY(upsert->routed ? run_routed(&merging) : run_stretches(&merging));
    all->filled &= op->live;
    TRY(batch_select(all, merging.rows.items, merging.rows.count));
    all->lanes[LANE_OBJECT] = merging.objects.items;
    all->lanes[upsert->matched] = merging.matched.items;
    all->filled |= op->writes;
    *rows = all;
    return true;
}
