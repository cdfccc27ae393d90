/* From a query with its join orders to operators. The planner alone decides where rows are: it adds
 * an exchange where an operator reads a vertex of another rank, unless the column is small enough
 * to be on all. */
#pragma once

#include "programs/traversal/optimizer/optimizer.h"
#include "programs/traversal/physical/operators.h"

/* Collective. A plan whose output has `results`, and bulks unless all are 1. NULL without an error
 * if there is none. */
MUST_CHECK PhysicalPlan *planner_plan(const BlockPlan *last, ExpressionSet results);
