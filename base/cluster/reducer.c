/* The local part of reductions; see base/cluster.h. */
#include "base/cluster.h"

#include <math.h>

Reducer reducer_empty(ReducerKind kind) {
    switch (kind) {
    case REDUCE_MIN:
        return (Reducer){kind, .word = UINT64_MAX};
    case REDUCE_REAL_MIN:
        return (Reducer){kind, .real = INFINITY};
    case REDUCE_REAL_MAX:
        return (Reducer){kind, .real = -INFINITY};
    default:
        return (Reducer){kind, .word = 0};
    }
}

void reducer_fold(Reducer *reducer, Reducer other) {
    switch (reducer->kind) {
    case REDUCE_SUM:
        reducer->word = add_saturating(reducer->word, other.word);
        break;
    case REDUCE_MIN:
        reducer->word = SMALLER(reducer->word, other.word);
        break;
    case REDUCE_MAX:
        reducer->word = LARGER(reducer->word, other.word);
        break;
    case REDUCE_OR:
        reducer->word |= other.word;
        break;
    case REDUCE_REAL_SUM:
        reducer->real += other.real;
        break;
    case REDUCE_REAL_MIN:
        reducer->real = fmin(reducer->real, other.real);
        break;
    case REDUCE_REAL_MAX:
        reducer->real = fmax(reducer->real, other.real);
        break;
    }
}
