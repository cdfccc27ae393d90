/* repeat(): unrolled into the pattern, run as a loop of levels, or made a union of its rounds. */
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/gremlin/translation.h"

enum {
    MOST_UNROLLED = 6,
    LARGEST_INCREMENT = 1 << 20,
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

static bool read_induction(Translation *translation, Induction induction) {
    Encoding encoding = {induction.type, .widens = induction.type != VALUE_LONG,
                         .step = (uint64_t)induction.per_level,
                         .bias = (uint64_t)(induction.base - induction.per_level),
                         .most = UINT32_MAX};
    TRY(induction.type && !induction.relative);
    translation->object = (Term){TERM_SCALAR};
    if (!induction.level) {
        translation->object.otherwise = encoding_decode(&encoding, 1);
        return true;
    }
    return expression_add(translation->plan,
                          (Expression){EXPRESSION_COPY, 1, {induction.level}, encoding},
                          &translation->object.id);
}

/* Updates the sack by a sum, difference or product. One side must be a double, since the arithmetic
 * is then that of math(). */
static bool calculate_sack(Translation *translation, const Step *step, Operation operation,
                           Term operand) {
    static const char *const FORMULAS[] = {
        [OPERATION_SUM] = "a + b", [OPERATION_MINUS] = "a - b", [OPERATION_MULT] = "a * b"};
    LogicalPlan *plan = translation->plan;
    Expression math = {EXPRESSION_MATH, 2, .encoding = encoding_of_reals(VALUE_DOUBLE)};
    Formula *formula;
    TRY(operation < LENGTH(FORMULAS) && (!operand.id || operand.otherwise.type == VALUE_ABSENT) &&
        term_expression(plan, translation->sack_value, &math.operands[0]) &&
        term_expression(plan, operand, &math.operands[1]));
    const Encoding *a = &plan->expressions[math.operands[0]].encoding;
    const Encoding *b = &plan->expressions[math.operands[1]].encoding;
    TRY(encoding_is_number(a) && encoding_is_number(b) &&
        (a->type == VALUE_DOUBLE || b->type == VALUE_DOUBLE));
    translation->sack_value = (Term){TERM_SCALAR};
    return (math.formula = ALLOCATE(plan->arena, formula, 1)) &&
           formula_parse(plan->arena, step->syntax, text_of(FORMULAS[operation]), formula) &&
           expression_add(plan, math, &translation->sack_value.id);
}

static bool translate_sack(Translation *translation, const Step *step) {
    Induction *sack = &translation->sack;
    Term operand;
    if (!step->operands.count) {
        translation->object = translation->sack_value;
        return translation->object.kind || read_induction(translation, *sack);
    }
    Operation operation = operation_of_token(step_value(step, 0));
    TRY(translate_first(translation, modulator_traversal(step_modulator(step, "by", 0)),
                        translation->object, true, &operand) &&
        operand.kind == TERM_SCALAR);
    if (sack->type && operation == OPERATION_SUM && !operand.id &&
        value_is_integer(operand.otherwise) && operand.otherwise.word < LARGEST_INCREMENT) {
        sack->type = LARGER(sack->type, (ValueType)operand.otherwise.type);
        sack->base += operand.otherwise.integer;
        translation->sack_value = (Term){0};
        return true;
    }
    sack->type = VALUE_ABSENT;
    if (operation == OPERATION_ASSIGN) {
        translation->sack_value = operand;
        return !translation->in_loop && (!operand.id || operand.otherwise.type == VALUE_ABSENT);
    }
    return calculate_sack(translation, step, operation, operand);
}

/* Only path().count(local) is translated, since a plan knows just the length of a path. */
static bool translate_path(Translation *translation, const Step *step) {
    const Step *next = translation_peek(translation);
    TRY(!step->modulators.count && step_is(next, "count") && step_is_local(next) &&
        read_induction(translation, translation->path_length));
    translation->next++;
    translation->path_length.base++;
    translation->path = NULL;
    return true;
}

static bool is_end(const LogicalPlan *plan, Term edge, Term vertex) {
    const ExpressionId *ends = plan->expressions[edge.id].operands;
    return vertex.kind == TERM_VERTEX && (vertex.id == ends[0] || vertex.id == ends[1]);
}

/* Whether the path has only vertices, and edges that stand between their own ends. Such an edge can
 * only come again if a vertex does. */
static bool is_walk(const LogicalPlan *plan, const PathEntry *last) {
    Term after = {0};
    for (const PathEntry *entry = last; entry->previous; entry = entry->previous) {
        Term object = entry->object;
        TRY(object.kind == TERM_VERTEX ||
            (object.kind == TERM_EDGE && is_end(plan, object, after) &&
             is_end(plan, object, entry->previous->object)));
        after = object;
    }
    return true;
}

static bool translate_simple_path(Translation *translation, const Step *step) {
    ExpressionSet distinct = 0;
    ExpressionId condition;
    TRY(translation->path && !step->modulators.count &&
        is_walk(translation->plan, translation->path));
    for (const PathEntry *entry = translation->path; entry->previous; entry = entry->previous) {
        for (const PathEntry *earlier = entry->previous;
             entry->object.kind == TERM_VERTEX && earlier; earlier = earlier->previous) {
            TRY(earlier->object.kind != TERM_VERTEX ||
                term_compare(translation->plan, entry->object, earlier->object,
                             FOUND_LESS | FOUND_GREATER | FOUND_UNORDERED, &condition));
            distinct |= earlier->object.kind == TERM_VERTEX ? ONLY(condition) : 0;
        }
    }
    if (step_is(step, "simplePath")) {
        translation->pattern.conditions |= distinct;
        return true;
    }
    return expression_all(translation->plan, distinct, &condition) &&
           expression_of(translation->plan, EXPRESSION_NOT, condition, 0, &condition) &&
           translation_require(translation, condition);
}

const TranslationRow LOOP_TRANSLATIONS[] = {
    {"repeat", translate_repeat},
    {"sack", translate_sack},
    {"path", translate_path},
    {"simplePath cyclicPath", translate_simple_path},
    {NULL},
};
