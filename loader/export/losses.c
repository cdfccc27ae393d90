#include "loader/export/losses.h"

#include "base/cluster.h"
#include "loader/writers/json_value.h"

#include <inttypes.h>

enum {
    KEYS_NAMED = 5
};

static const struct {
    const char *what;
    const char *fate;
} WORDING[LOSSES] = {
    [LOSS_EDGE] = {"edges at an id that is empty or has a control character", "left out"},
    [LOSS_ISOLATED_VERTEX] = {"vertices without edges", "left out"},
    [LOSS_LABEL] = {"labels", "left out"},
    [LOSS_EDGE_ID] = {"the ids of edges", "left out"},
    [LOSS_ID_TYPE] = {"ids that are neither integers nor strings", "written as text"},
    [LOSS_PROPERTY] = {"properties other than the weights of edges", "left out"},
    [LOSS_KEY] = {"properties whose key it reserves or cannot spell", "left out"},
    [LOSS_FURTHER_VALUE] = {"the further values of multi-properties", "left out"},
    [LOSS_REPEATED_VALUE] = {"repeated values of multi-properties", "left out"},
    [LOSS_META_PROPERTY] = {"meta-properties", "left out"},
    [LOSS_PROPERTY_ID] = {"the ids of vertex properties", "left out"},
    [LOSS_TYPE] = {"the type of some values", "written as text or a wider type"},
    [LOSS_CHARACTER] = {"control characters", "written as their symbols, such as ␀"},
    [LOSS_BACKSLASH] = {"a backslash at the end of an array's item", "given a space after it"},
};

bool losses_open(Arena *arena, const KeyTable *keys, Losses *losses) {
    *losses = (Losses){keys, 1 + keys[KIND_VERTEX].types.count + keys[KIND_EDGE].types.count};
    return ALLOCATE_ZEROED(arena, losses->counts, LOSSES * losses->width);
}

void losses_merge(Losses *losses, const Losses *other) {
    for (size_t i = 0; i < LOSSES * losses->width; i++) {
        losses->counts[i] += other->counts[i];
    }
}

/* As in ` (vertex "email": 3, edge "at": 1, and 4 more)`. */
static bool describe_keys(const Losses *losses, const uint64_t *counts, Buffer *text) {
    size_t named = 0;
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        VECTOR_EACH(name, &losses->keys[kind].names.keys) {
            if (*++counts && named++ < KEYS_NAMED) {
                TRY(buffer_format(text, "%s%s ", named == 1 ? " (" : ", ", kind_name(kind)) &&
                    json_add_string(text, text_excerpt(*name)) &&
                    buffer_format(text, ": %" PRIu64, *counts));
            }
        }
    }
    TRY(named <= KEYS_NAMED || buffer_format(text, ", and %zu more", named - KEYS_NAMED));
    return buffer_format(text, named ? ")" : "");
}

bool losses_report(Arena *arena, Losses *losses, const char *format) {
    Context *context = arena_context(arena);
    TRY(cluster_reduce_words(context, REDUCE_SUM, losses->counts, LOSSES * losses->width));
    for (Loss loss = 0; loss < LOSSES; loss++) {
        const uint64_t *counts = losses->counts + loss * losses->width;
        uint64_t total = 0;
        for (size_t i = 0; i < losses->width; i++) {
            total += counts[i];
        }
        if (total) {
            Buffer keys = {arena};
            TRY(describe_keys(losses, counts, &keys));
            warn(context, "the format %s cannot hold %s: %" PRIu64 " %s%s", format,
                 WORDING[loss].what, total, WORDING[loss].fate, keys.items);
        }
    }
    return true;
}
