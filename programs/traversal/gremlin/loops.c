/* repeat(): unrolled into the pattern, run as a loop of levels, or made a union of its rounds. */
#include "programs/traversal/gremlin/translation.h"

enum {
    MOST_UNROLLED = 6,
};

static const Traversal *body_of(const Step *repeat) {
    return repeat->operands.items[repeat->operands.count - 1].traversal;
}

static bool ends_with_dedup(const Traversal *body) {
    const Step *last = body->steps.count ? body->steps.items[body->steps.count - 1] : NULL;
    return step_is_bare(last, "dedup");
}

/* The n of times(n), or of an until(loops().is(n)) that does the same. NULL without either. */
static const Operand *rounds_of(const Modulator *exit) {
    const Operand *operand = exit && exit->operands.count ? exit->operands.items : NULL;
    if (!operand || strcmp(exit->name, "times") == 0) {
        return operand;
    }

    const Traversal *test = operand->traversal;
    bool counts = strcmp(exit->name, "until") == 0 && test && test->steps.count == 2 &&
                  step_is_bare(test->steps.items[0], "loops") &&
                  step_is(test->steps.items[1], "is");
    operand = counts ? test->steps.items[1]->operands.items : NULL;
    return operand && value_is_integer(operand->value) && operand->value.integer > 0 ? operand
                                                                                     : NULL;
}

/* The modulator that ends the loop after a number of rounds, or NULL. */
static const Modulator *find_times(const Step *repeat) {
    VECTOR_EACH(exit, &repeat->modulators) {
        if (rounds_of(exit)) {
            return exit;
        }
    }
    return NULL;
}

/* Adds every round of a short loop to the pattern, where they can be joined in any order. */
static bool unroll(Translation *translation, const Step *step, const Modulator *times) {
    const Traversal *body = body_of(step);
    int64_t rounds = LARGER(rounds_of(times)->value.integer, !times->leads);
    const QueryBlock *blocks = translation->blocks;
    TRY(rounds <= MOST_UNROLLED);
    VECTOR_EACH(inner, &body->steps) {
        TRY(!step_is_barrier(*inner) && !step_is(*inner, "aggregate"));
    }
    for (int64_t i = 0; i < rounds; i++) {
        TRY(translate_steps(translation, body, 0, body->steps.count));
    }
    return translation->blocks == blocks;
}

static void enter_loop(Translation *inner, ExpressionId current) {
    inner->object = (Term){TERM_VERTEX, current};
    inner->blocks = NULL;
    inner->pattern = (GraphPattern){0};
    inner->in_loop = true;
    inner->first_free = inner->plan->count;
    inner->path = NULL;
    inner->sack_value = (Term){0};
    inner->path_length = (Induction){inner->path_length.type, true};
    inner->sack = (Induction){inner->sack.type, true};
}

/* Updates an induction for the loop, whose body adds `round` to it. It becomes unknown if the body
 * widens its type, since a row that leaves before any round keeps the old type, or if it already
 * depends on another loop. */
static void leave_loop(Induction *induction, Induction round, ExpressionId level) {
    if (round.type != induction->type || (round.base && induction->level)) {
        induction->type = VALUE_ABSENT;
    } else if (round.base) {
        induction->level = level;
        induction->per_level = round.base;
    }
}

static bool translate_exits(Translation *translation, const Step *step, Recursion *recursion) {
    static const char *const NAMES[] = {"times", "until", "emit"};
    for (size_t i = 0; i < 2 * LENGTH(NAMES); i++) {
        const Modulator *modulator = step_modulator(step, NAMES[i % LENGTH(NAMES)], 0);
        if (!modulator || modulator->leads != (i >= LENGTH(NAMES))) {
            continue;
        }
        const Operand *operand = modulator->operands.count ? modulator->operands.items : NULL;
        LoopExit *exit = &recursion->exits[recursion->exit_count++];
        Translation inner = *translation;
        *exit = (LoopExit){modulator->leads, strcmp(modulator->name, "emit") == 0};
        enter_loop(&inner, recursion->current);
        if (rounds_of(modulator)) {
            exit->times = rounds_of(modulator)->value.integer;
        } else if (operand) {
            TRY(operand->traversal &&
                translate_exists(&inner, operand->traversal, &exit->condition));
            memcpy(translation->same, inner.same, sizeof inner.same);
        }
    }
    return true;
}

static bool translate_body(Translation *translation, const Step *step, Recursion *recursion) {
    const Traversal *body = body_of(step);
    Translation inner = *translation;
    TRY(!recursion->visits_once || (!translation->depth && !translation->group_key.kind));
    for (size_t i = 0; i + recursion->visits_once < body->steps.count; i++) {
        TRY(!step_is_barrier(body->steps.items[i]));
    }
    enter_loop(&inner, recursion->current);
    TRY(translate_steps(&inner, body, 0, body->steps.count - recursion->visits_once) &&
        !inner.blocks && inner.object.kind == TERM_VERTEX && inner.pattern.edges);
    recursion->body = inner.pattern;
    recursion->next = inner.object.id;
    memcpy(translation->same, inner.same, sizeof inner.same);
    leave_loop(&translation->path_length, inner.path_length, recursion->level);
    leave_loop(&translation->sack, inner.sack, recursion->level);
    return true;
}

static bool translate_recursion(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    const Modulator *times = find_times(step);
    QueryBlock block = {.ending = ENDING_LOOP,
                        .recursion = {translation->object.id,
                                      .visits_once = ends_with_dedup(body_of(step)),
                                      .may_not_end = translation->depth && !times}};
    Recursion *recursion = &block.recursion;
    TRY(!translation->in_loop && translation->object.kind == TERM_VERTEX &&
        (times || step->modulators.count));
    TRY(expression_add(plan, (Expression){EXPRESSION_VERTEX}, &recursion->current) &&
        expression_add(plan, (Expression){EXPRESSION_INPUT, .encoding = ENCODING_OF_COUNTS},
                       &recursion->level));

    /* Which traverser a dedup() in the body keeps is not known, so nothing may be read of it. */
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS && recursion->visits_once; i++) {
        translation->labels[i].kind = translation->labels[i].kind ? TERM_LOST : TERM_NONE;
    }
    TRY(translate_exits(translation, step, recursion) &&
        translate_body(translation, step, recursion));
    translation_note_hop(translation);
    translation->object = (Term){TERM_VERTEX, recursion->current};
    translation->path = NULL;
    translation->sack_value = (Term){0};
    return translation_end_block(translation, block);
}

/* Tries unrolling, then a loop of levels, and then a union with a branch for each number of rounds.
 * The last serves a short loop with emit() that reads paths, which levels do not keep. */
static bool translate_repeat(Translation *translation, const Step *step) {
    const Modulator *times = find_times(step);
    const Modulator *emit = step_modulator(step, "emit", 0);
    Translation tried = *translation;
    if (times && step->modulators.count == 1 && unroll(&tried, step, times)) {
        *translation = tried;
        return true;
    }
    tried = *translation;
    if (translate_recursion(&tried, step)) {
        *translation = tried;
        return true;
    }
    return times && !times->leads && emit && !emit->operands.count && step->modulators.count == 2 &&
           rounds_of(times)->value.integer <= MOST_UNROLLED &&
           translate_rounds_as_union(translation, body_of(step), !emit->leads,
                                     LARGER(rounds_of(times)->value.integer, 1));
}

const TranslationRow LOOP_TRANSLATIONS[] = {
    {"repeat", translate_repeat},
    {NULL},
};
