#include "programs/traversal/effect.h"

Effect *effect_find(const Plan *plan, Text name) {
    VECTOR_EACH(effect, &plan->effects) {
        if (text_equal(value_text((*effect)->name), name)) {
            return *effect;
        }
    }
    return NULL;
}

static Effect *intern(Plan *plan, Value name) {
    Effect *effect = effect_find(plan, value_text(name));
    if (effect || !ALLOCATE(plan->arena, effect, 1)) {
        return effect;
    }
    *effect = (Effect){name, plan->side_effects++};
    return VECTOR_PUSH(plan->arena, &plan->effects, effect) ? effect : NULL;
}

bool effects_declare(Plan *plan) {
    VECTOR_EACH(configuration, plan->source) {
        const Operand *operands = configuration->operands.items;
        Effect *effect;
        if (strcmp(configuration->call->name, "withSideEffect") == 0) {
            TRY(effect = intern(plan, operands[0].value));
            effect->initial = operands[1].value;
            effect->reducer = configuration->operands.count > 2 ? operands[2].value : ABSENT_VALUE;
        }
    }
    return true;
}

Effect *effect_declare(Plan *plan, const Step *step, EffectLowering *lower) {
    Effect *effect = intern(plan, step_value(step, step->operands.count - 1));
    if (effect && effect->lower && effect->lower != lower) {
        (void)step_fail(plan->context, step,
                        "the side effect \"%.*s\" is already made by %s(); give this another name",
                        TEXT_ARGUMENTS(value_text(effect->name)),
                        effect->writers.items[0]->kind->name);
        return NULL;
    }
    if (!effect || !VECTOR_PUSH(plan->arena, &effect->writers, step)) {
        return NULL;
    }
    effect->lower = lower;
    return effect;
}

bool effect_of_label(Plan *plan, const Step *step, Lane label, Effect **effect) {
    Effect **known = &plan->label_effects[label];
    if (!*known) {
        TRY(ALLOCATE(plan->arena, *known, 1));
        **known = (Effect){.index = plan->side_effects++, .searchable = true};
        TRY(VECTOR_PUSH(plan->arena, &(*known)->writers, step));
    }
    *effect = (*known)->writers.items[0] == step ? *known : NULL;
    return true;
}

/* Readers are known by where they were written, since lowering may make steps anew in each pass. */
static bool is_reader(const Effect *effect, const Step *step) {
    VECTOR_EACH(reader, &effect->readers) {
        if (*reader == step->syntax) {
            return true;
        }
    }
    return false;
}

static bool is_writer(const Effect *effect, const Step *step) {
    VECTOR_EACH(writer, &effect->writers) {
        if (*writer == step) {
            return true;
        }
    }
    return false;
}

bool effect_note_reader(Lowering *lowering, Effect *effect, bool early) {
    effect_note(lowering->plan, &effect->read_early, early);
    if (is_reader(effect, lowering->step)) {
        return true;
    }
    lowering->plan->needs_another_pass = true;
    return VECTOR_PUSH(lowering->arena, &effect->readers, lowering->step->syntax);
}

void effect_isolate(const Effect *effect, const Step *writer, Isolation *isolation) {
    isolation->before |= effect->replaces;
    VECTOR_EACH(reader, &effect->readers) {
        isolation->before |= (*reader)->passage != writer->syntax->passage ||
                             (*reader)->offset <= writer->syntax->offset;
    }
    isolation->after |= effect->read_early;
}

typedef struct EffectUse {
    const Effect *effect;
    Isolation *isolation;
    bool reads;
    bool writes;
} EffectUse;

static bool note_use(void *closure, Traversal *traversal) {
    EffectUse *use = closure;
    VECTOR_EACH(step, &traversal->steps) {
        use->reads |= is_reader(use->effect, *step);
        if (is_writer(use->effect, *step)) {
            use->writes = true;
            effect_isolate(use->effect, *step, use->isolation);
        }
    }
    return true;
}

void effects_isolate(const Plan *plan, Traversal *child, Isolation *isolation) {
    VECTOR_EACH(effect, &plan->effects) {
        EffectUse use = {*effect, isolation};
        isolation->serial |=
            (*effect)->lower && traversal_walk(child, note_use, &use) && use.reads && use.writes;
    }
}
