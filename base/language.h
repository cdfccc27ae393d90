/* The few extensions of C that the whole project is written in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a result that says whether the call failed: false or NULL, with the error in the Context.
 */
#define MUST_CHECK __attribute__((warn_unused_result))

/* Passes a failure on to the caller. Memory belongs to arenas, so there is nothing to clean up. */
#define TRY(succeeded)                           \
    do {                                         \
        if (__builtin_expect(!(succeeded), 0)) { \
            return false;                        \
        }                                        \
    } while (0)

/* States an invariant that the compiler and the static analyser cannot work out. */
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Compiles a function for newer vector instructions too, and picks a version at run time. */
#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* Calls an ALWAYS_INLINE function with a last argument that is `width`, which is 1, 2, 4 or 8, as a
 * constant. So the function is compiled once for each. */
#define FOR_WIDTH(width, function, ...)        \
    ((width) == 8   ? function(__VA_ARGS__, 8) \
     : (width) == 4 ? function(__VA_ARGS__, 4) \
     : (width) == 2 ? function(__VA_ARGS__, 2) \
                    : function(__VA_ARGS__, 1))

#define FORMATS(text, first) __attribute__((format(printf, text, first)))

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, as a comparison function returns them. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t divide_up(uint64_t dividend, uint64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

/* The sum, or UINT64_MAX if it would wrap. */
static inline uint64_t add_saturating(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t multiply_saturating(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* How many bits it takes to write `number`; 0 for 0. */
static inline int bit_width(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}
