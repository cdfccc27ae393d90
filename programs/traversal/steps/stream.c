/* Steps that work on the stream as a whole, and leave its objects as they are. */
#include "base/compare.h"
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/draw.h"
#include "programs/traversal/operators/merge.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/steps/range.h"

bool range_window(Context *context, const Step *step, Window *window) {
    size_t first = step_value(step, 0).type == VALUE_TOKEN;
    int64_t number = first < step->operands.count ? step_value(step, first).integer : 1;
    int64_t low = step_is(step, "range") || step_is(step, "skip") ? number : 0;
    int64_t high = step_is(step, "range")  ? step_value(step, first + 1).integer
                   : step_is(step, "skip") ? -1
                   : step_is(step, "tail") ? LARGER(number, 0)
                                           : number;
    *window = (Window){(uint64_t)LARGER(low, 0), (uint64_t)high, step_is(step, "tail")};
    return (low >= -1 && high >= -1 && (high == -1 || low <= high)) ||
           step_fail(context, step, "%ld to %ld is not a range", low, high);
}

static bool counts_from_start(const Step *step) {
    return step_among(step, "limit skip range") && !step_is_local(step);
}

/* Windows that follow each other are one, so that skip(a).limit(b) is a page of the sequence that
 * range() cuts. */
static bool lower_range(Lowering *lowering, Step *step) {
    Window window;
    TRY(range_window(lowering->context, step, &window));
    while (!window.from_end && counts_from_start(lowering_peek(lowering))) {
        Window inner;
        TRY(range_window(lowering->context, lowering_peek(lowering), &inner));
        lowering_skip(lowering);
        window.high = SMALLER(window.high, add_saturating(window.low, inner.high));
        window.low = SMALLER(window.high, add_saturating(window.low, inner.low));
    }
    return lower_window(lowering, window);
}

static bool lower_order(Lowering *lowering, Step *step) {
    Ordering ordering = {0};
    bool shuffles = false;
    Ties *ties = NULL;
    TRY(lowering->stream.order == ORDER_SINGLE || (ties = lower_ties(lowering)));
    for (size_t i = 0; i == 0 || step_modulator(step, "by", i); i++) {
        const Modulator *by = step_modulator(step, "by", i);
        SortKey key = {.descending = by && value_is_token(by->order, "Order.desc"),
                       .order = value_order};
        TRY(lower_by(lowering, by, lowering->object, &key.lane) &&
            lower_require(lowering, key.lane, true));
        TRY(lower_detach(lowering, key.lane) && VECTOR_PUSH(lowering->arena, &ordering, key));

        /* As in TinkerPop, a shuffle undoes the keys before it. */
        shuffles = by && value_is_token(by->order, "Order.shuffle");
        ordering.count = shuffles ? 0 : ordering.count;
    }
    SortKey draw = {.order = value_order};
    TRY(!shuffles ||
        (lower_draw(lowering, &draw.lane) && VECTOR_PUSH(lowering->arena, &ordering, draw)));
    return lower_sort(lowering, ordering, ties);
}

static bool lower_distinct(Lowering *lowering, Step *step) {
    const Modulator *by = step_modulator(step, "by", 0);
    Lane key = lowering->object;
    TRY(!by ||
        (lower_by(lowering, by, lowering->object, &key) && lower_require(lowering, key, true)));
    return lower_dedup(lowering, LANE(key));
}

static bool lower_waiting(Lowering *lowering, Step *step) {
    (void)step;
    return lower_barrier(lowering);
}

static bool lower_nothing(Lowering *lowering, Step *step) {
    (void)lowering;
    (void)step;
    return true;
}

/* discard() is a filter, and not limit(0), which would keep the steps before it from running. A
 * driver's iterate() sends it, and must hear of their errors. */
static bool lower_none(Lowering *lowering, Step *step) {
    (void)step;
    return lower_drop_all(lowering);
}

const StepKind STREAM_STEPS[] = {
    {"limit", "Scope.global? integer", NULL, "keeps the first so many traversers", STEP_KEEPS,
     .lower = lower_range},
    {"skip", "Scope.global? integer", NULL, "drops them", STEP_KEEPS, .lower = lower_range},
    {"range", "Scope.global? integer integer", NULL,
     "keeps those from one position up to another; -1 is the end", STEP_KEEPS,
     .lower = lower_range},
    {"tail", "Scope.global? integer?", NULL, "keeps the last so many, or the last one", STEP_KEEPS,
     .lower = lower_range},
    {"order", "Scope.global?", "by*", "sorts the traversers", STEP_KEEPS, .lower = lower_order},
    {"dedup", "Scope.global?", "by", "keeps the first traverser of each object", STEP_KEEPS,
     .lower = lower_distinct},
    {"barrier", "integer?", NULL, "waits for all traversers, and merges equal ones", STEP_KEEPS,
     .lower = lower_waiting},
    {"identity", "", NULL, "the object", STEP_KEEPS, .lower = lower_nothing},
    {"discard", "", NULL, "drops all traversers", STEP_KEEPS, .lower = lower_none},
    {"none", "", NULL, "discard()", STEP_KEEPS, .lower = lower_none},
    {NULL},
};
