/* Properties as users name them, and numeric ones as plain arrays, for kernels. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

/* A property as users name it: "p", or "@schema.p". */
typedef struct PropertyName {
    const char *label; /* NULL for any. */
    const char *key;
} PropertyName;

typedef VECTOR(PropertyName) PropertyNames;

/* Local. An owned vertex's value of a property that is loaded; several are a list. */
MUST_CHECK bool property_of_vertex(const Projection *projection, PropertyName name,
                                   VertexIndex vertex, Arena *arena, Value *value);

/* Local. Appends each owned vertex's value of the first of the properties that it has. */
MUST_CHECK bool property_of_vertices(Engine *engine, const PropertyNames *names, Column *values);

/* What becomes of an element that has none of the properties. */
typedef enum MissingWeight {
    MISSING_IS_DEFAULT,
    MISSING_IS_SKIPPED,
    MISSING_IS_ERROR,
} MissingWeight;

/* An element's weight is the sum of the named properties that it has. It is skipped if every name
 * is of another schema than its own. */
typedef struct Weighting {
    PropertyNames names;
    const Indexes *labels; /* Ascending. If there is a list, other labels need no weight. */
    MissingWeight missing;
    double default_weight;
    double skipped_weight; /* One that makes the program act as if the element were not there. */
    bool any_number;       /* Otherwise a weight that is negative or not finite is an error. */
    bool defers_sides;     /* Without names, the sides are left to flow_open_dense. */

    uint64_t skipped; /* Set with the weights: the elements of all ranks that were skipped. */
} Weighting;

/* Collective. A weight for each local vertex; NULL if there are no names. */
MUST_CHECK bool weights_of_vertices(Engine *engine, Weighting *weighting, const double **weights);

/* The weights of a side's edges, in the reals_exact_width of those of all ranks. */
typedef struct SideWeights {
    const void *items;
    uint32_t width;
    EdgeIndex count;
    uint64_t skipped;
} SideWeights;

ALWAYS_INLINE double weight_at(const void *items, size_t width, EdgeIndex edge) {
    return width == 1   ? ((const uint8_t *)items)[edge]
           : width == 2 ? ((const uint16_t *)items)[edge]
           : width == 4 ? (double)((const float *)items)[edge]
                        : ((const double *)items)[edge];
}

/* Collective, for a weighting with names. Brings the sides into memory, and sets their weights and
 * those of the out side. They are a form; see projection/forms.h. */
MUST_CHECK bool weights_of_sides(Engine *engine, Weighting *weighting, Direction direction,
                                 SideWeights weights[SIDES]);

/* Collective. Brings the edge selection's sides into memory and, if there are names, sets its
 * weights to doubles that the caller may change. */
MUST_CHECK bool weights_of_edges(Engine *engine, Weighting *weighting, EdgeSelection *selection);
