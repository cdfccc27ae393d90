/* Steps with several children. Where each has one scalar for a row, the step is an expression.
 * Otherwise it is a union, in which a condition guards each branch. */
#include "programs/traversal/gremlin/translation.h"

typedef struct Branch {
    const Traversal *steps; /* NULL for the object itself. */
    ExpressionSet guards;
} Branch;

typedef struct Branches {
    int count;
    Branch items[MOST_OPERANDS];
} Branches;

static bool add_branch(Branches *branches, const Traversal *steps, ExpressionSet guards) {
    TRY(branches->count < MOST_OPERANDS);
    branches->items[branches->count++] = (Branch){steps, guards};
    return true;
}

/* A barrier in a branch of union() or choose() would see the rows of all parents, which a plan
 * cannot express. */
static bool has_no_barrier(const Traversal *steps) {
    for (size_t i = 0; steps && i < steps->steps.count; i++) {
        TRY(!step_is_barrier(steps->steps.items[i]));
    }
    return true;
}

static bool keeps_history(const Translation *translation, const Translation *child) {
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        TRY(child->labels[i].kind == translation->labels[i].kind &&
            child->labels[i].id == translation->labels[i].id &&
            child->labels[i].items == translation->labels[i].items &&
            child->labels[i].otherwise.word == translation->labels[i].otherwise.word);
    }
    return true;
}

static bool share_objects(LogicalPlan *plan, Term *objects, Branching *branching) {
    Expression result = {objects->kind == TERM_VERTEX ? EXPRESSION_VERTEX : EXPRESSION_INPUT};
    ExpressionId ids[2];
    Term widest = *objects;
    for (int i = 1; objects->kind != TERM_VERTEX && i < branching->count; i++) {
        TRY(terms_unify(plan, widest, objects[i], ids));
        widest = (Term){TERM_SCALAR, ids[0]};
    }
    for (int i = 0; i < branching->count; i++) {
        TRY(objects[i].kind == objects->kind &&
            (objects->kind == TERM_VERTEX || terms_unify(plan, widest, objects[i], ids)));
        branching->objects[i] = objects->kind == TERM_VERTEX ? objects[i].id : ids[1];
    }
    result.encoding = plan->expressions[branching->objects[0]].encoding;
    return expression_add(plan, result, &branching->result);
}

static bool translate_as_union(Translation *translation, const Branches *branches) {
    static const Traversal IDENTITY;
    QueryBlock block = {.ending = ENDING_UNION, .branching = {branches->count}};
    Term objects[MOST_OPERANDS];
    TRY(branches->count > 0 && !translation->in_loop);
    for (int i = 0; i < branches->count; i++) {
        const Branch *branch = &branches->items[i];
        Translation child;
        TRY(translate_child(translation, branch->steps ? branch->steps : &IDENTITY,
                            translation->object, &child) &&
            keeps_history(translation, &child) && translation_end_block(&child, (QueryBlock){0}));
        QueryBlock *first = (QueryBlock *)child.blocks;
        for (; first->previous; first = (QueryBlock *)first->previous) {
            TRY(first->previous->ending == ENDING_LOOP || first->previous->ending == ENDING_UNION);
        }
        EXPRESSIONS_EACH(guard, branch->guards) {
            graph_pattern_require(child.plan, &first->pattern, guard);
        }
        block.branching.branches[i] = child.blocks;
        objects[i] = child.object;
    }

    TRY(share_objects(translation->plan, objects, &block.branching));
    translation->object = (Term){objects->kind, block.branching.result};
    translation_forget_history(translation);
    return translation_end_block(translation, block);
}

/* The guards of the branches must exclude each other, and together cover all rows. */
static bool translate_as_expression(Translation *translation, const Branches *branches) {
    Term result = {0};
    for (int i = branches->count; i-- > 0;) {
        Translation child = *translation;
        ExpressionId guard;
        TRY(!branches->items[i].steps ||
            translate_child(translation, branches->items[i].steps, translation->object, &child));
        TRY(!branches->items[i].steps ||
            (has_only_conditions(&child) && keeps_history(translation, &child)));
        TRY(child.object.kind == TERM_SCALAR &&
            expression_all(child.plan, branches->items[i].guards, &guard));
        if (branches->items[i].steps && child.pattern.conditions) {
            ExpressionId holds;
            ExpressionId unguarded;
            TRY(expression_all(child.plan, child.pattern.conditions, &holds) &&
                expression_of(child.plan, EXPRESSION_NOT, guard, 0, &unguarded) &&
                expression_of(child.plan, EXPRESSION_OR, unguarded, holds, &holds) &&
                translation_require(translation, holds));
        }
        TRY(!result.kind || term_choose(child.plan, guard, child.object, result, &result));
        result = result.kind ? result : child.object;
    }
    translation->object = result;
    translation_forget_history(translation);
    return true;
}

static bool translate_alternatives(Translation *translation, const Branches *branches) {
    Translation tried = *translation;
    for (int i = 0; i < branches->count; i++) {
        TRY(has_no_barrier(branches->items[i].steps));
    }
    if (translate_as_expression(&tried, branches)) {
        *translation = tried;
        return true;
    }
    return translate_as_union(translation, branches);
}

static bool translate_union(Translation *translation, const Step *step) {
    Branches branches = {0};
    VECTOR_EACH(operand, &step->operands) {
        TRY(has_no_barrier(operand->traversal) && add_branch(&branches, operand->traversal, 0));
    }
    return translation->object.kind != TERM_NONE && translate_as_union(translation, &branches);
}

bool translate_rounds_as_union(Translation *translation, const Traversal *body, int64_t fewest,
                               int64_t most) {
    Arena *arena = translation->plan->arena;
    Branches branches = {0};
    TRY(has_no_barrier(body));
    for (int64_t rounds = fewest; rounds <= most; rounds++) {
        Traversal *steps;
        TRY(ALLOCATE_ZEROED(arena, steps, 1) && add_branch(&branches, steps, 0));
        for (int64_t i = 0; i < rounds; i++) {
            TRY(traversal_extend(arena, steps, body));
        }
    }
    return translate_as_union(translation, &branches);
}

static bool translate_both_ends(Translation *translation, const Step *step) {
    Arena *arena = translation->plan->arena;
    const Traversal *tail =
        traversal_of_step(arena, step_new(arena, step->syntax, "outV", NULL, 0));
    const Traversal *head = traversal_of_step(arena, step_new(arena, step->syntax, "inV", NULL, 0));
    return tail && head && translate_as_union(translation, &(Branches){2, {{tail}, {head}}});
}

static bool negate(Translation *translation, ExpressionId condition, ExpressionSet *guards) {
    TRY(expression_of(translation->plan, EXPRESSION_NOT, condition, 0, &condition));
    *guards |= ONLY(condition);
    return true;
}

static bool translate_if(Translation *translation, const Step *step) {
    const Operand *operands = step->operands.items;
    Branches branches = {0};
    ExpressionSet otherwise = 0;
    ExpressionId condition;
    TRY(operands->traversal
            ? translate_exists(translation, operands->traversal, &condition)
            : term_test(translation->plan, translation->object, operands->predicate, &condition));
    return negate(translation, condition, &otherwise) &&
           add_branch(&branches, operands[1].traversal, ONLY(condition)) &&
           add_branch(&branches, step->operands.count > 2 ? operands[2].traversal : NULL,
                      otherwise) &&
           translate_alternatives(translation, &branches);
}

/* The first option that matches is taken. A row without a choice would go on as it is, which is
 * left to the steps. */
static bool translate_switch(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    const Traversal *fallback = NULL;
    Branches branches = {0};
    ExpressionSet unmatched = 0;
    Term choice;
    TRY(step->operands.items->traversal &&
        translate_first(translation, step->operands.items->traversal, translation->object, false,
                        &choice));
    TRY(!choice.optional || expression_of(plan, EXPRESSION_REQUIRE, choice.id, 0, &choice.id));
    VECTOR_EACH(option, &step->modulators) {
        const Operand *key = option->operands.items;
        const Predicate *predicate;
        ExpressionId matches;
        if (value_is_token(key->value, "Pick.none")) {
            TRY(!fallback);
            fallback = key[1].traversal;
            continue;
        }
        TRY(key->value.type != VALUE_TOKEN &&
            (predicate = predicate_of_operand(plan->arena, key)) &&
            term_test(plan, choice, predicate, &matches));
        TRY(add_branch(&branches, key[1].traversal, unmatched | ONLY(matches)) &&
            negate(translation, matches, &unmatched));
    }
    return branches.count && add_branch(&branches, fallback, unmatched) &&
           translate_alternatives(translation, &branches);
}

static bool translate_choose(Translation *translation, const Step *step) {
    return (step->operands.count > 1 ? translate_if : translate_switch)(translation, step);
}

/* Makes `next` the fallback of an optional scalar. A constant of another type cannot share its
 * encoding, and becomes its `otherwise`. */
static bool add_fallback(LogicalPlan *plan, Term *result, Term next) {
    ExpressionId ids[2];
    TRY(next.kind == TERM_SCALAR);
    result->optional = next.optional;
    if (!next.id && next.otherwise.type != plan->expressions[result->id].encoding.type) {
        result->otherwise = next.otherwise;
        return !plan->expressions[result->id].encoding.widens || !value_is_integer(next.otherwise);
    }
    return terms_unify(plan, *result, next, ids) &&
           expression_of(plan, EXPRESSION_COALESCE, ids[0], ids[1], &result->id);
}

static bool coalesce_scalars(Translation *translation, const Step *step) {
    Term result = {0};
    VECTOR_EACH(operand, &step->operands) {
        const Traversal *steps = operand->traversal;
        Term next;
        if (result.kind && !result.optional) {
            break;
        }
        TRY(!(steps->steps.count && step_is(steps->steps.items[steps->steps.count - 1], "limit")) &&
            translate_first(translation, steps, translation->object, false, &next));
        if (result.kind) {
            TRY(add_fallback(translation->plan, &result, next));
        } else {
            result = next;
        }
    }
    TRY(result.kind && (!result.optional || translation_require_present(translation, result.id)));
    result.optional = false;
    translation->object = result;
    return true;
}

static bool translate_first_with_results(Translation *translation, const Step *step) {
    Translation tried = *translation;
    bool optional = step_is(step, "optional");
    Branches branches = {0};
    ExpressionSet failed = 0;
    if (!optional && coalesce_scalars(&tried, step)) {
        *translation = tried;
        return true;
    }
    VECTOR_EACH(operand, &step->operands) {
        ExpressionId found;
        TRY(add_branch(&branches, operand->traversal, failed));
        TRY((!optional && branches.count == (int)step->operands.count) ||
            (translate_exists(translation, operand->traversal, &found) &&
             negate(translation, found, &failed)));
    }
    return (!optional || add_branch(&branches, NULL, failed)) &&
           translate_as_union(translation, &branches);
}

const TranslationRow BRANCH_TRANSLATIONS[] = {
    {"union", translate_union},
    {"bothV", translate_both_ends},
    {"choose", translate_choose},
    {"coalesce optional", translate_first_with_results},
    {NULL},
};
