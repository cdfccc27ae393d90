/* Steps that aggregate. */
#include "programs/traversal/gremlin/translation.h"

enum {
    MOST_LOOKED_UP_KEYS = 1 << 20
};

static void lose_labels(Translation *translation) {
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        translation->labels[i] = (Term){translation->depth ? TERM_LOST : TERM_NONE};
    }
    translation_forget_history(translation);
}

static bool read_measure(const Translation *translation, const Step *step, Aggregation *aggregation,
                         Encoding *encoding) {
    Term object = translation->object;
    *encoding = ENCODING_OF_COUNTS;
    aggregation->measure = step_is(step, "count")  ? MEASURE_COUNT
                           : step_is(step, "sum")  ? MEASURE_SUM
                           : step_is(step, "mean") ? MEASURE_MEAN
                           : step_is(step, "min")  ? MEASURE_MIN
                                                   : MEASURE_MAX;
    TRY(step_among(step, "count sum mean min max") && !step_modulator(step, "with", 0));
    if (aggregation->measure == MEASURE_COUNT) {
        return step_is_local(step) == (object.kind == TERM_GROUPS);
    }

    TRY(!step_is_local(step) &&
        (!object.id || object.otherwise.type == VALUE_ABSENT ||
         aggregation->measure == MEASURE_MEAN) &&
        term_expression(translation->plan, object, &aggregation->operand));
    *encoding = translation->plan->expressions[aggregation->operand].encoding;
    if (aggregation->measure == MEASURE_MIN || aggregation->measure == MEASURE_MAX) {
        return true;
    }
    TRY(encoding_is_number(encoding) &&
        (!encoding->widens || aggregation->measure == MEASURE_MEAN));
    *encoding = aggregation->measure == MEASURE_MEAN ? encoding_of_reals(VALUE_DOUBLE)
                : encoding_is_real(encoding)         ? *encoding
                                             : (Encoding){encoding->type, .widens = true, .step = 1,
                                                          .bias = SIGN_BIT, .most = UINT64_MAX};
    return true;
}

static bool end_with_measure(Translation *translation, Aggregation aggregation, Encoding encoding,
                             Term *result) {
    *result = (Term){TERM_SCALAR};
    TRY(expression_add(translation->plan, (Expression){EXPRESSION_INPUT, .encoding = encoding},
                       &result->id));
    aggregation.result = result->id;
    translation->has_order = false;
    lose_labels(translation);
    return translation_end_block(translation,
                                 (QueryBlock){.ending = ENDING_AGGREGATE, aggregation});
}

/* A count is absent where it has no rows. This makes it 0 there. */
static bool count_or_zero(LogicalPlan *plan, ExpressionId *count) {
    Expression constant = {EXPRESSION_CONSTANT, .encoding = ENCODING_OF_COUNTS, .constant = 1};
    ExpressionId zero;
    return expression_add(plan, constant, &zero) &&
           expression_of(plan, EXPRESSION_COALESCE, *count, zero, count);
}

static bool translate_reduction(Translation *translation, const Step *step) {
    Aggregation aggregation = {0};
    Encoding encoding;
    ExpressionId id;
    TRY(!translation->group_key.kind && (!translation->in_loop || translation->depth) &&
        read_measure(translation, step, &aggregation, &encoding));
    if (!translation->depth) {
        return end_with_measure(translation, aggregation, encoding, &translation->object);
    }
    TRY(translation_subquery(translation, aggregation, encoding, &id));
    lose_labels(translation);
    translation->object = (Term){TERM_SCALAR, id};
    if (aggregation.measure != MEASURE_COUNT) {
        return translation_require_present(translation, id);
    }
    return count_or_zero(translation->plan, &translation->object.id);
}

/* fold() followed by a local reduction, such as sum(local), is that reduction of the stream. */
static bool translate_fold(Translation *translation, const Step *step) {
    TRY(!step->operands.count && translation_peek(translation) &&
        step_is_local(translation_peek(translation)));
    Step reduction = *translation_peek(translation);
    reduction.operands.count = 0;
    translation->next++;
    return translate_reduction(translation, &reduction);
}

/* After a dedup(), a term is known only if it is made of keys or of the parent's variables. Any
 * other depends on which traverser came first, and is lost. */
static void keep_if_grouped(const Translation *translation, Aggregation *aggregation, Term *term) {
    ExpressionSet own = ~(ONLY(translation->first_own) - 1);
    if (term->kind > TERM_LOST && (term_variables(translation->plan, *term) & own) &&
        !term_group(translation->plan, aggregation, false, term)) {
        *term = (Term){TERM_LOST};
    }
}

static bool translate_dedup(Translation *translation, const Step *step) {
    QueryBlock block = {.ending = ENDING_AGGREGATE};
    Term key;
    TRY(!step_is_local(step) && (!translation->in_loop || translation->depth));
    TRY(step_value(step, step->operands.count - 1).type == VALUE_STRING
            ? translate_distinct_names(translation, step, &key)
            : translate_first(translation, modulator_traversal(step_modulator(step, "by", 0)),
                              translation->object, true, &key));
    TRY(term_group(translation->plan, &block.aggregation, true, &key) &&
        (!translation->group_key.kind ||
         term_group(translation->plan, &block.aggregation, true, &translation->group_key)));

    keep_if_grouped(translation, &block.aggregation, &translation->object);
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        keep_if_grouped(translation, &block.aggregation, &translation->labels[i]);
    }
    translation_forget_history(translation);
    return translation_end_block(translation, block);
}

/* Translates the second by() of a group(), which ends with a reduction. A group whose members are
 * all dropped still has a count of 0, so if the by() may drop members, the keys are found
 * separately, as seeds. */
static bool translate_members(Translation *translation, const Traversal *steps,
                              Aggregation *aggregation, Encoding *encoding) {
    Translation before = *translation;
    QueryBlock seeds = {.ending = ENDING_AGGREGATE};
    TRY(steps && steps->steps.count);
    translation->first_free = translation->plan->count;
    TRY(translate_steps(translation, steps, 0, steps->steps.count - 1) &&
        read_measure(translation, steps->steps.items[steps->steps.count - 1], aggregation,
                     encoding));
    if (aggregation->measure != MEASURE_COUNT ||
        (translation->blocks == before.blocks &&
         memcmp(&translation->pattern, &before.pattern, sizeof before.pattern) == 0)) {
        return true;
    }
    TRY(term_group(before.plan, &seeds.aggregation, true, &before.group_key) &&
        translation_end_block(&before, seeds));
    aggregation->seeds = before.blocks;
    return true;
}

/* Translates one by() of a project() of a group's folded members, as a query of its own. It is
 * either a local reduction such as count(local), or unfold(), some steps and a reduction. */
static bool look_up_measure(Translation *folded, const Traversal *steps, ExpressionId group,
                            Term *item) {
    Translation members = *folded;
    QueryBlock block = {.ending = ENDING_AGGREGATE};
    Expression lookup = {EXPRESSION_MEMBER, 1, {group}};
    TRY(steps && steps->steps.count);
    Step last = *steps->steps.items[steps->steps.count - 1];
    TRY(steps->steps.count == 1
            ? step_is_local(&last)
            : step_is(steps->steps.items[0], "unfold") && !step_is_local(&last));
    last.operands.count = 0;
    members.first_free = members.plan->count;
    lose_labels(&members);
    TRY(translate_steps(&members, steps, 1, steps->steps.count - 1) &&
        read_measure(&members, &last, &block.aggregation, &lookup.encoding) &&
        term_group(members.plan, &block.aggregation, true, &members.group_key) &&
        translation_end_block(&members, block));
    memcpy(folded->same, members.same, sizeof members.same);
    lookup.block = members.blocks;
    *item = (Term){TERM_SCALAR, .optional = block.aggregation.measure != MEASURE_COUNT};
    return expression_add(members.plan, lookup, &item->id) &&
           (item->optional || count_or_zero(members.plan, &item->id));
}

/* Translates group().by(key).by(fold().project(...)). The groups are found once, and each item of
 * the map is looked up by the group's key. */
static bool translate_measures(Translation *translation, const Traversal *steps, Term *entry) {
    const Step *project = steps->steps.items[steps->steps.count - 1];
    Aggregation groups = {.measure = MEASURE_COUNT};
    Translation folded = *translation;
    Term count;
    Value *keys;
    Term *items;
    TRY(entry->id &&
        (entry->kind == TERM_VERTEX ||
         (entry->kind == TERM_SCALAR &&
          translation->plan->expressions[entry->id].encoding.most < MOST_LOOKED_UP_KEYS)) &&
        project->operands.count <= MOST_OPERANDS);
    folded.first_free = folded.plan->count;
    TRY(translate_steps(&folded, steps, 0, steps->steps.count - 2) &&
        term_group(translation->plan, &groups, true, entry));
    TRY(ALLOCATE(translation->plan->arena, keys, project->operands.count) &&
        ALLOCATE(translation->plan->arena, items, project->operands.count));
    for (size_t i = 0; i < project->operands.count; i++) {
        keys[i] = step_value(project, i);
        TRY(look_up_measure(&folded, modulator_traversal(step_by_in_turn(project, i)), entry->id,
                            &items[i]));
    }
    memcpy(translation->same, folded.same, sizeof folded.same);
    entry[1] = (Term){TERM_MAP, .count = project->operands.count, .keys = keys, .items = items};
    return end_with_measure(translation, groups, ENCODING_OF_COUNTS, &count);
}

static bool projects_fold(const Traversal *steps) {
    size_t count = steps ? steps->steps.count : 0;
    return count >= 2 && step_is(steps->steps.items[count - 2], "fold") &&
           !steps->steps.items[count - 2]->operands.count &&
           step_is(steps->steps.items[count - 1], "project");
}

static bool translate_group(Translation *translation, const Step *step) {
    const Modulator *second = step_modulator(step, "by", 1);
    Aggregation aggregation = {.measure = MEASURE_COUNT};
    Encoding encoding = ENCODING_OF_COUNTS;
    Term *entry;
    TRY(!step->operands.count && !translation->depth && !translation->in_loop &&
        !translation->group_key.kind && ALLOCATE(translation->plan->arena, entry, 2));
    TRY(translate_first(translation, modulator_traversal(step_modulator(step, "by", 0)),
                        translation->object, true, &entry[0]) &&
        entry[0].kind > TERM_LOST);
    translation->group_key = entry[0];
    if (projects_fold(modulator_traversal(second))) {
        TRY(translate_measures(translation, second->traversal, entry));
    } else {
        TRY(step_is(step, "groupCount") ||
            (modulator_traversal(second) && second->operands.items->traversal &&
             translate_members(translation, second->traversal, &aggregation, &encoding)));
        entry[0] = translation->group_key;
        TRY(term_group(translation->plan, &aggregation, true, &entry[0]) && aggregation.key_count &&
            end_with_measure(translation, aggregation, encoding, &entry[1]));
    }
    translation->group_key = (Term){0};
    translation->object = (Term){TERM_GROUPS, .count = 2, .items = entry};
    return true;
}

static bool translate_unfold(Translation *translation, const Step *step) {
    (void)step;
    TRY(translation->object.kind == TERM_GROUPS);
    translation->object.kind = TERM_ENTRY;
    return true;
}

const TranslationRow BARRIER_TRANSLATIONS[] = {
    {"count sum mean min max", translate_reduction},
    {"fold", translate_fold},
    {"dedup", translate_dedup},
    {"order", translate_order},
    {"group groupCount", translate_group},
    {"unfold", translate_unfold},
    {NULL},
};
