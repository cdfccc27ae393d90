/* The names that Gremlin has for types. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

/* The values that a GType token, or the name of a Java class, stands for. There are none of some
 * types, such as CHAR. False if the name is unknown. */
bool gtype_types(Value name, TypeSet *types);
