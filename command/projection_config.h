/* The map of create().project(): which elements a projection has, and how its edges are made. */
#pragma once

#include "command/statement.h"
#include "loader/derived_edges.h"

/* Edges of a schema that a traversal gives. */
typedef struct TraversedEdges {
    const char *label;
    const Syntax *traversal;
} TraversedEdges;

typedef struct ProjectionConfig {
    const Statement *statement;
    Settings settings;
    /* Maps of the stored elements to load: schema, keys, schema, keys… */
    Value selections[ELEMENT_KINDS];
    const Syntax *filters[ELEMENT_KINDS]; /* Optional. */
    VECTOR(TraversedEdges) traversed;
    bool merges; /* It has `parallel_edges`. */
    MergeRules rules;
} ProjectionConfig;

/* Local. Parses the map. */
MUST_CHECK bool projection_config_read(const Statement *statement, ProjectionConfig *config);

/* Local. Finds the mistakes in its traversals that do not depend on the graph. */
MUST_CHECK bool projection_config_check(const ProjectionConfig *config);

/* Local. Narrows a manifest to the stored labels and keys that are selected. */
MUST_CHECK bool projection_config_select(const ProjectionConfig *config, Manifest *manifest);

/* Collective. The version to project, leased for the statement. */
MUST_CHECK bool projection_config_lease(const ProjectionConfig *config, Manifest **manifest);
