/* Properties as users name them, and numeric ones as plain arrays of doubles, for kernels. */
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

typedef struct Weighting {
    PropertyNames names; /* An element's weight is the sum of those that it has... */
    double missing;      /* ...or this, if it has none. */
    bool any_sign;       /* Otherwise a sum that is negative or not finite is an error. */
} Weighting;

/* Collective. A weight for each local vertex; NULL if there are no names. */
MUST_CHECK bool weights_of_vertices(Engine *engine, const Weighting *weighting,
                                    const double **weights);

/* Collective. Brings the edge selection's sides into memory and, if there are names, sets its
 * weights. */
MUST_CHECK bool weights_of_edges(Engine *engine, const Weighting *weighting,
                                 EdgeSelection *selection);
