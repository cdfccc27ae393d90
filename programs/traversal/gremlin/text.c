/* Steps on strings. They are applied to the dictionary, so a row only looks its code up. */
#include "programs/traversal/steps/text.h"
#include "programs/traversal/gremlin/translation.h"

enum {
    /* With a larger dictionary, editing all of it may cost far more than editing the rows. */
    MOST_EDITED_TEXTS = 1 << 17
};

/* encode_strings and encode_lengths set the encoding of the results, and map each old code to the
 * code of its result. */
static bool encode_strings(Arena *arena, const Value *results, const CodeColumn *mapping,
                           Encoding *encoding) {
    Dictionary distinct = {{arena}};
    uint32_t *codes;
    for (uint64_t code = 1; code < mapping->count; code++) {
        uint32_t ordinal;
        TRY(dictionary_intern(&distinct, value_text(results[code]), &ordinal));
        code_column_set(mapping, code, ordinal);
    }
    TRY(encoding_set_dictionary(encoding, arena, arena, distinct.keys.items, distinct.keys.count,
                                &codes));
    for (uint64_t code = 1; code < mapping->count; code++) {
        code_column_set(mapping, code, codes[code_column_get(mapping, code)]);
    }

    return true;
}

static bool encode_lengths(Arena *arena, const Value *results, const CodeColumn *mapping,
                           Encoding *encoding) {
    (void)arena;
    *encoding = (Encoding){VALUE_INT, .step = 1, .bias = UINT64_MAX, .most = 1};
    for (uint64_t code = 1; code < mapping->count; code++) {
        code_column_set(mapping, code, results[code].word + 1);
        encoding->most = LARGER(encoding->most, results[code].word + 1);
    }
    return true;
}

static bool translate_edit(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    Term *object = &translation->object;
    const Encoding *strings = &plan->expressions[object->id].encoding;
    Expression edited = {EXPRESSION_RECODE, 1, {object->id}};
    CodeColumn *mapping;
    Value *results;
    TRY(object->kind == TERM_SCALAR && object->otherwise.type == VALUE_ABSENT &&
        strings->dictionary && strings->most <= MOST_EDITED_TEXTS);
    TRY((edited.mapping = ALLOCATE(plan->arena, mapping, 1)) &&
        ALLOCATE(plan->arena, results, strings->most + 1));
    *mapping = (CodeColumn){.count = strings->most + 1};
    return code_column_open(plan->arena, mapping, UINT32_MAX) &&
           text_step_apply(plan->arena, step, strings->dictionary + 1, strings->most,
                           results + 1) &&
           (step_is(step, "length") ? encode_lengths : encode_strings)(plan->arena, results,
                                                                       mapping, &edited.encoding) &&
           expression_add(plan, edited, &object->id);
}

const TranslationRow TEXT_TRANSLATIONS[] = {
    {"length toUpper toLower trim lTrim rTrim substring replace", translate_edit},
    {NULL},
};
