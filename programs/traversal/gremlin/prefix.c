#include "programs/traversal/gremlin/prefix.h"

#include "base/compare.h"
#include "programs/traversal/gremlin/used_attributes.h"
#include "programs/traversal/sack.h"

enum {
    LARGEST_SACK = 1 << 30,
    MOST_TRIED_STEPS = 1 << 13,
};

static bool takes_all_input(const Step *step) {
    return step_reduces(step) || (step_is(step, "order") && !step_is_local(step));
}

static bool may_stop_early(const Step *step) {
    return step_among(step, "limit range skip tail next tryNext hasNext discard none") &&
           !step_is_local(step);
}

/* Whether the steps from `first` on need all of their input. */
static bool needs_all_rows(const Traversal *traversal, size_t first) {
    for (size_t i = first;
         i < traversal->steps.count && !takes_all_input(traversal->steps.items[i]); i++) {
        TRY(!may_stop_early(traversal->steps.items[i]));
    }
    return true;
}

/* Whether a plan may make all rows although later steps may need only some. The steps make rows on
 * demand, which is better unless it takes joins to find them and they turn out to be rare. A loop
 * is excluded, since it might make rows without end. */
static bool may_run_ahead(const Plan *plan) {
    return prefix_count_hops(plan) > 1 && !traversal_mentions(plan->traversal, "repeat");
}

bool prefix_may_exist(const Plan *plan) {
    const Step *first = plan->traversal->steps.items[0];
    double hops = prefix_count_hops(plan);
    TRY(first->operands.count ? step_is(first, "V") && hops > 1 : step_among(first, "V E"));

    Sacks sacks = sacks_of(plan);
    bool blocks = false;
    VECTOR_EACH(step, &plan->traversal->steps) {
        blocks |= takes_all_input(*step);
    }
    return !sacks.merges_show && !sacks.bulkless && plan->labels.count <= MOST_TRANSLATED_LABELS &&
           (needs_all_rows(plan->traversal, 0) || may_run_ahead(plan)) && (blocks || hops > 0);
}

/* What the remaining steps may read of a traverser. It may overestimate. */
typedef struct Demands {
    const Translation *translation;
    uint32_t labels;
    bool history; /* They may read the path, the sack, or a set that the plan has taken over. */
} Demands;

static void note_name(Demands *demands, const Step *step, Value name) {
    const Translation *translation = demands->translation;
    const Names *labels = &translation->source->labels;
    bool is_formula = step_among(step, "math format");
    for (size_t i = 0; name.type == VALUE_STRING && i < labels->count; i++) {
        Text label = text_of(labels->items[i]);
        demands->labels |=
            (uint32_t)(is_formula ? memmem(name.text, name.length, label.data, label.length) != NULL
                                  : text_equal(value_text(name), label))
            << i;
    }
    for (size_t i = 0; i < translation->set_count; i++) {
        demands->history |= is_formula || value_same(name, translation->sets[i].name);
    }
    demands->history |= name.type == VALUE_TOKEN &&
                        text_starts_with(value_text(name), text_of("Pop.")) &&
                        !value_is_token(name, "Pop.last");
}

static bool note_operands(Demands *demands, const Step *step, const Operands *operands) {
    VECTOR_EACH(operand, operands) {
        Values names = {0};
        TRY(!operand->predicate ||
            predicate_arguments(demands->translation->plan->arena, operand->predicate, &names));
        note_name(demands, step, operand->value);
        VECTOR_EACH(name, &names) {
            note_name(demands, step, *name);
        }
        demands->history |=
            step_is(step, "select") && operands == &step->operands && operand->traversal;
    }
    return true;
}

static bool note_demands(void *closure, Traversal *traversal) {
    Demands *demands = closure;
    VECTOR_EACH(each, &traversal->steps) {
        const Step *step = *each;
        demands->history |= step_among(step, "path simplePath cyclicPath tree sack") ||
                            (step->kind->traits & STEP_RUNS_PROGRAM) ||
                            (step_is(step, "barrier") && step_value(step, 0).type == VALUE_TOKEN);
        if (!step_among(step, "has hasNot hasLabel values by project") && !step_walks(step)) {
            TRY(note_operands(demands, step, &step->operands));
            VECTOR_EACH(modulator, &step->modulators) {
                TRY(modulator->traversal || note_operands(demands, step, &modulator->operands));
            }
        }
    }
    return true;
}

static bool can_assemble(const LogicalPlan *plan, Term term) {
    for (size_t i = 0; i < term.count; i++) {
        TRY(can_assemble(plan, term.items[i]));
    }
    return term.kind != TERM_LOST &&
           !(term.kind == TERM_EDGE && plan->expressions[term.id].either_way);
}

static bool ends_with_barrier(const Translation *translation) {
    const QueryBlock *last = translation->blocks;
    return last && !translation->pattern.vertices && !translation->pattern.edges &&
           ((last->ending == ENDING_TOP && !last->ranking.is_exact) || last->aggregation.measure);
}

static bool runs_ahead(const Translation *translation) {
    return !ends_with_barrier(translation) &&
           !needs_all_rows(translation->traversal, translation->next);
}

/* Whether the prefix can end here, and which labels the remaining steps need. Unless
 * `allows_run_ahead` is set, those steps must read all rows. */
static bool can_end(const Translation *translation, bool allows_run_ahead, uint32_t *labels) {
    const Traversal *whole = translation->traversal;
    Demands demands = {translation};
    TRY(traversal_walk(&(Traversal){{whole->steps.items + translation->next,
                                     whole->steps.count - translation->next}},
                       note_demands, &demands));
    TRY(!demands.history && (!translation->has_order || ends_with_barrier(translation)) &&
        can_assemble(translation->plan, translation->object) &&
        (!runs_ahead(translation) || allows_run_ahead));
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        TRY(!(demands.labels >> i & 1) || can_assemble(translation->plan, translation->labels[i]));
    }
    *labels = demands.labels;
    return true;
}

static bool assemble(Prefix *prefix, Term term, Assembly *assembly) {
    LogicalPlan *plan = prefix->plan;
    Assembly *items;
    *assembly = (Assembly){term};
    TRY(assembly->items = ALLOCATE(plan->arena, items, term.count));
    for (size_t i = 0; i < term.count; i++) {
        TRY(assemble(prefix, term.items[i], &items[i]));
    }
    if (term.kind == TERM_EDGE) {
        TRY(term_attribute(plan, term, ATTRIBUTE_REFERENCE, "", &assembly->ordinal));
        assembly->term.id = plan->expressions[term.id].operands[0];
        prefix->has_edges = true;
    }
    TRY(!term_is_element(term) || term_attribute(plan, (Term){TERM_VERTEX, assembly->term.id},
                                                 ATTRIBUTE_REFERENCE, "", &assembly->index));
    prefix->results |= (ONLY(assembly->term.id) | ONLY(assembly->index) | ONLY(assembly->ordinal)) &
                       ~ONLY(BULK_ID);
    return true;
}

/* The value that a property() after the prefix is to write can be planned too, since the step
 * reads for all traversers before it writes for any. It becomes one more label. */
static void take_written_value(Translation *translation, uint32_t *labels, Operand **taken) {
    const Step *step = translation_peek(translation);
    size_t label = translation->source->labels.count;
    if (!step_is(step, "property") || label == MOST_TRANSLATED_LABELS ||
        ends_with_barrier(translation)) {
        return;
    }
    VECTOR_EACH(operand, &step->operands) {
        Translation tried = *translation;
        Term value;
        if (operand->traversal &&
            translate_first(&tried, operand->traversal, tried.object, false, &value) &&
            value.kind == TERM_SCALAR && !value.optional) {
            *translation = tried;
            translation->labels[label] = value;
            *labels |= 1U << label;
            *taken = operand;
            return;
        }
    }
}

/* The expressions that identify an assembly's value. A vertex's index is left out, since it follows
 * from the vertex. */
static ExpressionSet identifying(const Assembly *assembly) {
    ExpressionSet expressions = ONLY(assembly->term.id) | ONLY(assembly->ordinal);
    for (size_t i = 0; i < assembly->term.count; i++) {
        expressions |= identifying(&assembly->items[i]);
    }
    return expressions & ~ONLY(BULK_ID);
}

/* How the rows may be merged before the steps get them. A row costs the steps far more than it
 * costs the plan. */
static ResultMerge find_merge(const Translation *translation, const Prefix *prefix) {
    ResultMerge merge = {0};
    if (prefix->blocks || prefix->runs_ahead) {
        return merge;
    }

    bool is_sampled = translation_used_attributes(translation, &merge.keys);
    merge.keys |= is_sampled ? 0 : identifying(&prefix->object);
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        merge.keys |= identifying(&prefix->labels[i]);
    }
    merge.samples = identifying(&prefix->object) & ~merge.keys;
    return merge;
}

static bool begin(const Plan *plan, Access *access, Translation *translation) {
    static const PathEntry NOTHING;
    Value sack = sacks_of(plan).initial;
    *translation = (Translation){plan, logical_plan_new(plan->arena, access), .path = &NOTHING,
                                 .path_length = {VALUE_LONG}, .traversal = plan->traversal};
    translation->sack_value = value_is_integer(sack) || value_is_real(sack)
                                  ? (Term){TERM_SCALAR, .otherwise = sack}
                                  : (Term){0};
    if (value_is_integer(sack) && sack.word < LARGEST_SACK) {
        translation->sack = (Induction){sack.type, .base = sack.integer};
    }
    return translation->plan;
}

bool prefix_translate(const Plan *plan, Access *access, Prefix *prefix) {
    Translation translation;
    Translation best = {0};
    uint32_t labels = 0;
    size_t steps_left = MOST_TRIED_STEPS;
    bool allows_run_ahead = may_run_ahead(plan);
    TRY(begin(plan, access, &translation));
    translation.steps_left = &steps_left;
    while (translation_peek(&translation)) {
        Translation before = translation;
        Translation ranked = translation;
        bool is_ranked =
            translation.next && translate_ranking(&ranked) && can_end(&ranked, false, &labels);
        best = is_ranked ? ranked : best;
        if (!translate_next_step(&translation)) {
            best = translate_ranking_of_maps(&before) && can_end(&before, false, &labels) ? before
                                                                                          : best;
            break;
        }
        best = can_end(&translation, allows_run_ahead && (!best.plan || runs_ahead(&best)), &labels)
                   ? translation
                   : best;
    }
    Operand *written = NULL;
    TRY(best.plan);
    take_written_value(&best, &labels, &written);
    TRY(!plan->context->failed);

    *prefix = (Prefix){best.plan, .steps = best.next, .blocks = ends_with_barrier(&best),
                       .runs_ahead = runs_ahead(&best), .written = written};
    TRY(assemble(prefix, best.object, &prefix->object));
    for (size_t i = 0; i < MOST_TRANSLATED_LABELS; i++) {
        TRY(!(labels >> i & 1) || assemble(prefix, best.labels[i], &prefix->labels[i]));
    }
    QueryBlock last = {.merge = find_merge(&best, prefix)};
    TRY(!plan->context->failed && ((prefix->blocks && best.blocks->ending == ENDING_TOP) ||
                                   translation_end_block(&best, last)));
    prefix->last = best.blocks;
    logical_plan_unify(best.plan, best.same);
    return true;
}
