/* Turns a predicate into a set of codes. Its constants cut the codes into ranges, within each of
 * which its result is the same. So predicate_test is called once for each range. */
#include "base/cancellation.h"
#include "base/compare.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/gremlin/term.h"

static bool only_compares(const Predicate *predicate) {
    return predicate->connective
               ? only_compares(predicate->left) &&
                     (!predicate->right || only_compares(predicate->right))
               : name_among(predicate_name(predicate),
                            "eq neq lt lte gt gte between inside outside within without");
}

static bool cut_at_constants(Arena *arena, const Predicate *predicate, const Encoding *encoding,
                             Words *cuts) {
    Code first;
    Code last;
    if (predicate->connective) {
        return cut_at_constants(arena, predicate->left, encoding, cuts) &&
               (!predicate->right || cut_at_constants(arena, predicate->right, encoding, cuts));
    }
    encoding_ordered_codes(encoding, &first, &last);
    for (size_t i = 0, size = collection_size(predicate->argument); i < size; i++) {
        Value constant = collection_member(predicate->argument, i);
        TRY(value_compare(encoding_decode(encoding, first), constant) == INCOMPARABLE ||
            (VECTOR_PUSH(arena, cuts, encoding_seek(encoding, constant, false)) &&
             VECTOR_PUSH(arena, cuts, encoding_seek(encoding, constant, true))));
    }
    return true;
}

static bool test_from(Arena *arena, const Predicate *predicate, const Encoding *encoding, Code code,
                      Words *bounds) {
    Value value = encoding_decode(encoding, code);
    bool passes;
    return cancellation_poll_row(arena_context(arena), code, value) &&
           predicate_test(predicate, arena, value, &passes) &&
           code_set_switch(arena, bounds, code, passes);
}

bool predicate_codes(Arena *arena, const Predicate *predicate, const Encoding *encoding,
                     CodeSet *codes) {
    Words bounds = {0};
    Words cuts = {0};
    Code first;
    Code last;
    encoding_ordered_codes(encoding, &first, &last);
    if (encoding->type == VALUE_BOOL || (encoding->dictionary && !only_compares(predicate))) {
        for (Code code = first; code <= last; code++) {
            TRY(test_from(arena, predicate, encoding, code, &bounds));
        }
    } else if (first <= last) {
        TRY((only_compares(predicate) || !encoding->widens) &&
            !predicate_spells_values(predicate) && VECTOR_PUSH(arena, &cuts, first) &&
            cut_at_constants(arena, predicate, encoding, &cuts) &&
            sort_keys(arena, cuts.items, NULL, cuts.count));
        VECTOR_EACH(cut, &cuts) {
            TRY(*cut < first || *cut > last ||
                test_from(arena, predicate, encoding, *cut, &bounds));
        }
    }

    TRY(last == UINT64_MAX || code_set_switch(arena, &bounds, last + 1, false));
    TRY(!encoding_is_real(encoding) || test_from(arena, predicate, encoding, CODE_OF_NAN, &bounds));
    *codes = code_set_of(&bounds);
    return true;
}
