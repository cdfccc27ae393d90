/* order() with a limit after it. The plan only drops the rows that cannot be among the first, so
 * the steps themselves still sort, and what they read late is read for few rows. */
#include "programs/traversal/gremlin/translation.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/range.h"

static bool read_limit(const Translation *translation, const Step *step, bool local,
                       uint64_t *limit) {
    Window window;
    TRY(step_among(step, "limit range") && step_is_local(step) == local &&
        range_window(translation->source->context, step, &window));
    *limit = window.high;
    return window.high > 0 && window.high <= INT32_MAX;
}

static bool add_tie_key(RowRanking *ranking, ExpressionId id) {
    for (int i = 0; i < ranking->key_count; i++) {
        if (ranking->keys[i] == id) {
            return true;
        }
    }
    TRY(ranking->key_count < MOST_OPERANDS);
    ranking->keys[ranking->key_count++] = id;
    ranking->tie_key_count++;
    return true;
}

/* Adds the keys by which the steps break ties; see operators/ties.h. Unless they are `needed`, it
 * gives up on ids that would take a large dictionary. */
static bool add_tie_keys(LogicalPlan *plan, Term object, bool needed, RowRanking *ranking) {
    Term term = object.kind == TERM_ENTRY ? object.items[0] : object;
    const Expression *edge = &plan->expressions[term.id];
    const Attribute *ids;
    ExpressionId id;
    if (!term_is_element(term)) {
        return term_expression(plan, term, &id) && add_tie_key(ranking, id);
    }
    TRY(needed || ((ids = attribute_open_cheaply(plan->access, KIND_VERTEX, ATTRIBUTE_ID, "")) &&
                   ids->coded));
    if (term.kind == TERM_VERTEX) {
        return term_attribute(plan, term, ATTRIBUTE_ID, "", &id) && add_tie_key(ranking, id);
    }
    return (edge->either_way ? term_attribute(plan, term, ATTRIBUTE_TAIL, "", &id)
                             : term_attribute(plan, (Term){TERM_VERTEX, edge->operands[0]},
                                              ATTRIBUTE_ID, "", &id)) &&
           add_tie_key(ranking, id) && term_attribute(plan, term, ATTRIBUTE_REFERENCE, "", &id) &&
           add_tie_key(ranking, id);
}

/* For a ranking that the steps finish: adds the tie keys if it can, and keeps ties unless those
 * keys decide everything. They do not where rows of one object may differ in their labels. */
static bool leave_ties_to_steps(const Translation *translation, RowRanking *ranking) {
    Term object = translation->object;
    ranking->keeps_ties = ranking->keeps_ties ||
                          !add_tie_keys(translation->plan, object, false, ranking) ||
                          translation->source->labels.count || object.kind == TERM_ENTRY;
    return true;
}

/* Rows with the same object tie in all keys, so an exact ranking keeps any one of them. Labels that
 * the object does not determine are therefore lost. */
static void lose_undecided_labels(Translation *translation) {
    const LogicalPlan *plan = translation->plan;
    Term object = translation->object;
    ExpressionSet decided = (ONLY(translation->first_own) - 1) | ONLY(translation->inlined_parent);
    if (term_is_element(object)) {
        const Expression *element = &plan->expressions[object.id];
        decided |=
            ONLY(object.id) |
            (element->either_way ? 0 : ONLY(element->operands[0]) | ONLY(element->operands[1]));
    }
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        if (term_variables(plan, translation->labels[i]) & ~decided) {
            translation->labels[i] = (Term){TERM_LOST};
        }
    }
    translation_forget_history(translation);
}

/* Reads the keys of an order(). Those from the first that has no codes on are left to the step.
 * Rows without a key are dropped, unless `conditions` is given: it then collects the tests that the
 * keys are present. */
static bool read_keys(Translation *translation, const Step *order, RowRanking *ranking,
                      ExpressionSet *conditions) {
    bool compares = true;
    for (size_t i = 0; i == 0 || step_modulator(order, "by", i); i++) {
        const Modulator *by = step_modulator(order, "by", i);
        ExpressionId id = 0;
        Term key;
        TRY(!(by && value_is_token(by->order, "Order.shuffle")) &&
            translate_first(translation, modulator_traversal(by), translation->object, !conditions,
                            &key) &&
            key.kind > TERM_LOST);
        if (key.optional && conditions) {
            TRY(expression_test(translation->plan, key.id, PRESENT_CODES, &id));
            *conditions |= ONLY(id);
        }
        compares =
            compares && ranking->key_count < MOST_OPERANDS &&
            (key.kind == TERM_VERTEX ? term_attribute(translation->plan, key, ATTRIBUTE_ID, "", &id)
                                     : term_expression(translation->plan, key, &id));
        if (compares) {
            ranking->keys[ranking->key_count] = id;
            ranking->descending[ranking->key_count++] =
                by && value_is_token(by->order, "Order.desc");
        }
    }
    ranking->keeps_ties |= !compares;
    return ranking->key_count > (conditions != NULL);
}

/* Finds the limit that follows an order(), from the step at `place` on. Steps between the two may
 * drop rows, so their conditions are applied before the ranking. They must not multiply rows. */
static bool find_limit(Translation *translation, size_t place, uint64_t *limit) {
    Translation ahead = *translation;
    uint64_t skipped = 0;
    ahead.pattern = (GraphPattern){0};
    ahead.first_free = ahead.plan->count;
    for (ahead.next = place;
         translation_peek(&ahead) && !step_is_barrier(translation_peek(&ahead));) {
        TRY(!step_is(translation_peek(&ahead), "aggregate") && translate_next_step(&ahead));
    }
    if (step_is(translation_peek(&ahead), "skip") &&
        translation_peek(&ahead)->operands.count == 1) {
        skipped = (uint64_t)LARGER(step_value(translation_peek(&ahead), 0).integer, 0);
        ahead.next++;
    }

    bool functional;
    TRY(read_limit(translation, translation_peek(&ahead), false, limit) &&
        ahead.blocks == translation->blocks &&
        graph_pattern_is_functional(ahead.plan, &ahead.pattern, ahead.same, &functional) &&
        functional);
    graph_pattern_merge(&translation->pattern, &ahead.pattern);
    memcpy(translation->same, ahead.same, sizeof ahead.same);
    *limit += skipped;
    return true;
}

static bool rank_entries(Translation *translation, const Step *order, RowRanking *ranking) {
    Translation ahead = *translation;
    ahead.next++;
    if (step_is(translation_peek(&ahead), "select") &&
        translation_peek(&ahead)->operands.count == 1 &&
        step_value(translation_peek(&ahead), 0).type == VALUE_TOKEN) {
        ahead.next++;
    }
    bool unfolds = step_is(translation_peek(&ahead), "unfold");
    ahead.next += unfolds;
    translation->object.kind = TERM_ENTRY;
    ranking->keeps_ties = true;
    TRY(read_limit(translation, translation_peek(&ahead), !unfolds, &ranking->limit) &&
        read_keys(translation, order, ranking, NULL));
    translation->object.kind = TERM_GROUPS;
    return true;
}

/* Ranks within groups, for group().by(key).by(order().limit(n)...). A group must keep some member
 * even if none has the sort keys, so members that lack one sort last instead of being dropped. */
static bool rank_members(Translation *translation, const Step *group, RowRanking *ranking) {
    const Traversal *steps = modulator_traversal(step_modulator(group, "by", 1));
    ExpressionSet conditions = 0;
    Term key;
    TRY(!group->operands.count && steps && steps->steps.count >= 2 &&
        step_is(steps->steps.items[0], "order") && !step_is_local(steps->steps.items[0]) &&
        read_limit(translation, steps->steps.items[1], false, &ranking->limit));
    TRY(translate_first(translation, modulator_traversal(step_modulator(group, "by", 0)),
                        translation->object, true, &key) &&
        (key.kind == TERM_SCALAR || key.kind == TERM_VERTEX) && key.id);
    ranking->group = key.id;
    ranking->key_count = 1;
    ranking->descending[0] = true;
    return read_keys(translation, steps->steps.items[0], ranking, &conditions) &&
           expression_all(translation->plan, conditions, &ranking->keys[0]) &&
           leave_ties_to_steps(translation, ranking);
}

/* order().limit(n) within the plan. No step will apply the limit afterwards, so all keys must have
 * codes. A ranking without groups takes two blocks: one thins out the rows on each rank, and the
 * next brings the rest together as one group. */
bool translate_order(Translation *translation, const Step *step) {
    const Step *limit = translation_peek(translation);
    Term key = translation->group_key;
    QueryBlock block = {.ending = ENDING_TOP,
                        .ranking.group = key.kind ? key.id : translation->inlined_parent};
    RowRanking *ranking = &block.ranking;
    TRY(!translation->has_order && !step_is_local(step) && step_is(limit, "limit") &&
        read_limit(translation, limit, false, &ranking->limit) &&
        (!key.kind || (key.id && key.kind != TERM_EDGE)));
    translation->next++;
    translation->has_order = true;
    TRY(read_keys(translation, step, ranking, NULL) && !ranking->keeps_ties &&
        add_tie_keys(translation->plan, translation->object, true, ranking));
    lose_undecided_labels(translation);
    TRY(translation->depth || ranking->group ||
        (translation_end_block(translation, block) &&
         expression_all(translation->plan, 0, &ranking->group)));
    ranking->is_exact = true;
    return translation_end_block(translation, block);
}

bool translate_ranking(Translation *translation) {
    const Step *step = translation_peek(translation);
    QueryBlock block = {.ending = ENDING_TOP};
    bool spread = translation->object.kind == TERM_GROUPS;
    TRY(!translation->has_order); /* An earlier order would decide among ties. */
    if (step_is(step, "group") && !spread) {
        TRY(rank_members(translation, step, &block.ranking));
    } else {
        TRY(step_is(step, "order") && step_is_local(step) == spread);
        TRY(spread ? rank_entries(translation, step, &block.ranking)
                   : find_limit(translation, translation->next + 1, &block.ranking.limit) &&
                         read_keys(translation, step, &block.ranking, NULL) &&
                         leave_ties_to_steps(translation, &block.ranking));
    }
    return translation_end_block(translation, block);
}

/* The steps break ties by the whole maps, so all ties are kept. */
bool translate_ranking_of_maps(Translation *translation) {
    Translation ahead = *translation;
    Traversal project = {{translation->traversal->steps.items + ahead.next++, 1}};
    const Step *order = translation_peek(&ahead);
    QueryBlock block = {.ending = ENDING_TOP, .ranking.keeps_ties = true};
    TRY(step_is(project.steps.items[0], "project") && step_is(order, "order") &&
        !step_is_local(order) && !translation->has_order &&
        translation->object.kind != TERM_GROUPS &&
        !traversal_has(&project, STEP_WRITES | STEP_AFFECTS));

    translation_forget_history(&ahead);
    TRY(translate_map_items(&ahead, project.steps.items[0], true) &&
        find_limit(&ahead, ahead.next + 1, &block.ranking.limit) &&
        read_keys(&ahead, order, &block.ranking, NULL));
    ahead.object = translation->object;
    ahead.next = translation->next;
    *translation = ahead;
    return translation_end_block(translation, block);
}
