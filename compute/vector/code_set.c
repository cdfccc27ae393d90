#include "compute/vector/code_set.h"

#include "base/bitmap.h"
#include "base/sort.h"

enum {
    /* Up to this many bounds, one pass for each range beats a search or a bitmap. */
    FEW_BOUNDS = 6,
    LARGEST_BITMAP = 1 << 24,
};

const CodeSet PRESENT_CODES = {(const Code[]){1}, 1};

bool code_set_switch(Arena *arena, Words *bounds, Code code, bool member) {
    if (bounds->count % 2 == member) {
        return true;
    }
    if (bounds->count && bounds->items[bounds->count - 1] == code) {
        bounds->count--;
        return true;
    }
    return VECTOR_PUSH(arena, bounds, code);
}

bool code_set_has(const CodeSet *set, Code code) {
    return sorted_count_through(set->bounds, set->count, code) % 2;
}

void code_set_hull(const CodeSet *set, Code *least, Code *most) {
    *least = set->count ? set->bounds[0] : 0;
    *most = set->count ? code_set_last(set, (set->count - 1) / 2 * 2) : 0;
}

bool code_set_covers(const CodeSet *set, Code least, Code most) {
    size_t passed = sorted_count_through(set->bounds, set->count, least);
    return passed % 2 && code_set_last(set, passed - 1) >= most;
}

bool code_set_includes(const CodeSet *set, const CodeSet *subset) {
    for (size_t i = 0; i < subset->count; i += 2) {
        TRY(code_set_covers(set, subset->bounds[i], code_set_last(subset, i)));
    }
    return true;
}

/* The codes that are in at least `needed` of the two sets. */
static bool combine(Arena *arena, CodeSet a, CodeSet b, size_t needed, CodeSet *result) {
    Words bounds = {0};
    for (size_t i = 0, k = 0; i < a.count || k < b.count;) {
        Code next =
            k == b.count || (i < a.count && a.bounds[i] < b.bounds[k]) ? a.bounds[i] : b.bounds[k];
        i += i < a.count && a.bounds[i] == next;
        k += k < b.count && b.bounds[k] == next;
        TRY(code_set_switch(arena, &bounds, next, i % 2 + k % 2 >= needed));
    }
    *result = code_set_of(&bounds);
    return true;
}

bool code_set_intersect(Arena *arena, CodeSet a, CodeSet b, CodeSet *result) {
    return combine(arena, a, b, 2, result);
}

bool code_set_unite(Arena *arena, CodeSet a, CodeSet b, CodeSet *result) {
    return combine(arena, a, b, 1, result);
}

bool code_set_index(Arena *arena, CodeSet *set, Code most) {
    uint64_t *bitmap;
    if (set->count <= FEW_BOUNDS || most >= LARGEST_BITMAP) {
        return true;
    }
    TRY(set->bitmap = ALLOCATE_ZEROED(arena, bitmap, bitmap_words(most + 1)));
    for (size_t i = 0; i < set->count; i += 2) {
        for (Code code = set->bounds[i]; code <= SMALLER(code_set_last(set, i), most); code++) {
            bitmap_set(bitmap, code);
        }
    }
    return true;
}

VECTORISED void code_set_test(const CodeSet *set, const Code *restrict codes, size_t count,
                              Code *restrict results) {
    if (set->bitmap) {
        for (size_t i = 0; i < count; i++) {
            results[i] = bitmap_has(set->bitmap, codes[i]);
        }
    } else if (set->count > FEW_BOUNDS) {
        for (size_t i = 0; i < count; i++) {
            results[i] = code_set_has(set, codes[i]);
        }
    } else if (set->count == 0) {
        memset(results, 0, count * sizeof *results);
    } else {
        for (size_t place = 0; place < set->count; place += 2) {
            Code first = set->bounds[place];
            Code span = code_set_last(set, place) - first;
            for (size_t i = 0; i < count; i++) {
                results[i] = (place ? results[i] : 0) | (codes[i] - first <= span);
            }
        }
    }
}
