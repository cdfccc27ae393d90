/* What the steps after a plan read of the element that it hands over. If that is only some of its
 * properties, elements that agree in those cannot be told apart, and one can stand for them all. */
#pragma once

#include "programs/traversal/gremlin/translation.h"

/* Collective. The attributes of the translation's object that the steps which are left read. False
 * without an error if they may use more of it, such as its id or its edges. */
MUST_CHECK bool translation_list_readings(const Translation *translation,
                                          ExpressionSet *attributes);
