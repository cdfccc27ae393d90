#pragma once

#include "programs/traversal/plan.h"

/* Local, once the plan is lowered. Warns of each label and key that a step asks for and the graph
 * does not have, and suggests another; and of a comparison that a key's types rule out. A key that
 * a named projection lacks is an error. */
MUST_CHECK bool schema_check_plan(const Plan *plan);
