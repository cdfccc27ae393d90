/* Barriers at which a vertex program runs. The lower_ functions are local. */
#pragma once

#include "programs/algorithm.h"
#include "programs/traversal/operators/program_input.h"

/* What a program step is given when it runs. */
typedef struct ProgramInput {
    Engine *engine;
    const void *settings;
    EdgeSelection selection;
    const double *traversers; /* How many are at each local vertex, if they are counted. */
    double total;
} ProgramInput;

typedef struct ProgramStep {
    /* Collective. Adds a column for each of the properties. */
    bool (*run)(const ProgramInput *input, Answer *answer);
    const void *settings;

    EdgeInput input; /* Optional. */
    bool counts_traversers;
    Names properties;
    TypeSet types; /* The types of the properties' values. */
} ProgramStep;

/* Traversers wait while a program runs over the whole graph, and then go on as they were. To them
 * its results are properties of the vertices. In a child that runs for each traverser apart, the
 * program runs once for all of them, and does not count traversers. */
MUST_CHECK bool lower_program(Lowering *lowering, ProgramStep program);

typedef struct PathStep {
    EdgeInput input;
    Traversal *target; /* NULL for all vertices. */
    double farthest;
} PathStep;

/* Replaces each traverser by the shortest paths from its vertex. */
MUST_CHECK bool lower_shortest_paths(Lowering *lowering, PathStep step);
