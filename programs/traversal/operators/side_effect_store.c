/* No recorded row has a tag, so that lane holds the key of a group. An order key begins with the
 * number of the run that recorded the row. */
#include "programs/traversal/operators/side_effect_store.h"

#include "programs/traversal/merge_table.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/order_key.h"

struct SideEffectStore {
    MergeTable table;
    int64_t runs;

    Arena *copies; /* Holds the gathered value, and earlier ones that are still in use. */
    Value value;   /* The gathered value; absent if rows have been recorded since. */
    Value size;    /* The value's count(local); absent if rows have been recorded since. */
    int users;     /* Waves under way that point into the copies. */
};

typedef struct EffectAccess {
    Effect *effect;
    Lane lane;
    Lane to;
    bool keys_only;
    bool keyed;
    bool counts; /* It reads the size, and not the value. */
} EffectAccess;

static SideEffectStore *store_of(const OperatorState *run) {
    return &run->subplan_state->executor
                ->side_effects[((const EffectAccess *)run->settings)->effect->index];
}

static bool add_initial_rows(SideEffectStore *store, const Batch *seed) {
    const Context *context = arena_context(store->table.arena);
    Batch *mine;
    Indexes rows = {0};
    TRY(mine = batch_slice(store->table.arena, seed, 0, seed->count));
    for (uint32_t row = 0; row < seed->count; row++) {
        TRY(rank_of_home(context, batch_get(seed, LANE_OBJECT, row)) != context->rank ||
            VECTOR_PUSH(mine->arena, &rows, row));
    }
    TRY(batch_select(mine, rows.items, rows.count) &&
        merge_table_add(&store->table, &(Batches){&mine, 1}));
    batch_release(mine);
    return true;
}

static bool open_store(OperatorState *run) {
    const Effect *effect = ((const EffectAccess *)run->settings)->effect;
    StepExecutor *executor = run->subplan_state->executor;
    Arena *arena = executor->plan->arena;
    TRY(executor->side_effects ||
        ALLOCATE_ZEROED(arena, executor->side_effects, executor->plan->side_effects));
    SideEffectStore *store = store_of(run);
    if (store->copies) {
        return true;
    }
    LaneSet order = effect->ordered ? LANE(LANE_ORDER) : 0;
    LaneSet keys = effect->grouped ? LANE(LANE_TAG) | effect->lanes
                                   : LANE(LANE_OBJECT) | (effect->sequential ? order : 0);
    store->table = (MergeTable){arena, keys, order & ~keys, .exact = effect->grouped,
                                .searchable = effect->homed && effect_is_searchable(effect)};
    return (store->copies = arena_child(arena)) &&
           (!effect->seed || add_initial_rows(store, effect->seed));
}

static bool prepare_rows(const OperatorState *run, Batch *batch) {
    const EffectAccess *access = run->settings;
    const Batch before = *batch;
    Value *keys;
    if (access->effect->grouped) {
        batch_copy_lane(batch, LANE_TAG, access->lane);
    }
    if (access->keys_only) {
        batch->filled &= LANE(LANE_TAG);
        return batch_set_bulks(batch, 0);
    }
    if (!access->effect->ordered) {
        return true;
    }
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        TRY(order_key_join(batch->arena, *(const Value *)run->state,
                           access->keyed ? batch_get(&before, LANE_ORDER, row) : ABSENT_VALUE,
                           &keys[row]));
    }
    return true;
}

static bool record_wave(OperatorState *run, const Batches *wave) {
    SideEffectStore *store = store_of(run);
    if (!run->state) {
        Value *number;
        TRY(run->state = ALLOCATE(run->arena, number, 1));
        *number = value_of_long(++store->runs);
        if (((const EffectAccess *)run->settings)->effect->replaces) {
            merge_table_clear(&store->table, NULL);
        }
    }
    store->value = store->size = ABSENT_VALUE;
    VECTOR_EACH(batch, wave) {
        TRY(prepare_rows(run, *batch));
    }
    return merge_table_add(&store->table, wave);
}

static LaneSet analyse_record(Plan *plan, Operator *op) {
    (void)plan;
    const EffectAccess *access = op->settings;
    return access->keys_only ? 0 : access->effect->lanes & ~LANE(LANE_ORDER);
}

bool lower_record(Lowering *lowering, Effect *effect, Lane key, bool keys_only) {
    static const OperatorKind RECORD = {"record", OPERATOR_STREAMING, .take = record_wave,
                                        .open = open_store, .analyse = analyse_record};
    EffectAccess access = {effect, key, .keys_only = keys_only,
                           .keyed =
                               effect->ordered && !keys_only && stream_is_keyed(&lowering->stream)};
    lowering->plan->needs_another_pass |=
        !keys_only && stream_join(&effect->stream, &lowering->stream);
    TRY(!effect->homed || lower_to_home(lowering, LANE_OBJECT));
    LaneSet reads =
        LANE(effect->grouped ? key : LANE_OBJECT) | (access.keyed ? LANE(LANE_ORDER) : 0);
    return lowering_add(lowering, (Operator){&RECORD, .reads = reads, .effects = true}, &access,
                        sizeof access);
}

static bool replay_rows(OperatorState *run) {
    const EffectAccess *access = run->settings;
    Arena *scratch;
    Batches wave = {0};
    TRY((scratch = arena_child(run->arena)) &&
        merge_table_rows(&store_of(run)->table, scratch, &wave));
    VECTOR_EACH(batch, &wave) {
        if (access->effect->grouped) {
            batch_copy_lane(*batch, access->to, LANE_TAG);
        }
        (*batch)->filled &= run->op->live & ~LANE(LANE_TAG);
    }
    TRY(run_emit(run, &wave));
    arena_close(scratch);
    return true;
}

/* The members of groups are recorded with the lanes that are read once they have been grouped. */
static LaneSet analyse_replay(Plan *plan, Operator *op) {
    Effect *effect = ((const EffectAccess *)op->settings)->effect;
    LaneSet recordable = ((LANE(FIRST_FREE_LANE) - 1) & ~LANE(LANE_TAG)) | plan_label_lanes(plan);
    LaneSet lanes = effect->grouped ? op->live & recordable : 0;
    plan->needs_another_pass |= (lanes & ~effect->lanes) != 0;
    effect->lanes |= lanes;
    return 0;
}

bool lower_replay(Lowering *lowering, Effect *effect, Lane *key) {
    static const OperatorKind REPLAY = {"replay", .absorb = run_ignore, .finish = replay_rows,
                                        .open = open_store, .analyse = analyse_replay};
    EffectAccess access = {effect};
    lowering->stream = effect->grouped ? effect->stream : (PhysicalProperties){0};
    lowering->stream.types[LANE_OBJECT] =
        effect->seed ? TYPES_ANY : effect->stream.types[LANE_OBJECT];
    lowering->stream.order = effect->ordered ? ORDER_KEYED : ORDER_NONE;
    lowering->stream.owned = effect->homed ? LANE(LANE_OBJECT) : 0;
    if (effect->grouped) {
        TRY(lowering_temporary(lowering, &access.to));
        lowering_assign(lowering, *key = access.to, TYPES_ANY);
    }
    return lowering_add(lowering, (Operator){&REPLAY, .writes = ~(LaneSet)0}, &access,
                        sizeof access);
}

static bool fill_lane(Batch *batch, Lane lane, Value value) {
    Value *values;
    TRY(values = batch_new_lane(batch, lane));
    for (size_t row = 0; row < batch->count; row++) {
        values[row] = value;
    }
    return true;
}

static bool share_value(OperatorState *run, const Batches *wave) {
    const OperatorState *reader = run->subplan_state->closure;
    SideEffectStore *store = store_of(reader);
    bool counts = ((const EffectAccess *)reader->settings)->counts;
    Batch *all;
    TRY(all = wave_gather_all(counts ? run->arena : store->copies, wave, LANE(LANE_OBJECT)));
    *(counts ? &store->size : &store->value) = all->lanes[LANE_OBJECT][0];
    return true;
}

/* The child is a root of its own: nothing that follows the reader may cut it short. */
static bool run_effect_child(OperatorState *run) {
    Scope whole = {run->context->rank == 0};
    SubplanState *subplan_state;
    TRY(subplan_state = subplan_open(run, run->op->children.items[0], &whole, run));
    subplan_state->owner = NULL;
    TRY(subplan_finish(subplan_state, 0));
    arena_close(subplan_state->arena);
    return true;
}

static bool read_value(OperatorState *run, const Batches *wave) {
    const EffectAccess *access = run->settings;
    SideEffectStore *store = store_of(run);
    const Value *value = access->counts ? &store->size : &store->value;
    if (store->value.type == VALUE_ABSENT && store->users == 0) {
        arena_clear(store->copies);
    }
    TRY(value->type != VALUE_ABSENT || run_effect_child(run));
    VECTOR_EACH(batch, wave) {
        TRY(fill_lane(*batch, access->to, *value));
    }
    store->users++;
    TRY(run_emit(run, wave));
    store->users--;
    return true;
}

static LaneSet analyse_reader(Plan *plan, Operator *op) {
    subplan_analyse(plan, op->children.items[0], 0);
    return 0;
}

static bool give_initial(const Row *row, Value *result) {
    *result = ((const Effect *)row->settings)->initial;
    return true;
}

/* Gives the operator a child that makes the value, followed by the step `use` unless that is
 * NULL. */
static bool lower_effect_child(Lowering *lowering, Effect *effect, Step *use, Operator *op,
                               Lowering *child) {
    if (effect->lowering) {
        return lowering_fail(lowering, "the side effect \"%.*s\" cannot be made from itself",
                             TEXT_ARGUMENTS(value_text(effect->name)));
    }
    Traversal uses = {{&use, use != NULL}};
    TRY(effect_note_reader(lowering, effect, true) &&
        lowering_scope(lowering, op, LANE_OBJECT, child));
    child->scoped = false;
    child->loops = NULL;
    child->traversal = &uses;
    child->next = 0;
    effect->lowering = true;
    bool lowered = effect->lower(child, effect) && (child->next > 0 || lower_steps(child, &uses));
    effect->lowering = false;
    child->traversal = NULL;
    return lowered;
}

bool lower_effect_value(Lowering *lowering, Effect *effect, Step *count, Lane to) {
    static const OperatorKind READ = {"read a side effect", OPERATOR_STREAMING | OPERATOR_SCOPES,
                                      .take = read_value, .open = open_store,
                                      .analyse = analyse_reader};
    static const OperatorKind SHARE = {"share with all ranks", .take = share_value};
    if (!effect->lower) {
        return lower_compute(lowering, give_initial, effect, 0, lowering->object, to,
                             (TypeSet)1 << effect->initial.type);
    }

    Operator op = {&READ, .writes = LANE(to), .needed_for = LANE(to)};
    Lowering child;
    TRY(lower_effect_child(lowering, effect, count, &op, &child) &&
        lowering_add(&child, (Operator){&SHARE, .reads = LANE(LANE_OBJECT)}, NULL, 0));
    lowering_assign(lowering, to, lowering_types(&child));
    return lowering_add_inlinable(lowering, op,
                                  &(EffectAccess){effect, .to = to, .counts = count != NULL},
                                  sizeof(EffectAccess));
}

/* Gives the items the other lanes of the traverser that they replace. */
static bool inherit(OperatorState *run, const Batches *wave) {
    OperatorState *unfolder = run->subplan_state->closure;
    const Batch *parent = unfolder->state;
    VECTOR_EACH(batch, wave) {
        (*batch)->filled &= unfolder->op->writes;
        LANES_EACH(lane, parent->filled) {
            TRY(fill_lane(*batch, (Lane)lane, parent->lanes[lane][0]));
        }
        const uint64_t *bulks = (*batch)->bulks;
        TRY(batch_set_bulks(*batch, 1));
        for (size_t row = 0; row < (*batch)->count; row++) {
            (*batch)->bulks[row] = multiply_saturating(bulks[row], parent->bulks[0]);
        }
    }
    return run_emit(unfolder, wave);
}

static bool unfold_value(OperatorState *run, const Batches *wave) {
    const Batch *parent;
    TRY(parent = run->state = wave_gather_all(run->arena, wave, run->op->live & ~run->op->writes));
    return parent->count == 0 || run_effect_child(run);
}

static LaneSet analyse_unfolder(Plan *plan, Operator *op) {
    subplan_analyse(plan, op->children.items[0], op->live & op->writes);
    return 0;
}

bool lower_effect_items(Lowering *lowering, Effect *effect, Step *unfold) {
    static const OperatorKind UNFOLD = {"unfold a side effect", OPERATOR_SCOPES | OPERATOR_EXPANDS,
                                        .take = unfold_value, .analyse = analyse_unfolder};
    static const OperatorKind INHERIT = {"rejoin", .take = inherit};
    Operator op = {&UNFOLD, .writes = LANE(LANE_OBJECT) | LANE(LANE_ORDER)};
    Lowering child;
    TRY(lower_effect_child(lowering, effect, unfold, &op, &child) &&
        lowering_add(&child, (Operator){&INHERIT}, NULL, 0));
    lowering_assign(lowering, LANE_OBJECT, lowering_types(&child));
    lowering->stream.owned = child.stream.owned & LANE(LANE_OBJECT);
    lowering->stream.order = stream_is_keyed(&child.stream) ? child.stream.order : ORDER_NONE;
    return lowering_add(lowering, op, NULL, 0);
}

static bool search_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const EffectAccess *access = run->settings;
    const MergeTable *table = &store_of(run)->table;
    Value *found;
    TRY(found = batch_new_lane(batch, access->to));
    for (size_t row = 0; row < batch->count; row++) {
        Value value = batch_get(batch, access->lane, row);
        found[row] =
            value.type == VALUE_ABSENT ? value : value_of_bool(merge_table_has(table, value));
    }
    return true;
}

bool lower_effect_contains(Lowering *lowering, Effect *effect, Lane from, Lane *to) {
    static const OperatorKind SEARCH = {"search a side effect", OPERATOR_STREAMING,
                                        .transform = search_rows, .open = open_store};
    effect_note(lowering->plan, &effect->homed, true);
    TRY(effect_note_reader(lowering, effect, true) && lowering_temporary(lowering, to) &&
        lower_to_home(lowering, from));
    lowering_assign(lowering, *to, TYPE_BIT(BOOL));
    return lowering_add_inlinable(lowering,
                                  (Operator){&SEARCH, .reads = LANE(from), LANE(*to), LANE(*to)},
                                  &(EffectAccess){effect, from, *to}, sizeof(EffectAccess));
}
