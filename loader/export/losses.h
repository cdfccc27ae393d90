/* What a format cannot hold, counted by key so that the user can be told. */
#pragma once

#include "loader/export/batch.h"

typedef enum Loss {
    LOSS_EDGE, /* Its ends cannot be spelled. */
    LOSS_ISOLATED_VERTEX,
    LOSS_LABEL,
    LOSS_EDGE_ID,
    LOSS_ID_TYPE,
    LOSS_PROPERTY,
    LOSS_KEY,
    LOSS_FURTHER_VALUE,
    LOSS_REPEATED_VALUE,
    LOSS_META_PROPERTY,
    LOSS_PROPERTY_ID,
    LOSS_TYPE,
    LOSS_CHARACTER,
    LOSS_BACKSLASH,
    LOSSES,
} Loss;

#define NO_KEY UINT32_MAX

/* One thread's counts. */
typedef struct Losses {
    const KeyTable *keys; /* By kind. */
    size_t width; /* Counters for each loss: one for no key, then vertex keys, then edge keys. */
    uint64_t *counts;
} Losses;

/* Local, as the next two. */
MUST_CHECK bool losses_open(Arena *arena, const KeyTable *keys, Losses *losses);

static inline void losses_note(Losses *losses, Loss loss, ElementKind kind, uint32_t key,
                               uint64_t count) {
    size_t first = kind == KIND_VERTEX ? 1 : 1 + losses->keys[KIND_VERTEX].types.count;
    losses->counts[loss * losses->width + (key == NO_KEY ? 0 : first + key)] += count;
}

void losses_merge(Losses *losses, const Losses *other);

/* Collective. Warns of each kind of loss once, with its count and the keys that it affected. */
MUST_CHECK bool losses_report(Arena *arena, Losses *losses, const char *format);
