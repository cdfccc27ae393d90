/* match(). Its patterns join the pattern at hand, in any order in which their names are bound. */
#include "programs/traversal/gremlin/translation.h"

enum {
    MOST_TRANSLATED_PATTERNS = 16
};

typedef struct MatchPattern {
    const Traversal *steps;
    size_t first;
    size_t end;
    int start;
    int goal; /* The indexes of the labels at which it starts and ends, or -1. */
} MatchPattern;

typedef struct MatchPatterns {
    size_t count;
    MatchPattern items[MOST_TRANSLATED_PATTERNS];
} MatchPatterns;

static bool read_patterns(const Translation *translation, const Step *step,
                          MatchPatterns *patterns) {
    VECTOR_EACH(operand, &step->operands) {
        const Traversal *steps = operand->traversal;
        const Step *first = steps->steps.items[0];
        const Step *last = steps->steps.items[steps->steps.count - 1];
        if (step_is(first, "and")) {
            TRY(read_patterns(translation, first, patterns));
            continue;
        }
        bool labelled = step_is(first, "as");
        bool arrives = last != first && step_is(last, "as");
        MatchPattern pattern = {steps, labelled, steps->steps.count - arrives,
                                labelled ? translation_label(translation, step_value(first, 0))
                                         : -1,
                                arrives ? translation_label(translation, step_value(last, 0)) : -1};
        TRY(patterns->count < MOST_TRANSLATED_PATTERNS &&
            (labelled || (steps->steps.count == 1 && step_among(first, "where not"))));
        TRY(!traversal_mentions(
            &(Traversal){{steps->steps.items + pattern.first, pattern.end - pattern.first}},
            "as match"));
        patterns->items[patterns->count++] = pattern;
    }
    return true;
}

/* A pattern without a start label must not read the object, which depends on the pattern that ran
 * before it. */
static bool add_pattern(Translation *translation, const MatchPattern *pattern) {
    const QueryBlock *blocks = translation->blocks;
    translation->object =
        pattern->start < 0 ? (Term){TERM_NONE} : translation->labels[pattern->start];
    TRY((pattern->start < 0 || translation->object.kind > TERM_LOST) &&
        translate_steps(translation, pattern->steps, pattern->first, pattern->end) &&
        (translation->blocks == blocks || translation->blocks->ending == ENDING_LOOP));
    if (pattern->goal >= 0 && translation->labels[pattern->goal].kind == TERM_NONE) {
        translation->labels[pattern->goal] = translation->object;
        return true;
    }
    return pattern->goal < 0 ||
           translation_equate(translation, translation->object, translation->labels[pattern->goal]);
}

static bool add_patterns(Translation *translation, const MatchPatterns *patterns) {
    uint32_t left = (1U << patterns->count) - 1;
    for (uint32_t before = 0; left && left != before;) {
        before = left;
        for (size_t i = 0; i < patterns->count; i++) {
            Translation tried = *translation;
            if ((left >> i & 1) && add_pattern(&tried, &patterns->items[i])) {
                *translation = tried;
                left &= ~(1U << i);
            }
        }
    }
    return !left;
}

/* If no pattern's start label is set, the object is given the first start label from which all
 * patterns can be translated. */
static bool solve(Translation *translation, const MatchPatterns *patterns) {
    uint32_t tried = 0;
    for (const MatchPattern *pattern = patterns->items; pattern < patterns->items + patterns->count;
         pattern++) {
        if (pattern->start >= 0 && translation->labels[pattern->start].kind != TERM_NONE) {
            return add_patterns(translation, patterns);
        }
    }
    for (const MatchPattern *pattern = patterns->items; pattern < patterns->items + patterns->count;
         pattern++) {
        if (pattern->start < 0 || (tried >> pattern->start & 1)) {
            continue;
        }
        Translation begun = *translation;
        begun.labels[pattern->start] = begun.object;
        tried |= 1U << pattern->start;
        if (add_patterns(&begun, patterns)) {
            *translation = begun;
            return true;
        }
    }
    return false;
}

bool translate_match(Translation *translation, const Step *step) {
    MatchPatterns patterns = {0};
    uint32_t listed = 0;
    Value *keys;
    Term *items;
    translation_forget_history(translation);
    TRY(!translation->in_loop && translation->object.kind == TERM_VERTEX &&
        read_patterns(translation, step, &patterns) && solve(translation, &patterns));
    TRY(ALLOCATE(translation->plan->arena, keys, 2 * patterns.count) &&
        ALLOCATE(translation->plan->arena, items, 2 * patterns.count));
    translation->object = (Term){TERM_MAP, .keys = keys, .items = items};
    for (size_t i = 0; i < 2 * patterns.count; i++) {
        int label = i % 2 ? patterns.items[i / 2].goal : patterns.items[i / 2].start;
        if (label >= 0 && !(listed >> label & 1)) {
            listed |= 1U << label;
            keys[translation->object.count] =
                value_of_string(translation->source->labels.items[label]);
            items[translation->object.count] = translation->labels[label];
            TRY(items[translation->object.count++].kind > TERM_LOST);
        }
    }
    return true;
}
