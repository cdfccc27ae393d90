#include "programs/traversal/operators/group.h"

#include "base/cluster.h"
#include "compute/mail.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/overflow.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/row_table.h"

typedef struct GroupState {
    Mail *mail;
    Overflow *overflow;

    /* These are for the groups in memory. */
    Arena *arena;
    /* The keys of this rank's members. Once the groups overflow, only those of the current wave. */
    RowTable *seen;
    Values tags;   /* The tag of each key in `seen`; absent if its group has overflowed. */
    RowTable *own; /* The groups of this rank. */
    Scope scope;
    FirstResults firsts;
    SubplanState *child;
} GroupState;

static bool begin_groups(OperatorState *run) {
    GroupState *grouping = run->state;
    Arena *arena;
    TRY(arena = arena_child(run->arena));
    *grouping = (GroupState){grouping->mail, grouping->overflow, arena, .scope.grows = true,
                             .firsts.arena = arena};
    TRY(grouping->seen = row_table_open(arena, run->op->reads, 0));
    TRY(grouping->own =
            run->context->ranks == 1 ? grouping->seen : row_table_open(arena, run->op->reads, 0));
    return (grouping->child =
                subplan_open(run, run->op->children.items[0], &grouping->scope, &grouping->firsts));
}

static bool open_group(OperatorState *run) {
    GroupState *grouping;
    return (run->state = ALLOCATE_ZEROED(run->arena, grouping, 1)) &&
           (grouping->mail = mail_open(run->arena)) && begin_groups(run);
}

static bool answer_keys(GroupState *grouping, Arena *scratch, Text packed_batch, Buffer *numbers) {
    Batch *keys;
    TRY(keys = packed_batch_unpack(scratch, packed_batch));
    for (size_t row = 0; row < keys->count; row++) {
        uint32_t number;
        bool added;
        if (overflow_is_on(grouping->overflow)) {
            number =
                row_table_find(grouping->own, keys, row, row_hash(keys, row, grouping->own->keys));
        } else {
            TRY(row_table_intern(grouping->own, keys, row, &number, &added));
        }
        TRY(buffer_append(numbers, &number, sizeof number));
    }
    return true;
}

/* Learns the tags of the keys that are new here, from the ranks of their hashes. */
static bool ask_for_tags(OperatorState *run, Arena *scratch) {
    GroupState *grouping = run->state;
    const Batch *keys = &grouping->seen->rows;
    int ranks = run->context->ranks;
    Indexes *asked;
    Text *incoming;
    TRY(ALLOCATE_ZEROED(scratch, asked, (size_t)ranks));
    for (uint32_t row = (uint32_t)grouping->tags.count; row < keys->count; row++) {
        TRY(VECTOR_PUSH(grouping->arena, &grouping->tags, tag_of(0, row)));
        TRY(grouping->seen == grouping->own ||
            VECTOR_PUSH(scratch,
                        &asked[rank_of_hash(run->context, row_hash(keys, row, keys->filled))],
                        row));
    }
    for (int rank = 0; rank < ranks; rank++) {
        TRY(!asked[rank].count ||
            packed_batch_pack(mail_box(grouping->mail, 0, rank), keys, keys->filled,
                              asked[rank].items, asked[rank].count));
    }
    TRY(mail_deliver(grouping->mail, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        TRY(!incoming[rank].length ||
            answer_keys(grouping, scratch, incoming[rank], mail_box(grouping->mail, 0, rank)));
    }
    TRY(mail_deliver(grouping->mail, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        for (size_t i = 0; i < asked[rank].count; i++) {
            uint32_t number = ((const uint32_t *)incoming[rank].data)[i];
            grouping->tags.items[asked[rank].items[i]] =
                number == NOT_FOUND ? ABSENT_VALUE : tag_of(rank, number);
        }
    }
    grouping->scope.count = (uint32_t)grouping->own->rows.count;
    return true;
}

static bool forget_seen(GroupState *grouping) {
    arena_close(grouping->seen == grouping->own ? NULL : grouping->seen->rows.arena);
    grouping->tags.count = 0;
    return (grouping->seen = row_table_open(grouping->arena, grouping->own->keys, 0));
}

/* Moves the members of groups that have overflowed out of the batch, and out of its ordinals. */
static bool defer_members(const GroupState *grouping, Batch *batch, uint32_t *ordinals) {
    for (size_t row = 0; row < batch->count; row++) {
        ordinals[row] =
            grouping->tags.items[ordinals[row]].type == VALUE_ABSENT ? NOT_FOUND : ordinals[row];
    }
    return overflow_take_unknown(grouping->overflow, batch, ordinals);
}

/* All ranks stop taking new keys together. They do so at half the allowance, since the groups in
 * memory go on growing. */
static bool overflow_if_full(OperatorState *run) {
    GroupState *grouping = run->state;
    size_t size = arena_usage(grouping->arena).bytes + arena_usage(grouping->child->arena).bytes;
    Reducer full = {REDUCE_OR, .word = grouping->scope.count && size > overflow_allowance(run) / 2};
    TRY(cluster_reduce(run->context, &full, 1));
    if (!full.word) {
        return true;
    }
    LaneSet lanes = run->op->children.items[0]->needs;
    return (grouping->overflow ||
            (grouping->overflow = overflow_open(run, run->op->reads, lanes, true))) &&
           overflow_begin(grouping->overflow);
}

static bool take_members(OperatorState *run, const Batches *wave) {
    GroupState *grouping = run->state;
    bool full = overflow_is_on(grouping->overflow);
    Arena *scratch;
    uint32_t **ordinals;
    TRY((!full || forget_seen(grouping)) && (scratch = arena_child(run->arena)) &&
        ALLOCATE(scratch, ordinals, wave->count));
    for (size_t i = 0; i < wave->count; i++) {
        TRY(ordinals[i] = row_table_intern_all(grouping->seen, wave->items[i]));
    }
    TRY(ask_for_tags(run, scratch));
    for (size_t i = 0; i < wave->count; i++) {
        Batch *batch = wave->items[i];
        Value *tags;
        TRY(!full || defer_members(grouping, batch, ordinals[i]));
        batch->filled &= run->op->children.items[0]->needs;
        TRY(tags = batch_new_lane(batch, LANE_TAG));
        for (size_t row = 0; row < batch->count; row++) {
            tags[row] = grouping->tags.items[ordinals[i][row]];
        }
    }
    arena_close(scratch);
    return subplan_push(grouping->child, 0, batch_source_of_wave(wave)) &&
           (full || overflow_if_full(run));
}

static bool make_entries(const void *source, size_t piece, Arena *parent, Batch **output) {
    const OperatorState *run = source;
    const GroupState *grouping = run->state;
    const Values *results = &grouping->firsts.values;
    size_t first = piece * run->context->chunk_sizes.batch_rows;
    Batch *batch;
    Value *entries;
    uint32_t *rows;
    size_t count = 0;
    TRY(*output = batch =
            batch_slice(parent, &grouping->own->rows, first,
                        SMALLER(run->context->chunk_sizes.batch_rows, results->count - first)));
    const Value *keys = batch->lanes[*(const Lane *)run->settings];
    TRY(batch_set_bulks(batch, 1) && (entries = batch_new_lane(batch, LANE_OBJECT)) &&
        ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        TRY(value_collect(batch->arena, VALUE_ENTRY,
                          (Value[]){keys[row], results->items[first + row]}, 2, &entries[row]));
        rows[count] = row;
        count += results->items[first + row].type != VALUE_ABSENT;
    }
    batch->filled &= run->op->live & (LANE(LANE_OBJECT) | LANE(LANE_TAG));
    return batch_select(batch, rows, count);
}

static bool emit_groups(OperatorState *run) {
    GroupState *grouping = run->state;
    grouping->scope.grows = false;
    TRY(subplan_finish(grouping->child, 0));
    arena_close(grouping->child->arena);
    size_t pieces = divide_up(grouping->firsts.values.count, run->context->chunk_sizes.batch_rows);
    TRY(run_emit_source(run, (BatchSource){pieces, make_entries, run}));
    arena_close(grouping->arena);
    return !grouping->overflow || begin_groups(run);
}

static bool finish_group(OperatorState *run) {
    return overflow_finish(((GroupState *)run->state)->overflow, run, take_members, emit_groups);
}

static LaneSet analyse_group(Plan *plan, Operator *op) {
    return subplan_analyse(plan, op->children.items[0], 0) & ~LANE(LANE_TAG);
}

bool lower_group(Lowering *lowering, Lane key, bool (*lower)(Lowering *child, void *closure),
                 void *closure) {
    static const OperatorKind GROUP = {"group",
                                       OPERATOR_SCOPES,
                                       .take = take_members,
                                       .finish = finish_group,
                                       .open = open_group,
                                       .analyse = analyse_group};
    Operator op = {&GROUP, .reads = LANE(key) | (lowering->scoped ? LANE(LANE_TAG) : 0),
                   .writes = ~(LaneSet)0};
    Lowering child;
    TRY(lowering_scope(lowering, &op, LANE_OBJECT, &child));
    child.stream.order = lowering->stream.order;
    child.stream.owned &= ~LANE(LANE_TAG);
    TRY(lower(&child, closure) && lower_return_first(&child, true));
    lowering_restart(lowering, TYPE_BIT(ENTRY), ORDER_NONE);
    return lowering_add(lowering, op, &key, sizeof key);
}
