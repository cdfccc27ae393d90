#include "programs/traversal/gremlin/term.h"

#include "base/compare.h"

/* A constant that is no real gets an encoding of its own, with one code. */
static bool constant_expression(LogicalPlan *plan, Value value, ExpressionId *id) {
    Expression constant = {EXPRESSION_CONSTANT, .constant = 1};
    Value *dictionary;
    if (value.type == VALUE_STRING) {
        TRY(ALLOCATE(plan->arena, dictionary, 2));
        dictionary[1] = value;
        constant.encoding =
            (Encoding){VALUE_STRING, value.variant, .most = 1, .dictionary = dictionary};
        return expression_add(plan, constant, id);
    }
    TRY(value_is_integer(value) || value_is_real(value) || value.type == VALUE_BOOL);
    constant.encoding = value_is_real(value)
                            ? encoding_of_reals(value.type)
                            : (Encoding){value.type, .step = 1, .bias = value.word - 1, .most = 1};
    constant.constant = value_is_real(value) ? code_of_real(value.real) : 1;
    return expression_add(plan, constant, id);
}

bool term_expression(LogicalPlan *plan, Term term, ExpressionId *id) {
    TRY(term.kind == TERM_SCALAR);
    *id = term.id;
    if (!term.id || term.otherwise.type == VALUE_ABSENT) {
        return term.id || constant_expression(plan, term.otherwise, id);
    }
    Encoding encoding = plan->expressions[term.id].encoding;
    Expression constant = {EXPRESSION_CONSTANT, .encoding = encoding,
                           .constant = encoding_find_number(&encoding, term.otherwise)};
    return constant.constant && expression_add(plan, constant, id) &&
           expression_of(plan, EXPRESSION_COALESCE, term.id, *id, id);
}

bool term_test(LogicalPlan *plan, Term term, const Predicate *predicate, ExpressionId *condition) {
    bool passes = false;
    CodeSet codes;
    TRY(term.kind == TERM_SCALAR &&
        (term.otherwise.type == VALUE_ABSENT ||
         predicate_test(predicate, plan->arena, term.otherwise, &passes)));
    if (!term.id) {
        return expression_add(plan, (Expression){EXPRESSION_CONSTANT, .constant = passes},
                              condition);
    }
    static const Code ONLY_ABSENT[] = {0, 1};
    return predicate_codes(plan->arena, predicate, &plan->expressions[term.id].encoding, &codes) &&
           (!passes || code_set_unite(plan->arena, codes, (CodeSet){ONLY_ABSENT, 2}, &codes)) &&
           expression_test(plan, term.id, codes, condition);
}

bool term_attribute(LogicalPlan *plan, Term element, AttributeSource source, const char *key,
                    ExpressionId *id) {
    Attribute *attribute;
    TRY(term_is_element(element));
    TRY((attribute = attribute_open(plan->access, term_element_kind(element), source, key)) &&
        attribute->coded);
    return expression_add(
        plan,
        (Expression){
            EXPRESSION_ATTRIBUTE, 1, {element.id}, attribute->encoding, .attribute = attribute},
        id);
}

static bool map_texts(Arena *arena, const Encoding *from, const Encoding *to,
                      CodeColumn **mapping) {
    ASSUME(to->dictionary);
    TRY(ALLOCATE(arena, *mapping, 1));
    **mapping = (CodeColumn){.count = from->most + 1};
    TRY(code_column_open(arena, *mapping, to->most));
    for (Code a = 1, b = 1; a <= from->most && b <= to->most;) {
        int order = text_compare(value_text(from->dictionary[a]), value_text(to->dictionary[b]));
        code_column_set(*mapping, a, order == 0 ? b : NO_CODE);
        a += order <= 0;
        b += order >= 0;
    }
    return true;
}

/* Gives `*id` another encoding, so that equal values have equal codes. */
static bool recode(LogicalPlan *plan, ExpressionId *id, const Encoding *to) {
    const Encoding *from = &plan->expressions[*id].encoding;
    CodeColumn *mapping = NULL;
    return (!from->dictionary || map_texts(plan->arena, from, to, &mapping)) &&
           expression_add(plan, (Expression){EXPRESSION_RECODE, 1, {*id}, *to, .mapping = mapping},
                          id);
}

static bool merge_dictionaries(Arena *arena, const Encoding *a, const Encoding *b,
                               Encoding *merged) {
    Value *texts;
    ASSUME(a->dictionary && b->dictionary);
    TRY(merged->dictionary = ALLOCATE(arena, texts, a->most + b->most + 1));
    merged->most = 0;
    for (Code i = 1, k = 1; i <= a->most || k <= b->most;) {
        int order = i > a->most ? 1
                    : k > b->most
                        ? -1
                        : text_compare(value_text(a->dictionary[i]), value_text(b->dictionary[k]));
        texts[++merged->most] = order <= 0 ? a->dictionary[i] : b->dictionary[k];
        i += order <= 0;
        k += order >= 0;
    }
    return true;
}

static bool merge_ranges(const Encoding *a, const Encoding *b, Encoding *merged) {
    int64_t least = SMALLER(code_integer(a, 1), code_integer(b, 1));
    int64_t most = LARGER(code_integer(a, a->most), code_integer(b, b->most));
    merged->step = 1;
    merged->bias = (uint64_t)least - 1;
    merged->most = (uint64_t)most - merged->bias;
    return merged->most != NO_CODE;
}

/* Recodes two expressions to one encoding that has the values of both. */
static bool share_encoding(LogicalPlan *plan, ExpressionId *ids) {
    const Encoding *a = &plan->expressions[ids[0]].encoding;
    const Encoding *b = &plan->expressions[ids[1]].encoding;
    Encoding merged = *a;
    if (encoding_is_real(a) ||
        (encodings_agree(a, b) && a->most == b->most && a->widens == b->widens)) {
        return true;
    }
    return (a->dictionary ? merge_dictionaries(plan->arena, a, b, &merged)
                          : merge_ranges(a, b, &merged)) &&
           recode(plan, &ids[0], &merged) && recode(plan, &ids[1], &merged);
}

bool terms_unify(LogicalPlan *plan, Term a, Term b, ExpressionId *ids) {
    TRY((!a.id || a.otherwise.type == VALUE_ABSENT) &&
        (!b.id || b.otherwise.type == VALUE_ABSENT) && term_expression(plan, a, &ids[0]) &&
        term_expression(plan, b, &ids[1]));
    const Encoding *first = &plan->expressions[ids[0]].encoding;
    const Encoding *second = &plan->expressions[ids[1]].encoding;
    TRY(first->type == second->type && first->variant == second->variant);

    /* The shared encoding is derived from the first. One that widens also serves values that fit
     * their type, so it goes first. */
    if (second->widens && !first->widens) {
        ExpressionId swapped[] = {ids[1], ids[0]};
        TRY(share_encoding(plan, swapped));
        ids[0] = swapped[1];
        ids[1] = swapped[0];
        return true;
    }
    return share_encoding(plan, ids);
}

bool term_choose(LogicalPlan *plan, ExpressionId condition, Term a, Term b, Term *result) {
    ExpressionId ids[2];
    TRY(!a.optional && !b.optional && terms_unify(plan, a, b, ids));
    *result = (Term){TERM_SCALAR};
    return expression_of(plan, EXPRESSION_WHEN, ids[0], condition, &ids[0]) &&
           expression_of(plan, EXPRESSION_COALESCE, ids[0], ids[1], &result->id);
}

bool term_compare(LogicalPlan *plan, Term a, Term b, unsigned accepts, ExpressionId *condition) {
    bool orders = !(accepts & FOUND_LESS) != !(accepts & FOUND_GREATER);
    Expression comparison = {EXPRESSION_COMPARE, 2, {a.id, b.id}, .accepts = accepts};
    ExpressionId *ids = comparison.operands;
    if (a.kind == TERM_VERTEX && b.kind == TERM_VERTEX) {
        return (!orders || (term_attribute(plan, a, ATTRIBUTE_ID, "", &ids[0]) &&
                            term_attribute(plan, b, ATTRIBUTE_ID, "", &ids[1]))) &&
               expression_add(plan, comparison, condition);
    }
    TRY(term_expression(plan, a, &ids[0]) && term_expression(plan, b, &ids[1]));
    const Encoding *left = &plan->expressions[ids[0]].encoding;
    const Encoding *right = &plan->expressions[ids[1]].encoding;
    TRY(left->type == right->type || (encoding_is_number(left) && encoding_is_number(right)));
    if (!encodings_agree(left, right) && !encoding_is_real(left) && !encoding_is_real(right)) {
        bool recodes = !orders && (right->dictionary ||
                                   plan->expressions[ids[1]].kind == EXPRESSION_ATTRIBUTE);
        TRY(recodes ? recode(plan, &ids[0], right)
                    : !left->dictionary || share_encoding(plan, ids));
    }
    return expression_add(plan, comparison, condition);
}

bool term_group(LogicalPlan *plan, Aggregation *aggregation, bool adds, Term *term) {
    if (term->kind == TERM_MAP || term->kind == TERM_ENTRY) {
        Term *items;
        TRY(items = (Term *)arena_copy(
                plan->arena, (Text){(const char *)term->items, term->count * sizeof *items}));
        for (size_t i = 0; i < term->count; i++) {
            TRY(term_group(plan, aggregation, adds, &items[i]));
        }
        term->items = items;
        return true;
    }
    TRY(term->kind == TERM_SCALAR || term->kind == TERM_VERTEX);
    int place = 0;
    while (place < aggregation->key_count && aggregation->keys[place] != term->id) {
        place++;
    }
    if (term->id && place == aggregation->key_count) {
        Expression group = {term->kind == TERM_VERTEX ? EXPRESSION_VERTEX : EXPRESSION_INPUT,
                            .encoding = plan->expressions[term->id].encoding};
        TRY(adds && place < MOST_OPERANDS &&
            expression_add(plan, group, &aggregation->groups[place]));
        aggregation->keys[aggregation->key_count++] = term->id;
    }
    term->id = term->id ? aggregation->groups[place] : 0;
    return true;
}

ExpressionSet term_variables(const LogicalPlan *plan, Term term) {
    ExpressionSet variables = plan->expressions[term.id].variables;
    for (size_t i = 0; i < term.count; i++) {
        variables |= term_variables(plan, term.items[i]);
    }
    return variables;
}
