#include "programs/traversal/step.h"

#include "programs/traversal/predicate.h"
#include "programs/traversal/signature.h"

bool name_among(const char *name, const char *names) {
    for (const char *at = names; *name && (at = strchr(at, *name)); at++) {
        size_t same = 0;
        while (at[same] == name[same] && name[same] && name[same] != ' ') {
            same++;
        }
        if (!name[same] && (at == names || at[-1] == ' ') && (!at[same] || at[same] == ' ')) {
            return true;
        }
    }
    return false;
}

bool step_is_hop(const Step *step) {
    return step_among(step, "out in both to");
}

/* A form that declares a side effect, such as groupCount("x"), passes its traversers on. */
bool step_reduces(const Step *step) {
    return step_among(step, "count fold sum min max mean group groupCount tree cap") &&
           !step->kind->declare && !step_is_local(step);
}

bool step_is_barrier(const Step *step) {
    return step_reduces(step) ||
           (step_among(step, "order dedup limit range skip tail sample") && !step_is_local(step));
}

TypeSet step_elements(const Step *step) {
    return step_among(step, "V out in both to outV inV bothV toV otherV") ? TYPE_BIT(VERTEX)
           : step_among(step, "E outE inE bothE toE")                     ? TYPE_BIT(EDGE)
                                                                          : 0;
}

const Modulator *step_modulator(const Step *step, const char *name, size_t skipped) {
    VECTOR_EACH(modulator, &step->modulators) {
        if (strcmp(modulator->name, name) == 0 && skipped-- == 0) {
            return modulator;
        }
    }
    return NULL;
}

const Modulator *step_by_in_turn(const Step *step, size_t index) {
    size_t count = 0;
    VECTOR_EACH(modulator, &step->modulators) {
        count += strcmp(modulator->name, "by") == 0;
    }
    return count ? step_modulator(step, "by", index % count) : NULL;
}

Value step_option(const Step *step, const char *key) {
    Value option = ABSENT_VALUE;
    VECTOR_EACH(modulator, &step->modulators) {
        const Operand *operands = modulator->operands.items;
        if (strcmp(modulator->name, "with") == 0 && text_is(value_text(operands[0].value), key)) {
            option = modulator->operands.count > 1 ? operands[1].value : value_of_bool(true);
        }
    }
    return option;
}

void step_warn(const Context *context, const Step *step, const char *warning) {
    char place[LONGEST_PLACE];
    passage_place(step->syntax->passage, step->syntax->offset, place);
    warn(context, "%s: %s", place, warning);
}

static bool refuse(Arena *arena, const Step *step, const char *name) {
    Buffer forms = {arena};
    Suggestion suggestion = {name};
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        for (const StepKind *kind = *family; kind->name; kind++) {
            if (!(kind->traits & STEP_HIDDEN)) {
                suggestion_offer(&suggestion, kind->name);
                TRY(strcmp(kind->name, name) != 0 ||
                    signature_describe(&forms, name, kind->signature));
            }
        }
    }
    for (size_t i = 0; predicate_name_at(i); i++) {
        suggestion_offer(&suggestion, predicate_name_at(i));
    }
    Context *context = arena_context(arena);
    return forms.count
               ? step_fail(context, step, "these arguments fit no form of the step: %.*s",
                           (int)forms.count, forms.items)
               : syntax_fail(context, step->syntax, ERROR_SYNTAX, "there is no step \"%s\"%s", name,
                             suggestion_advice(&suggestion));
}

static bool find_kind(Arena *arena, Step *step, const char *name) {
    for (const StepKind *const *family = STEP_FAMILIES; *family; family++) {
        for (step->kind = *family; step->kind->name; step->kind++) {
            if (*step->kind->name == *name && strcmp(step->kind->name, name) == 0 &&
                signature_fits(step->kind->signature, &step->operands)) {
                return true;
            }
        }
    }
    return refuse(arena, step, name);
}

Step *step_new(Arena *arena, const Syntax *syntax, const char *name, const Operand *operands,
               size_t count) {
    Step *step;
    if (!ALLOCATE_ZEROED(arena, step, 1) || !VECTOR_RESERVE(arena, &step->operands, count)) {
        return NULL;
    }
    step->syntax = syntax;
    for (; step->operands.count < count; step->operands.count++) {
        step->operands.items[step->operands.count] = operands[step->operands.count];
    }
    return find_kind(arena, step, name) ? step : NULL;
}

Traversal *traversal_of_step(Arena *arena, Step *step) {
    Traversal *traversal;
    return step && ALLOCATE_ZEROED(arena, traversal, 1) &&
                   VECTOR_PUSH(arena, &traversal->steps, step)
               ? traversal
               : NULL;
}

bool traversal_extend(Arena *arena, Traversal *traversal, const Traversal *other) {
    VECTOR_EACH(step, &other->steps) {
        TRY(traversal_add(arena, traversal, *step));
    }
    return true;
}

static bool walk_operands(const Operands *operands, bool (*visit)(void *, Traversal *),
                          void *closure) {
    VECTOR_EACH(operand, operands) {
        TRY(!operand->traversal || traversal_walk(operand->traversal, visit, closure));
    }
    return true;
}

bool traversal_walk(Traversal *traversal, bool (*visit)(void *closure, Traversal *each),
                    void *closure) {
    VECTOR_EACH(step, &traversal->steps) {
        TRY(walk_operands(&(*step)->operands, visit, closure));
        VECTOR_EACH(modulator, &(*step)->modulators) {
            TRY(modulator->traversal ? traversal_walk(modulator->traversal, visit, closure)
                                     : walk_operands(&modulator->operands, visit, closure));
        }
    }
    return visit(closure, traversal);
}

static bool lacks_steps(void *names, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        TRY(!step_among(*step, names));
    }
    return true;
}

bool traversal_mentions(Traversal *traversal, const char *names) {
    return !traversal_walk(traversal, lacks_steps, (void *)names);
}

static bool note_traits(void *traits, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        *(unsigned *)traits |= (*step)->kind->traits;
    }
    return true;
}

unsigned traversal_traits(Traversal *traversal) {
    unsigned traits = 0;
    return traversal_walk(traversal, note_traits, &traits) ? traits : 0;
}
