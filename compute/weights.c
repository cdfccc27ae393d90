#include "compute/weights.h"

#include "base/number.h"
#include "projection/transpose.h"
#include "store/declared.h"

#include <math.h>

enum {
    NUMBER_TYPES = (2U << VALUE_BIGDECIMAL) - (1U << VALUE_BYTE)
};

bool property_of_vertex(const Projection *projection, PropertyName name, VertexIndex vertex,
                        Arena *arena, Value *value) {
    const Column *column = projection_column(projection, KIND_VERTEX, FACET_VALUES, name.key);
    uint32_t label = labelling_get(&projection->vertex_labels, vertex);
    *value = ABSENT_VALUE;
    if (column &&
        schema_selects(KIND_VERTEX, name.label, projection_label(projection, KIND_VERTEX, label))) {
        TRY(column_get(column, vertex, arena, value));
    }
    value->type = value->type == VALUE_MULTI ? VALUE_LIST : value->type;
    return true;
}

bool property_of_vertices(Engine *engine, const PropertyNames *names, Column *values) {
    Projection *projection = engine->projection;
    Wanted wanted = {0};
    VECTOR_EACH(name, names) {
        TRY(projection_require_key(projection, KIND_VERTEX, name->label, name->key) &&
            wanted_add_key(engine->arena, &wanted, name->key));
    }
    TRY(projection_load(projection, KIND_VERTEX, &wanted));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        Value value = ABSENT_VALUE;
        for (size_t i = 0; i < names->count && value.type == VALUE_ABSENT; i++) {
            TRY(property_of_vertex(projection, names->items[i], vertex, engine->arena, &value));
        }
        TRY(column_append(values, value));
    }
    return true;
}

static bool refuse_type(Context *context, const char *label, const char *key, ValueType type) {
    return fail(context, ERROR_INVALID,
                "@%s.%s cannot be a weight: it holds %s values, not only numbers", label, key,
                value_type_name(type == VALUE_MULTI ? VALUE_LIST : type));
}

/* Fails unless the projection has each property, and it is declared as a number or not at all. The
 * schema's other types are no guide, since they include those of values that are gone. */
static bool check_names(const Projection *projection, ElementKind kind,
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

/* One of the properties that make up a weight. */
typedef struct Term {
    const Column *column;
    const char *key;
    bool *applies; /* By label; NULL if to all. */
} Term;

enum {
    LEAST,   /* Of the weights, where one that is not finite counts as minus infinity. */
    MISSING, /* Elements that should have a weight, and have none. */
    EXCLUDED /* Elements of the schemas that are not named. */
};

typedef struct Adding {
    Arena *arena;
    ElementKind kind;
    const Weighting *weighting;
    const Elements *elements;
    VECTOR(Term) terms;
    const Labelling *labels;
    bool *is_named; /* By label. */
    double *weights;
} Adding;

/* The names as the user wrote them, in quotes. */
static const char *describe(const Adding *adding) {
    Buffer text = {adding->arena};
    VECTOR_EACH(name, &adding->weighting->names) {
        const char *label = name->label;
        if (!buffer_format(&text, "%s\"%s%s%s%s\"", text.count ? " + " : "", label ? "@" : "",
                           label ? label : "", label ? "." : "", name->key)) {
            return "?";
        }
    }
    return buffer_add_byte(&text, 0) ? text.items : "?";
}

static const char *one_element(const Adding *adding) {
    return adding->kind == KIND_VERTEX ? "a vertex" : "an edge";
}

/* Fails if a big number, or a sum of finite ones, turns into infinity or 0. */
static bool add_number(const Adding *adding, Value number, double *sum) {
    double real = number_to_real(number);
    bool fits = !value_has_text(number) ||
                (isfinite(real) && (real != 0 || number_compare(number, value_of_long(0)) == 0));
    fits &= isfinite(*sum + real) || !isfinite(*sum) || !isfinite(real);
    *sum += real;
    return fits || fail(arena_context(adding->arena), ERROR_LIMIT,
                        "the weight %s of %s is out of the range of a double; scale the weights",
                        describe(adding), one_element(adding));
}

static bool add_term(const Adding *adding, Term term, Visit visit, bool *found) {
    const int64_t *integers = (const int64_t *)column_words(term.column, visit.end);
    for (size_t row = visit.begin; row < visit.end; row++) {
        if (term.applies && !term.applies[labelling_get(adding->labels, row)]) {
            continue;
        }
        Value value = ABSENT_VALUE;
        TRY(integers || column_get(term.column, row, adding->arena, &value));
        if (integers) {
            adding->weights[row] += (double)integers[row];
        } else if (!value_is_number(value)) {
            uint32_t label = labelling_get(adding->labels, row);
            TRY(value.type <= VALUE_NULL || !adding->is_named[label] ||
                refuse_type(arena_context(adding->arena), adding->elements->labels[label]->name,
                            term.key, value.type));
            continue;
        } else if (value_is_real(value) && !found[row - visit.begin]) {
            adding->weights[row] += value.real;
        } else {
            TRY(add_number(adding, value, &adding->weights[row]));
        }
        found[row - visit.begin] = true;
    }
    return true;
}

static bool add_range(void *program, Visit visit) {
    const Adding *adding = program;
    const Weighting *weighting = adding->weighting;
    Arena *scratch;
    bool *found;
    TRY((scratch = arena_child(adding->arena)) &&
        ALLOCATE_ZEROED(scratch, found, visit.end - visit.begin));
    VECTOR_EACH(term, &adding->terms) {
        TRY(add_term(adding, *term, visit, found));
    }

    double least = 0;
    for (size_t row = visit.begin; row < visit.end; row++) {
        double weight = adding->weights[row];
        least = SMALLER(least, isfinite(weight) ? weight : -INFINITY);
        if (!found[row - visit.begin]) {
            bool is_named = adding->is_named[labelling_get(adding->labels, row)];
            visit.reducers[is_named ? MISSING : EXCLUDED].word++;
            adding->weights[row] = is_named && weighting->missing == MISSING_IS_DEFAULT
                                       ? weighting->default_weight
                                       : weighting->skipped_weight;
        }
    }
    visit.reducers[LEAST].real = least;
    arena_close(scratch);
    return true;
}

static bool check_least(const Adding *adding, double least) {
    Context *context = arena_context(adding->arena);
    if (least == 0 || adding->weighting->any_number) {
        return true;
    }
    return isinf(least) ? fail(context, ERROR_INVALID, "the weight %s of %s is not finite",
                               describe(adding), one_element(adding))
                        : fail(context, ERROR_INVALID, "the weight %s of %s is negative: %g",
                               describe(adding), one_element(adding), least);
}

static bool check_missing(const Adding *adding, uint64_t missing) {
    const char *elements = adding->kind == KIND_VERTEX ? "vertices" : "edges";
    return missing == 0 || adding->weighting->missing != MISSING_IS_ERROR ||
           fail(arena_context(adding->arena), ERROR_INVALID,
                "%lu %s %s the weight %s; set `default_weight` to a number, or to \"skip\" to "
                "leave such %s out",
                missing, missing == 1 ? kind_name(adding->kind) : elements,
                missing == 1 ? "lacks" : "lack", describe(adding), elements);
}

static bool add_up(Engine *engine, ElementKind kind, Weighting *weighting, size_t rows,
                   double *weights) {
    Projection *projection = engine->projection;
    const Elements *elements = projection->snapshot->manifest->elements[kind];
    Wanted wanted = {0};
    VECTOR_EACH(name, &weighting->names) {
        TRY(wanted_add_key(engine->arena, &wanted, name->key));
    }
    TRY(projection_load(projection, kind, &wanted));

    Adding adding = {engine->arena, kind, weighting, elements};
    adding.labels =
        kind == KIND_VERTEX ? &projection->vertex_labels : &projection->sides[SIDE_OUT].labels;
    adding.weights = weights;
    TRY(ALLOCATE_ZEROED(engine->arena, adding.is_named, elements->n_labels));
    VECTOR_EACH(name, &weighting->names) {
        Term term = {projection_column(projection, kind, FACET_VALUES, name->key), name->key};
        TRY(!name->label || ALLOCATE(engine->arena, term.applies, elements->n_labels));
        for (size_t label = 0; label < elements->n_labels; label++) {
            bool applies = schema_selects(kind, name->label, elements->labels[label]->name);
            adding.is_named[label] |= applies;
            if (term.applies) {
                term.applies[label] = applies;
            }
        }
        TRY(!term.column || VECTOR_PUSH(engine->arena, &adding.terms, term));
    }
    for (size_t label = 0, i = 0; weighting->labels && label < elements->n_labels; label++) {
        bool is_listed = i < weighting->labels->count && weighting->labels->items[i] == label;
        adding.is_named[label] &= is_listed;
        i += is_listed;
    }

    Reducer sums[] = {{REDUCE_REAL_MIN, .real = 0}, {REDUCE_SUM}, {REDUCE_SUM}};
    TRY(engine_visit(engine, rows, add_range, &adding, sums, LENGTH(sums)));
    weighting->skipped =
        sums[EXCLUDED].word + (weighting->missing == MISSING_IS_SKIPPED ? sums[MISSING].word : 0);
    return check_least(&adding, sums[LEAST].real) && check_missing(&adding, sums[MISSING].word);
}

bool weights_of_vertices(Engine *engine, Weighting *weighting, const double **weights) {
    Projection *projection = engine->projection;
    double *own;
    *weights = NULL;
    if (weighting->names.count == 0) {
        return true;
    }
    TRY(check_names(projection, KIND_VERTEX, &weighting->names));
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    TRY(*weights = ALLOCATE_ZEROED(engine->arena, own, mirrors_locals(&projection->mirrors)));
    TRY(add_up(engine, KIND_VERTEX, weighting, projection->owned, own));
    TRY(engine_update_mirrors(engine, own, sizeof *own));
    meter_enter(engine->context, phase);
    return true;
}

bool weights_of_edges(Engine *engine, Weighting *weighting, EdgeSelection *selection) {
    Projection *projection = engine->projection;
    TRY(check_names(projection, KIND_EDGE, &weighting->names));
    TRY(projection_require(projection, selection->direction));
    if (weighting->names.count == 0) {
        return true;
    }
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    double *out;
    TRY(projection_require_edges(projection, DIRECTION_NONE));
    TRY(ALLOCATE_ZEROED(engine->arena, out, projection_edges(projection, SIDE_OUT)));
    TRY(add_up(engine, KIND_EDGE, weighting, projection_edges(projection, SIDE_OUT), out));
    selection->weights[SIDE_OUT] = out;
    TRY(!direction_has(selection->direction, SIDE_IN) ||
        (selection->weights[SIDE_IN] =
             transpose_items(projection, engine->arena, out, sizeof *out)));
    meter_enter(engine->context, phase);
    return true;
}
