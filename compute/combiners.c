/* The built-in combiners of flow.h. Each gets its own copy of the flow's kernel, with its operation
 * inlined. */
#include "compute/flow_kernel.h"

#include <math.h>

static Message add_reals(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){.real = a.real + b.real};
}

static Message least_real(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){.real = SMALLER(a.real, b.real)};
}

static Message add_words(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){a.word + b.word};
}

static Message add_bulks(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){add_saturating(a.word, b.word)};
}

static Message least_word(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){SMALLER(a.word, b.word)};
}

static Message unite_bits(const void *closure, Message a, Message b) {
    (void)closure;
    return (Message){a.word | b.word};
}

static Message scale(Message message, double weight) {
    return (Message){.real = message.real * weight};
}

static Message lengthen(Message message, double weight) {
    return (Message){.real = message.real + weight};
}

static bool real_sum_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{.real = 0}, add_reals, scale};
    return flow_kernel(job, index, thread, &RULE);
}

static bool real_min_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{.real = INFINITY}, least_real, lengthen};
    return flow_kernel(job, index, thread, &RULE);
}

static bool sum_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{0}, add_words};
    return flow_kernel(job, index, thread, &RULE);
}

static bool saturating_sum_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{0}, add_bulks};
    return flow_kernel(job, index, thread, &RULE);
}

static bool min_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{UINT64_MAX}, least_word};
    return flow_kernel(job, index, thread, &RULE);
}

static bool or_kernel(void *job, size_t index, int thread) {
    static const Rule RULE = {{0}, unite_bits};
    return flow_kernel(job, index, thread, &RULE);
}

const Combiner COMBINE_REAL_SUM = {{.real = 0}, real_sum_kernel};
const Combiner COMBINE_REAL_MIN = {{.real = INFINITY}, real_min_kernel};
const Combiner COMBINE_SUM = {{0}, sum_kernel};
const Combiner COMBINE_SATURATING_SUM = {{0}, saturating_sum_kernel};
const Combiner COMBINE_MIN = {{UINT64_MAX}, min_kernel};
const Combiner COMBINE_OR = {{0}, or_kernel};
