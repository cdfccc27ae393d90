/* Which attributes the steps after a plan read of the element that it gives them. If they read only
 * some properties, elements that agree in those cannot be told apart, and one can stand for them
 * all. */
#pragma once

#include "programs/traversal/gremlin/translation.h"

/* Collective. The attributes of the translation's object that the remaining steps read. False
 * without an error if they may use more of it, such as its id or its edges. */
MUST_CHECK bool translation_used_attributes(const Translation *translation,
                                            ExpressionSet *attributes);
