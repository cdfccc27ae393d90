#include "programs/traversal/gremlin/translation.h"

static StepTranslation *find_translation(const Step *step) {
    static const TranslationRow *const TABLES[] = {
        ELEMENT_TRANSLATIONS, CHILD_TRANSLATIONS,   BRANCH_TRANSLATIONS,
        TEXT_TRANSLATIONS,    NAME_TRANSLATIONS,    BARRIER_TRANSLATIONS,
        LOOP_TRANSLATIONS,    HISTORY_TRANSLATIONS, DATE_TRANSLATIONS};
    for (size_t i = 0; i < LENGTH(TABLES) && !step_modulator(step, "with", 0); i++) {
        for (const TranslationRow *row = TABLES[i]; row->steps; row++) {
            if (step_among(step, row->steps)) {
                return row->translate;
            }
        }
    }
    return NULL;
}

bool translate_next_step(Translation *translation) {
    const Step *step = translation->traversal->steps.items[translation->next++];
    StepTranslation *translate = find_translation(step);
    PathEntry *entry;
    TRY(*translation->steps_left);
    --*translation->steps_left;
    TRY(translate &&
        (translation->object.kind != TERM_GROUPS || step_among(step, "unfold select count")) &&
        translate(translation, step));
    if (step->kind->test || (step->kind->traits & STEP_KEEPS)) {
        return true;
    }
    translation->path_length.base++;
    if (translation->path) {
        TRY(ALLOCATE(translation->plan->arena, entry, 1));
        *entry = (PathEntry){translation->object, translation->path};
        translation->path = entry;
    }
    return true;
}

bool translate_steps(Translation *translation, const Traversal *traversal, size_t first,
                     size_t end) {
    const Traversal *outer = translation->traversal;
    size_t next = translation->next;
    Traversal part = {{traversal->steps.items, end}};
    translation->traversal = &part;
    bool translated = true;
    for (translation->next = first; translated && translation->next < end;) {
        translated = translate_next_step(translation);
    }
    translation->traversal = outer;
    translation->next = next;
    return translated;
}

bool translation_require_present(Translation *translation, ExpressionId id) {
    ExpressionId condition;
    return expression_test(translation->plan, id, PRESENT_CODES, &condition) &&
           translation_require(translation, condition);
}

void translation_forget_history(Translation *translation) {
    translation->path = NULL;
    translation->path_length.type = translation->sack.type = VALUE_ABSENT;
    translation->sack_value = (Term){0};
}

bool translation_equate(Translation *translation, Term a, Term b) {
    ExpressionId condition;
    TRY(a.kind == TERM_VERTEX && b.kind == TERM_VERTEX);
    ExpressionId first = expression_representative(translation->same, a.id);
    ExpressionId second = expression_representative(translation->same, b.id);
    ExpressionId earlier = SMALLER(first, second);
    ExpressionId later = LARGER(first, second);
    if (earlier != later && later >= translation->first_free &&
        expressions_have(translation->pattern.vertices, later)) {
        translation->same[later] = (uint8_t)earlier;
        translation->pattern.vertices &= ~ONLY(later);
        return true;
    }
    return earlier == later || (term_compare(translation->plan, a, b, FOUND_EQUAL, &condition) &&
                                translation_require(translation, condition));
}

bool translation_end_block(Translation *translation, QueryBlock block) {
    translation->order_is_loose = false;
    block.previous = translation->blocks;
    block.pattern = translation->pattern;
    translation->pattern = (GraphPattern){0};
    return (translation->blocks = (const QueryBlock *)arena_copy(
                translation->plan->arena, (Text){(const char *)&block, sizeof block}));
}

int translation_label(const Translation *translation, Value name) {
    const Names *labels = &translation->source->labels;
    for (size_t i = 0; name.type == VALUE_STRING && i < labels->count; i++) {
        if (text_is(value_text(name), labels->items[i])) {
            return (int)i;
        }
    }
    return -1;
}
