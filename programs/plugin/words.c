#include "programs/plugin/words.h"

#include "compute/flow_kernel.h"

#include <math.h>

static Message least_integer(const void *closure, Message a, Message b) {
    (void)closure;
    return (int64_t)a.word < (int64_t)b.word ? a : b;
}

static Message greatest_integer(const void *closure, Message a, Message b) {
    (void)closure;
    return (int64_t)a.word > (int64_t)b.word ? a : b;
}

static Message greatest_real(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){.real = LARGER(a.real, b.real)};
}

static Message combine_own(const void *closure, Message a, Message b) {
    return message_of(((const shoal_combiner *)closure)->combine(word_of(a), word_of(b)));
}

static bool min_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{INT64_MAX}, least_integer};
    return flow_kernel(job, index, thread, &RULE);
}

static bool max_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{(uint64_t)INT64_MIN}, greatest_integer};
    return flow_kernel(job, index, thread, &RULE);
}

static bool real_max_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{.real = -INFINITY}, greatest_real};
    return flow_kernel(job, index, thread, &RULE);
}

static bool own_kernel(void *job, size_t index, int thread) {
    const Rule rule = {((const FlowJob *)job)->flow->combiner->identity, combine_own};
    return flow_kernel(job, index, thread, &rule);
}

Combiner combiner_import(const shoal_combiner *combiner) {
    switch (combiner->operation) {
    case SHOAL_MIN:
        return (Combiner){{INT64_MAX}, min_kernel};
    case SHOAL_MAX:
        return (Combiner){{(uint64_t)INT64_MIN}, max_kernel};
    case SHOAL_OR:
        return COMBINE_OR;
    case SHOAL_REAL_SUM:
        return COMBINE_REAL_SUM;
    case SHOAL_REAL_MIN:
        return COMBINE_REAL_MIN;
    case SHOAL_REAL_MAX:
        return (Combiner){{.real = -INFINITY}, real_max_kernel};
    case SHOAL_OWN:
        return (Combiner){message_of(combiner->identity), own_kernel};
    default:
        return COMBINE_SUM;
    }
}

Message combiner_apply(const shoal_combiner *combiner, Message a, Message b) {
    switch (combiner->operation) {
    case SHOAL_MIN:
        return least_integer(NULL, a, b);
    case SHOAL_MAX:
        return greatest_integer(NULL, a, b);
    case SHOAL_OR:
        return (Message){a.word | b.word};
    case SHOAL_REAL_SUM:
        return (Message){.real = a.real + b.real};
    case SHOAL_REAL_MIN:
        return (Message){.real = SMALLER(a.real, b.real)};
    case SHOAL_REAL_MAX:
        return greatest_real(NULL, a, b);
    case SHOAL_OWN:
        return combine_own(combiner, a, b);
    default:
        return (Message){a.word + b.word};
    }
}
