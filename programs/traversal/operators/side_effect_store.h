/* What a side effect holds: the rows that its writers have recorded, merged with their equals and
 * spread over the ranks. Its value is what a subplan of operators makes of those rows, when a step
 * asks for it. Everything here is local. */
#pragma once

#include "programs/traversal/effect.h"

/* Sets a temporary lane to the effect's value, for which every rank gathers the whole of it. If
 * `count` is not NULL, it is a count(local), and the lane gets just what that makes of the
 * parts. */
MUST_CHECK bool lower_effect_value(Lowering *lowering, Effect *effect, Step *count, Lane to);

/* Replaces the one traverser outside any child by what the step `unfold` makes of the value. */
MUST_CHECK bool lower_effect_items(Lowering *lowering, Effect *effect, Step *unfold);

/* Whether lower_effect_contains may be used. If not, test against the value. */
static inline bool effect_is_searchable(const Effect *effect) {
    return effect && effect->searchable && !(effect->sequential && effect->ordered);
}

/* Gives a temporary lane with a bool: whether the collection has an item that is equal to the value
 * in `from`, as within() has it. It is absent where `from` is. Nothing is gathered: rows go to
 * where such an item would lie. It suits an inlined child. */
MUST_CHECK bool lower_effect_contains(Lowering *lowering, Effect *effect, Lane from, Lane *to);

/* Ends a subplan, normally that of lower_side_branch, by recording its rows. `key` is for an effect
 * that is grouped. With `keys_only`, rows are recorded with a bulk of 0 and no other lane. */
MUST_CHECK bool lower_record(Lowering *lowering, Effect *effect, Lane key, bool keys_only);

/* For an EffectLowering. Drops all rows, and then gives those that were recorded. If the effect is
 * grouped, `key` is set to a temporary lane with their keys. */
MUST_CHECK bool lower_replay(Lowering *lowering, Effect *effect, Lane *key);
