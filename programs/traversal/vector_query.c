#include "programs/traversal/vector_query.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "compute/vector/record_sorter.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/operators/collect.h"

enum {
    /* The budget needed for each row that no barrier has reduced. */
    BYTES_PER_WAITING_ROW = 1024,
    FEW_ROWS = 256, /* With so few rows, stopping at a limit would save little work. */
};

/* Rows on their way to the steps: the blocks of a file, and then pieces of at most a batch. */
typedef struct RowSource {
    const OperatorState *run;
    size_t spilled;
    RecordBlocks pieces;
} RowSource;

static bool make_traversers(const void *source, size_t piece, Arena *parent, Batch **output) {
    const RowSource *row_source = source;
    const OperatorState *run = row_source->run;
    const VectorQuery *query = run->subplan_state->executor->plan->vector_query;
    const RecordTable *rows = &query->rows;
    size_t width = rows->offset + expressions_count(rows->expressions);
    size_t spilled = row_source->spilled;
    RecordBlock block =
        piece < spilled ? (RecordBlock){0} : row_source->pieces.items[piece - spilled];
    Arena *unspilled = NULL;
    Batch *batch;
    TRY(piece >= spilled || ((unspilled = arena_child(parent)) &&
                             record_spill_read(query->spilled, piece, width, unspilled, &block)));
    TRY((*output = batch = batch_open(parent, NULL, block.count)) && batch_set_bulks(batch, 1));
    for (size_t row = 0; expressions_have(rows->expressions, BULK_ID) && row < block.count; row++) {
        batch->bulks[row] = block.words[row * width];
    }
    LANES_EACH(lane, run->op->live & (LANE(LANE_OBJECT) |
                                      plan_label_lanes(run->subplan_state->executor->plan))) {
        const Assembly *assembly = lane == LANE_OBJECT
                                       ? &query->prefix.object
                                       : &query->prefix.labels[lane - FIRST_FREE_LANE];
        Value *values;
        if (assembly->term.kind == TERM_NONE) {
            continue;
        }
        TRY(values = batch_new_lane(batch, (Lane)lane));
        for (size_t row = 0; row < block.count; row++) {
            TRY(assembly_value(query->prefix.plan, assembly, rows->expressions,
                               block.words + row * width, batch->arena, &values[row]));
        }
    }
    arena_close(unspilled);
    return true;
}

static bool emit_blocks(OperatorState *run, Arena *arena, size_t spilled,
                        const RecordBlocks *blocks) {
    size_t width =
        expressions_count(run->subplan_state->executor->plan->vector_query->rows.expressions);
    size_t most = run->context->chunk_sizes.batch_rows;
    RowSource row_source = {run, spilled};
    VECTOR_EACH(block, blocks) {
        for (size_t first = 0; first < block->count; first += most) {
            TRY(VECTOR_PUSH(
                arena, &row_source.pieces,
                (RecordBlock){block->words + first * width, SMALLER(most, block->count - first)}));
        }
    }
    return run_emit_source(
        run, (BatchSource){spilled + row_source.pieces.count, make_traversers, &row_source});
}

static bool emit_slice(void *run, Arena *arena, RecordBlock slice, bool *enough) {
    TRY(emit_blocks(run, arena, 0, &(RecordBlocks){&slice, 1}));
    *enough = !run_downstream(run).wanted;
    return true;
}

/* Threads make rows in any order, so they are sorted where a window must find the same sequence in
 * each run. Slices beyond the window are never sorted. */
static bool emit_rows(OperatorState *run) {
    const Plan *plan = run->subplan_state->executor->plan;
    const VectorQuery *query = plan->vector_query;
    if (!plan->repeatable) {
        return emit_blocks(run, run->arena, query->spilled->blocks.count, &query->rows.blocks);
    }

    size_t width = expressions_count(query->rows.expressions);
    RecordSorter *sorter;
    TRY(sorter = record_sorter_open(run->arena, width, width));
    record_sorter_adopt(sorter, query->spilled, query->rows.blocks);
    return record_sorter_drain(sorter, emit_slice, run);
}

static bool lower_rows(Lowering *lowering, Step *step) {
    static const OperatorKind ROWS = {"traversers of those rows", OPERATOR_EMITS_ON_EMPTY,
                                      .absorb = run_ignore, .finish = emit_rows};
    const Prefix *prefix = &lowering->plan->vector_query->prefix;
    (void)step;
    lowering_restart(lowering, assembly_types(prefix->plan, &prefix->object), ORDER_NONE);
    for (Lane label = 0; label < (Lane)lowering->plan->labels.count; label++) {
        if (prefix->labels[label].term.kind != TERM_NONE) {
            lowering->stream.types[FIRST_FREE_LANE + label] =
                assembly_types(prefix->plan, &prefix->labels[label]);
            lowering->stream.gaps &= ~LANE(FIRST_FREE_LANE + label);
        }
    }
    if (prefix->has_edges) {
        lowering->graph->has_edges = true;
        lowering->graph->named |= DIRECTION_OUT;
    }
    return lowering_add(lowering, (Operator){&ROWS, .writes = ~(LaneSet)0}, NULL, 0) &&
           (prefix->object.term.kind != TERM_GROUPS || lower_collect(lowering, VALUE_MAP));
}

/* Makes the child read the value that the rows bring. */
static bool replace_child(Plan *plan, Operand *child) {
    Operand lane = {value_of_long((int64_t)(FIRST_FREE_LANE + plan->labels.count))};
    return VECTOR_PUSH(plan->arena, &plan->labels, "~value") &&
           (child->traversal = traversal_of_step(
                plan->arena, step_new(plan->arena, child->syntax, "laneValue", &lane, 1)));
}

static bool replace_steps(Plan *plan, VectorQuery *query) {
    static const StepKind ROWS = {"rows",
                                  "",
                                  NULL,
                                  "the rows of a vector query",
                                  STEP_STARTS | STEP_HIDDEN,
                                  .lower = lower_rows};
    Traversal *traversal = plan->traversal;
    Traversal rest = {0};
    Step *step;
    query->written = *traversal;
    query->graph = plan->graph;
    TRY(ALLOCATE(plan->arena, step, 1));
    *step = (Step){&ROWS, traversal->steps.items[query->prefix.steps - 1]->syntax};
    TRY(traversal_add(plan->arena, &rest, step) &&
        traversal_extend(plan->arena, &rest,
                         &(Traversal){{traversal->steps.items + query->prefix.steps,
                                       traversal->steps.count - query->prefix.steps}}));
    TRY(!query->prefix.written || replace_child(plan, query->prefix.written));
    *traversal = rest;
    plan->vector_query = query;
    return true;
}

bool vector_query_may_apply(const Plan *plan) {
    const Projection *named = plan->named;
    return !plan->as_written &&
           (!named || (named->direction && !(plan->graph->walked & ~named->direction))) &&
           prefix_may_exist(plan);
}

static bool count_rows(Arena *arena, const PhysicalPlan *plan) {
    VECTOR_EACH(op, &plan->operators) {
        TRY(ALLOCATE_ZEROED(arena, (*op)->rows, 1) &&
            (!(*op)->child || count_rows(arena, (*op)->child)));
        VECTOR_EACH(branch, &(*op)->branches) {
            TRY(count_rows(arena, *branch));
        }
    }
    return true;
}

/* Whether the vector query beats the steps. It holds all its rows, where the steps would stream
 * them. So rows that no barrier has reduced must be few, and it must take joins or a merge to find
 * them. Distinct rows may be many, since they can spill and the steps would hold them too. */
static bool is_worthwhile(const Plan *plan, const Prefix *prefix, const BlockPlan *blocks) {
    Context *context = plan->context;
    bool distinct = blocks->previous && blocks->previous->block->ending == ENDING_AGGREGATE &&
                    blocks->rows <= blocks->previous->rows;
    bool joins = false;
    for (ExpressionId id = 0; id < prefix->plan->count; id++) {
        joins |= prefix->plan->expressions[id].kind == EXPRESSION_EDGE;
    }
    if (prefix->runs_ahead) {
        return joins && blocks->rows <= FEW_ROWS;
    }
    Reducer room = {REDUCE_MIN,
                    .word = LARGER(context->budget.limit / BYTES_PER_WAITING_ROW,
                                   prefix->plan->access->projection->totals[KIND_VERTEX] + 1)};
    return prefix->blocks || (joins && distinct) ||
           ((joins || blocks->merge.keys) && cluster_reduce(context, &room, 1) &&
            blocks->rows < (double)room.word);
}

static bool attempt(const Plan *plan, Projection *projection, VectorUse use, VectorQuery *query,
                    Access **access, bool *holds_earlier_structures) {
    Arena *arena = plan->arena;
    const BlockPlan *blocks;
    TRY(!plan->traversal->steps.items[0]->operands.count ||
        prefix_start_is_heavy(plan, projection));
    TRY((!plan->graph->has_edges || projection_require_edges(projection, DIRECTION_NONE)) &&
        (*access = access_open(arena, projection)));
    *holds_earlier_structures = (*access)->edge_sets.count || (*access)->attributes.count;
    TRY(prefix_translate(plan, *access, &query->prefix));
    TRY((blocks = optimize_query(query->prefix.plan, query->prefix.last, query->prefix.results)) &&
        is_worthwhile(plan, &query->prefix, blocks) &&

        (query->physical = planner_plan(blocks, query->prefix.results)) && access_agree(*access));

    TRY(query->spilled = record_spill_open(arena));
    Execution execution = {arena,        plan->context, query->prefix.plan, &(*access)->numbering,
                           &query->rows, query->spilled};
    query->seconds = -clock_seconds();
    query->bytes_sent = -plan->context->meter.bytes_sent;
    TRY(use == VECTORS_EXPLAIN ||
        ((use == VECTORS_RUN || count_rows(arena, query->physical)) &&
         physical_plan_run(&execution, arena, query->physical, NULL, &query->rows)));
    query->seconds += clock_seconds();
    query->bytes_sent += plan->context->meter.bytes_sent;
    return true;
}

/* Collective. Sets `*again` if memory ran out while structures of earlier queries were held. Those
 * are then freed. */
static bool try_once(Plan *plan, Projection *projection, VectorUse use, bool *again) {
    Context *context = plan->context;
    Phase phase = context->meter.phase;
    Plan trial = *plan;
    Access *access = NULL;
    VectorQuery *query;
    bool holds_earlier_structures = false;
    TRY(ALLOCATE_ZEROED(plan->arena, query, 1) && (trial.arena = arena_child(plan->arena)));
    /* All ranks come here or none, since they go on together after a failure. */
    TRY(cluster_agree(context));
    bool succeeded = attempt(&trial, projection, use, query, &access, &holds_earlier_structures);
    bool agreed = access ? access_agree(access) : cluster_agree(context);
    if (agreed && succeeded) {
        return rewrite_fires(plan, REWRITE_VECTORS) && replace_steps(plan, query);
    }

    arena_close(trial.arena);
    *again = holds_earlier_structures && budget_ran_out(context);
    if (access) {
        (*again ? access_clear : access_close)(access);
    }
    meter_enter(context, phase);

    /* The steps may succeed where the vector query was unsupported or ran out of memory. */
    TRY(agreed || context->error.kind == ERROR_UNSUPPORTED || budget_ran_out(context));
    context_recover(context);
    return true;
}

bool vector_query_try(Plan *plan, Projection *projection, VectorUse use) {
    bool again = false;
    return try_once(plan, projection, use, &again) &&
           (!again || try_once(plan, projection, use, &again));
}
