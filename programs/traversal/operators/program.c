#include "programs/traversal/operators/program.h"

#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"

typedef struct ProgramSettings {
    ProgramStep step;
    /* The program runs once in the statement, however often the operator does. */
    bool runs_once;
} ProgramSettings;

typedef struct ProgramState {
    RowBuffer *row_buffer;
    uint64_t *counts; /* By owned vertex, if they are counted. */
} ProgramState;

static bool open_waiting(OperatorState *run) {
    const ProgramSettings *settings = run->settings;
    ProgramState *waiting;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, waiting, 1));
    return (waiting->row_buffer = row_buffer_open(run->arena)) &&
           (!settings->step.counts_traversers ||
            ALLOCATE_ZEROED(waiting->row_buffer->arena, waiting->counts,
                            run->graph->projection->owned));
}

static void add_bulk(uint64_t *count, uint64_t bulk) {
    uint64_t old = __atomic_load_n(count, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(count, &old, add_saturating(old, bulk), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static bool hold_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const ProgramState *waiting = run->state;
    for (size_t row = 0; waiting->counts && row < batch->count; row++) {
        Value object = batch_get(batch, LANE_OBJECT, row);
        if (object.type == VALUE_VERTEX &&
            graph_row(run->graph, object) < run->graph->projection->owned) {
            add_bulk(&waiting->counts[graph_row(run->graph, object)], batch->bulks[row]);
        }
    }
    return row_buffer_add(waiting->row_buffer, batch, run->op->live);
}

static bool count_traversers(const uint64_t *counts, ProgramInput *input) {
    Engine *engine = input->engine;
    Reducer total = {REDUCE_SUM};
    double *traversers;
    TRY(input->traversers =
            ALLOCATE(engine->arena, traversers, mirrors_locals(&engine->projection->mirrors)));
    for (size_t vertex = 0; vertex < engine->projection->owned; vertex++) {
        traversers[vertex] = (double)counts[vertex];
        total.word = add_saturating(total.word, counts[vertex]);
    }
    TRY(engine_reduce(engine, &total, 1) && bulk_check(engine->context, total.word));
    input->total = (double)total.word;
    return engine_update_mirrors(engine, traversers, sizeof *traversers);
}

static bool check_unwritten(const OperatorState *run, const ProgramStep *step) {
    VECTOR_EACH(name, &step->properties) {
        TRY(!graph_was_written(run->graph, *name) ||
            syntax_fail(
                run->context, run->op->step->syntax, ERROR_UNSUPPORTED,
                "%s() cannot compute \"%s\", which an earlier step has written; give one of "
                "them another name",
                run->op->step->kind->name, *name));
    }
    return program_input_check_topology(run);
}

static bool compute(OperatorState *run, const ProgramStep *step, const uint64_t *counts) {
    Arena *scratch;
    TRY(check_unwritten(run, step) && (scratch = arena_child(run->arena)));
    Engine engine = engine_of(scratch, run->graph->projection);
    Links links = {0};
    TRY(!step->input.edges.traversal || program_input_edges(run, &engine, &step->input, &links));

    ProgramInput input = {&engine, step->settings, links.selection};
    Answer answer = {0};
    TRY((!counts || count_traversers(counts, &input)) && step->run(&input, &answer));
    for (size_t i = 0; i < step->properties.count; i++) {
        TRY(graph_set_computed(run->graph, step->properties.items[i], answer.columns.items[i]));
    }
    if (answer.unconverged) {
        warn(run->context, "%s() stopped before it converged", run->op->step->kind->name);
    }
    arena_close(scratch);
    return true;
}

static bool run_program(OperatorState *run) {
    const ProgramSettings *settings = run->settings;
    const ProgramState *waiting = run->state;
    OperatorState *shared;
    TRY(shared = run_shared_in_statement(run));
    TRY(shared->state || compute(run, &settings->step, waiting->counts));
    shared->state = settings->runs_once ? shared : NULL;

    BatchSource batch_source;
    TRY(batch_source_of_row_buffer(waiting->row_buffer, &batch_source) &&
        run_emit_source(run, batch_source));
    arena_close(waiting->row_buffer->arena);
    return true;
}

bool lower_program(Lowering *lowering, ProgramStep program) {
    static const OperatorKind PROGRAM = {"vertex program",     OPERATOR_SCOPES,
                                         .absorb = hold_rows,  .finish = run_program,
                                         .open = open_waiting, .analyse = program_input_analyse};
    program.counts_traversers &= !lowering->scoped;
    Operator op = {&PROGRAM, .reads = program.counts_traversers ? LANE(LANE_OBJECT) : 0,
                   .effects = true};
    TRY(!program.counts_traversers || lower_to_owner(lowering, LANE_OBJECT));
    TRY(!program.input.edges.traversal || lower_edge_input(lowering, &op, &program.input));
    VECTOR_EACH(name, &program.properties) {
        TRY(graph_need_computed(lowering->graph, *name, program.types));
    }
    ProgramSettings settings = {program, lowering->scoped};
    return lowering_add(lowering, op, &settings, sizeof settings);
}
