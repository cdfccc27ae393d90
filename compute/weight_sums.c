#include "compute/weight_sums.h"

#include "base/number.h"
#include "store/declared.h"

#include <math.h>

enum {
    NUMBER_TYPES = (2U << VALUE_BIGDECIMAL) - (1U << VALUE_BYTE),
    ADDED_AT_ONCE = 1 << 10,
};

enum {
    LEAST,    /* Of the weights, where one that is not finite counts as minus infinity. */
    MISSING,  /* Elements that should have a weight, and have none. */
    EXCLUDED, /* Elements of the schemas that are not named. */
    FINDINGS,
};

static bool refuse_type(Context *context, const char *label, const char *key, ValueType type) {
    return fail(context, ERROR_INVALID,
                "@%s.%s cannot be a weight: it holds %s values, not only numbers", label, key,
                value_type_name(type == VALUE_MULTI ? VALUE_LIST : type));
}

/* Only a declared type is checked, since the types that the schema has inferred include those of
 * deleted values. */
bool weight_sums_check_names(const Projection *projection, ElementKind kind,
                             const PropertyNames *names) {
    const Elements *elements = projection->snapshot->manifest->elements[kind];
    VECTOR_EACH(name, names) {
        TRY(projection_require_key(projection, kind, name->label, name->key));
        for (size_t i = 0; i < elements->n_labels; i++) {
            const Label *label = elements->labels[i];
            const DeclaredType *declared = schema_declared(schema_key(label, name->key));
            TRY(!declared || NUMBER_TYPES >> declared->stored & 1 ||
                !schema_selects(kind, name->label, label->name) ||
                refuse_type(arena_context(projection->arena), label->name, name->key,
                            declared->stored));
        }
    }
    return true;
}

static bool add_terms(WeightSums *sums) {
    const Elements *elements = sums->elements;
    VECTOR_EACH(name, &sums->weighting->names) {
        WeightTerm term = {name->key};
        TRY(!name->label || ALLOCATE(sums->arena, term.applies, elements->n_labels));
        for (size_t label = 0; label < elements->n_labels; label++) {
            bool applies = schema_selects(sums->kind, name->label, elements->labels[label]->name);
            sums->is_named[label] |= applies;
            if (term.applies) {
                term.applies[label] = applies;
            }
        }
        TRY(VECTOR_PUSH(sums->arena, &sums->terms, term) &&
            wanted_add_key(sums->arena, &sums->wanted, name->key));
    }
    return true;
}

bool weight_sums_open(Arena *arena, const Projection *projection, ElementKind kind,
                      const Weighting *weighting, WeightSums *sums) {
    *sums = (WeightSums){arena, kind, weighting, projection->snapshot->manifest->elements[kind]};
    size_t labels = sums->elements->n_labels;
    TRY(ALLOCATE_ZEROED(arena, sums->is_named, labels) && add_terms(sums));
    for (size_t label = 0, i = 0; weighting->labels && label < labels; label++) {
        bool is_listed = i < weighting->labels->count && weighting->labels->items[i] == label;
        sums->is_named[label] &= is_listed;
        i += is_listed;
    }
    return ALLOCATE_ZEROED(arena, sums->findings, (size_t)arena_context(arena)->threads * FINDINGS);
}

/* The names as the user wrote them, in quotes. */
static const char *describe(const WeightSums *sums) {
    Buffer text = {sums->arena};
    VECTOR_EACH(name, &sums->weighting->names) {
        const char *label = name->label;
        if (!buffer_format(&text, "%s\"%s%s%s%s\"", text.count ? " + " : "", label ? "@" : "",
                           label ? label : "", label ? "." : "", name->key)) {
            return "?";
        }
    }
    return buffer_add_byte(&text, 0) ? text.items : "?";
}

static const char *one_element(const WeightSums *sums) {
    return sums->kind == KIND_VERTEX ? "a vertex" : "an edge";
}

/* Fails if a big number, or a sum of finite ones, turns into infinity or 0. */
static bool add_number(const WeightSums *sums, Value number, double *sum) {
    double real = number_to_real(number);
    bool fits = !value_has_text(number) ||
                (isfinite(real) && (real != 0 || number_compare(number, value_of_long(0)) == 0));
    fits &= isfinite(*sum + real) || !isfinite(*sum) || !isfinite(real);
    *sum += real;
    return fits || fail(arena_context(sums->arena), ERROR_LIMIT,
                        "the weight %s of %s is out of the range of a double; scale the weights",
                        describe(sums), one_element(sums));
}

VECTORISED static void add_integers(const int64_t *integers, size_t count, double *weights) {
    for (size_t i = 0; i < count; i++) {
        weights[i] += (double)integers[i];
    }
}

static bool add_term(const WeightSums *sums, WeightTerm term, WeighedRows rows, double *weights,
                     bool *found) {
    const Column *column = rows_find(rows.rows, FACET_VALUES, term.key);
    const int64_t *integers = column ? (const int64_t *)column_words(column, rows.end) : NULL;
    if (integers && !term.applies) {
        add_integers(integers + rows.begin, rows.end - rows.begin, weights);
        memset(found, true, rows.end - rows.begin);
        return true;
    }
    /* A lone term cannot overflow. */
    if (column && column_is_filled(column, VALUE_DOUBLE, rows.end) && !term.applies &&
        sums->terms.count == 1) {
        for (size_t row = rows.begin; row < rows.end; row++) {
            weights[row - rows.begin] += ((const double *)column->data.items)[row];
        }
        memset(found, true, rows.end - rows.begin);
        return true;
    }

    for (size_t row = rows.begin, i = 0; column && row < rows.end; row++, i++) {
        uint32_t label = labelling_get(&rows.labels, row);
        Value value = ABSENT_VALUE;
        TRY((term.applies && !term.applies[label]) || column_get(column, row, sums->arena, &value));
        if (!value_is_number(value)) {
            TRY(value.type <= VALUE_NULL || !sums->is_named[label] ||
                refuse_type(arena_context(sums->arena), sums->elements->labels[label]->name,
                            term.key, value.type));
            continue;
        }
        if (value_is_real(value) && !found[i]) {
            weights[i] += value.real;
        } else {
            TRY(add_number(sums, value, &weights[i]));
        }
        found[i] = true;
    }
    return true;
}

VECTORISED static bool are_all_usable(const double *weights, const bool *found, size_t count) {
    int64_t unusable = 0;
    for (size_t i = 0; i < count; i++) {
        unusable |= !((weights[i] >= 0) & (weights[i] < INFINITY));
    }
    return !unusable && !memchr(found, false, count);
}

static bool add_rows(const WeightSums *sums, WeighedRows rows, Reducer *findings, double *weights) {
    const Weighting *weighting = sums->weighting;
    size_t count = rows.end - rows.begin;
    bool found[ADDED_AT_ONCE] = {0};
    memset(weights, 0, count * sizeof *weights);
    VECTOR_EACH(term, &sums->terms) {
        TRY(add_term(sums, *term, rows, weights, found));
    }

    if (are_all_usable(weights, found, count)) {
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (!(weights[i] >= 0 && weights[i] < INFINITY)) {
            findings[LEAST].real =
                fmin(findings[LEAST].real, isfinite(weights[i]) ? weights[i] : -INFINITY);
        } else if (!found[i]) {
            bool is_named = sums->is_named[labelling_get(&rows.labels, rows.begin + i)];
            findings[is_named ? MISSING : EXCLUDED].word++;
            weights[i] = is_named && weighting->missing == MISSING_IS_DEFAULT
                             ? weighting->default_weight
                             : weighting->skipped_weight;
        }
    }
    return true;
}

static void fold_findings(Reducer *into, const Reducer *from) {
    into[LEAST].real = fmin(into[LEAST].real, from[LEAST].real);
    into[MISSING].word += from[MISSING].word;
    into[EXCLUDED].word += from[EXCLUDED].word;
}

bool weight_sums_add(const WeightSums *sums, WeighedRows rows, int thread, double *weights) {
    Reducer findings[FINDINGS] = {0};
    for (size_t end = rows.end; rows.begin < end; rows.begin = rows.end) {
        rows.end = SMALLER(end, rows.begin + ADDED_AT_ONCE);
        TRY(add_rows(sums, rows, findings, weights));
        weights += rows.end - rows.begin;
    }
    fold_findings(sums->findings + (size_t)thread * FINDINGS, findings);
    return true;
}

static bool check_least(const WeightSums *sums, double least) {
    Context *context = arena_context(sums->arena);
    if (least == 0 || sums->weighting->any_number) {
        return true;
    }
    return isinf(least) ? fail(context, ERROR_INVALID, "the weight %s of %s is not finite",
                               describe(sums), one_element(sums))
                        : fail(context, ERROR_INVALID, "the weight %s of %s is negative: %g",
                               describe(sums), one_element(sums), least);
}

static bool check_missing(const WeightSums *sums, uint64_t missing) {
    const char *elements = sums->kind == KIND_VERTEX ? "vertices" : "edges";
    return missing == 0 || sums->weighting->missing != MISSING_IS_ERROR ||
           fail(arena_context(sums->arena), ERROR_INVALID,
                "%lu %s %s the weight %s; set `default_weight` to a number, or to \"skip\" to "
                "leave such %s out",
                missing, missing == 1 ? kind_name(sums->kind) : elements,
                missing == 1 ? "lacks" : "lack", describe(sums), elements);
}

bool weight_sums_finish(const WeightSums *sums, uint64_t *skipped) {
    Context *context = arena_context(sums->arena);
    Reducer all[FINDINGS] = {{REDUCE_REAL_MIN, .real = 0}, {REDUCE_SUM}, {REDUCE_SUM}};
    for (size_t thread = 0; thread < (size_t)context->threads; thread++) {
        fold_findings(all, sums->findings + thread * FINDINGS);
    }
    TRY(cluster_reduce(context, all, FINDINGS));
    *skipped = all[EXCLUDED].word +
               (sums->weighting->missing == MISSING_IS_SKIPPED ? all[MISSING].word : 0);
    return check_least(sums, all[LEAST].real) && check_missing(sums, all[MISSING].word);
}
