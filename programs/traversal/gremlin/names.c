/* Steps that give or use names: labels, the keys of maps, and sets of vertices. */
#include "base/compare.h"
#include "programs/traversal/effect.h"
#include "programs/traversal/gremlin/translation.h"

/* What a name stands for: a key of the object, or else a label. */
static bool find_name(const Translation *translation, Value name, Term *term) {
    Term object = translation->object;
    int label = translation_label(translation, name);
    TRY(name.type == VALUE_STRING && !effect_find(translation->source, value_text(name)) &&
        object.kind != TERM_GROUPS && object.kind != TERM_LOST);
    for (size_t i = 0; object.kind == TERM_MAP && i < object.count; i++) {
        if (value_same(object.keys[i], name)) {
            *term = object.items[i];
            return !term->optional || label < 0;
        }
    }
    *term = label < 0 ? (Term){0} : translation->labels[label];
    return term->kind > TERM_LOST;
}

/* As find_name, for steps that fail if a row lacks the name. */
static bool need_name(const Translation *translation, Value name, Term *term) {
    TRY(find_name(translation, name, term));
    bool optional = term->optional;
    term->optional = false;
    return !optional ||
           expression_of(translation->plan, EXPRESSION_REQUIRE, term->id, 0, &term->id);
}

static bool modulate(Translation *translation, const Step *step, size_t turn, Term *term) {
    return translate_first(translation, modulator_traversal(step_by_in_turn(step, turn)), *term,
                           true, term);
}

static bool translate_as(Translation *translation, const Step *step) {
    VECTOR_EACH(operand, &step->operands) {
        translation->labels[translation_label(translation, operand->value)] = translation->object;
    }
    return !translation->in_loop;
}

static bool open_map(Translation *translation, size_t count, Term *map, Value **keys,
                     Term **items) {
    TRY(ALLOCATE(translation->plan->arena, *keys, count) &&
        ALLOCATE(translation->plan->arena, *items, count));
    *map = (Term){TERM_MAP, .keys = *keys, .items = *items};
    return true;
}

static bool has_key(const Term *map, Value key) {
    for (size_t i = 0; i < map->count; i++) {
        if (value_same(map->keys[i], key)) {
            return true;
        }
    }
    return false;
}

/* select(keys) or select(values). The map of a group() is spread over the rows, so there an
 * unfold() must follow. */
static bool translate_column(Translation *translation, const Step *step) {
    Term object = translation->object;
    bool keys = value_is_token(step_value(step, 0), "Column.keys");
    TRY((keys || value_is_token(step_value(step, 0), "Column.values")) &&
        (object.kind == TERM_ENTRY ||
         (object.kind == TERM_GROUPS && step_is(translation_peek(translation), "unfold"))));
    translation->next += object.kind == TERM_GROUPS;
    translation->object = object.items[!keys];
    return true;
}

static bool translate_select(Translation *translation, const Step *step) {
    Term map;
    Value *keys;
    Term *items;
    if (step->operands.count == 1 && step_value(step, 0).type == VALUE_TOKEN) {
        return translate_column(translation, step);
    }
    TRY(step->operands.count <= MOST_EXPRESSIONS &&
        open_map(translation, step->operands.count, &map, &keys, &items));
    VECTOR_EACH(operand, &step->operands) {
        Term *item = &items[map.count];
        if (value_is_token(operand->value, "Pop.last")) {
            continue;
        }
        TRY(!has_key(&map, operand->value) && find_name(translation, operand->value, item) &&
            (!item->optional || translation_require_present(translation, item->id)));
        item->optional = false;
        keys[map.count] = operand->value;
        TRY(modulate(translation, step, map.count++, item));
    }
    translation->object = map.count == 1 ? *items : map;
    return true;
}

bool translate_map_items(Translation *translation, const Step *step, bool may_lose) {
    Term map;
    Value *keys;
    Term *items;
    TRY(step->operands.count <= MOST_EXPRESSIONS &&
        open_map(translation, step->operands.count, &map, &keys, &items));
    for (; map.count < step->operands.count; map.count++) {
        Translation tried = *translation;
        Term *item = &items[map.count];
        keys[map.count] = step_value(step, map.count);
        if (translate_first(&tried, modulator_traversal(step_by_in_turn(step, map.count)),
                            tried.object, false, item) &&
            item->kind != TERM_LOST) {
            *translation = tried;
        } else {
            TRY(may_lose && !translation->source->context->failed);
            *item = (Term){TERM_LOST};
        }
    }
    translation->object = map;
    return true;
}

static bool translate_project(Translation *translation, const Step *step) {
    return translate_map_items(translation, step, false);
}

static bool translate_math(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    Formula *formula;
    Expression math = {EXPRESSION_MATH, .encoding = encoding_of_reals(VALUE_DOUBLE)};
    TRY((math.formula = ALLOCATE(plan->arena, formula, 1)) &&
        formula_parse(plan->arena, step->operands.items->syntax, value_text(step_value(step, 0)),
                      formula) &&
        formula->variables.keys.count <= MOST_OPERANDS);
    VECTOR_EACH(name, &formula->variables.keys) {
        Term term = translation->object;
        ExpressionId *operand = &math.operands[math.count];
        TRY(text_is(*name, "_") ||
            need_name(translation, value_of_text(VALUE_STRING, *name), &term));
        TRY(modulate(translation, step, (size_t)math.count++, &term) &&
            term_expression(plan, term, operand) &&
            encoding_is_number(&plan->expressions[*operand].encoding));
    }
    translation->object = (Term){TERM_SCALAR};
    return expression_add(plan, math, &translation->object.id);
}

static bool test_membership(Translation *translation, Term subject, const Predicate *predicate,
                            ExpressionId *condition) {
    TRY(subject.kind == TERM_VERTEX && translation->object.kind != TERM_MAP &&
        predicate->argument.length == 1);
    for (const AggregatedSet *set = translation->sets;
         set < translation->sets + translation->set_count; set++) {
        if (value_same(set->name, predicate->argument.items[0])) {
            return expression_add(
                       translation->plan,
                       (Expression){EXPRESSION_MEMBER, 1, {subject.id}, .block = set->block},
                       condition) &&
                   (strcmp(predicate_name(predicate), "within") == 0 ||
                    expression_of(translation->plan, EXPRESSION_NOT, *condition, 0, condition));
        }
    }
    return false;
}

static bool compare_with_names(Translation *translation, const Step *step, Term subject,
                               const Predicate *predicate, size_t *turn, ExpressionId *condition) {
    static const struct {
        const char *name;
        unsigned accepts;
    } COMPARISONS[] = {{"eq", FOUND_EQUAL},   {"neq", FOUND_LESS | FOUND_GREATER | FOUND_UNORDERED},
                       {"lt", FOUND_LESS},    {"lte", FOUND_LESS | FOUND_EQUAL},
                       {"gt", FOUND_GREATER}, {"gte", FOUND_GREATER | FOUND_EQUAL}};
    if (predicate->connective) {
        ExpressionId right = 0;
        return compare_with_names(translation, step, subject, predicate->left, turn, condition) &&
               (!predicate->right ||
                compare_with_names(translation, step, subject, predicate->right, turn, &right)) &&
               expression_of(translation->plan,
                             !right                                    ? EXPRESSION_NOT
                             : predicate->connective == CONNECTIVE_AND ? EXPRESSION_AND
                                                                       : EXPRESSION_OR,
                             *condition, right, condition);
    }
    for (size_t i = 0; i < LENGTH(COMPARISONS); i++) {
        Term other;
        if (strcmp(predicate_name(predicate), COMPARISONS[i].name) == 0) {
            return need_name(translation, predicate->argument, &other) &&
                   modulate(translation, step, ++*turn, &other) &&
                   term_compare(translation->plan, subject, other, COMPARISONS[i].accepts,
                                condition);
        }
    }
    return name_among(predicate_name(predicate), "within without") && !step->modulators.count &&
           test_membership(translation, subject, predicate, condition);
}

static bool translate_where(Translation *translation, const Step *step) {
    const Operand *last = &step->operands.items[step->operands.count - 1];
    Term subject = translation->object;
    Term other;
    size_t turn = 0;
    ExpressionId condition;
    if (last->traversal) {
        return translate_exists(translation, last->traversal, &condition) &&
               translation_require(translation, condition);
    }
    TRY((step->operands.count == 1 || need_name(translation, step_value(step, 0), &subject)) &&
        modulate(translation, step, 0, &subject));
    if (subject.kind == TERM_VERTEX && strcmp(predicate_name(last->predicate), "eq") == 0) {
        return need_name(translation, last->predicate->argument, &other) &&
               modulate(translation, step, 1, &other) &&
               translation_equate(translation, subject, other);
    }
    return compare_with_names(translation, step, subject, last->predicate, &turn, &condition) &&
           translation_require(translation, condition);
}

/* The hidden step for a label at the start of where()'s child: goes on from the labelled object. */
static bool translate_where_start(Translation *translation, const Step *step) {
    Term start;
    TRY(need_name(translation, step_value(step, 0), &start));
    translation->object = start;
    return true;
}

/* The hidden step for a label at the end of where()'s child: its results must be that object. */
static bool translate_where_end(Translation *translation, const Step *step) {
    const Traversal *steps = step->operands.items->traversal;
    Term goal;
    return need_name(translation, step_value(step, 1), &goal) &&
           translate_steps(translation, steps, 0, steps->steps.count) &&
           translation_equate(translation, translation->object, goal);
}

/* aggregate() of vertices. The set is computed by a query of its own, which repeats the pattern so
 * far. */
static bool translate_aggregate(Translation *translation, const Step *step) {
    const Effect *effect = effect_find(translation->source, value_text(step_value(step, 0)));
    QueryBlock block = {.ending = ENDING_AGGREGATE};
    Translation copy = *translation;
    TRY(step->operands.count == 1 && !step->modulators.count && !step->memo && effect &&
        effect->writers.count == 1 && effect->initial.type == VALUE_ABSENT);
    TRY(!translation->depth && !translation->in_loop && !translation->group_key.kind &&
        translation->object.kind == TERM_VERTEX && translation->set_count < MOST_TRANSLATED_SETS);
    TRY(term_group(copy.plan, &block.aggregation, true, &copy.object) &&
        translation_end_block(&copy, block));
    translation->sets[translation->set_count++] = (AggregatedSet){effect->name, copy.blocks};
    translation->first_free = translation->plan->count;
    return true;
}

bool translate_distinct_names(Translation *translation, const Step *step, Term *key) {
    Value *keys;
    Term *items;
    TRY(step->operands.count <= MOST_OPERANDS &&
        open_map(translation, step->operands.count, key, &keys, &items));
    VECTOR_EACH(operand, &step->operands) {
        TRY(operand->value.type == VALUE_TOKEN ||
            (need_name(translation, operand->value, &items[key->count]) &&
             modulate(translation, step, 0, &items[key->count++])));
    }
    return true;
}

const TranslationRow NAME_TRANSLATIONS[] = {
    {"as", translate_as},
    {"select", translate_select},
    {"project", translate_project},
    {"math", translate_math},
    {"where", translate_where},
    {"whereStart", translate_where_start},
    {"whereEnd", translate_where_end},
    {"aggregate", translate_aggregate},
    {"match", translate_match},
    {NULL},
};
