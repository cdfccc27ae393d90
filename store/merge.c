#include "store/merge.h"

enum {
    FEWEST_RUNS = 8,
    MOST_BYTES_PER_SHARD = 4 << 20, /* A larger run is read as fast as it would be merged. */
};

/* The segments of one version are a run. Runs are merged in tiers: the newest ones, as far back as
 * one that is at most half as large as the later ones together. So a row is rewritten only into a
 * run of three times the size, and few runs are of any one size. */
size_t merge_choose(const Manifest *manifest) {
    Disk__SegmentEntry *const *segments = manifest->segments;
    size_t chosen = manifest->n_segments;
    uint64_t later = 0;
    for (size_t first = manifest->n_segments, runs = 1; first > 0; runs++) {
        uint64_t version = segments[first - 1]->version;
        uint64_t size = 0;
        for (; first > 0 && segments[first - 1]->version == version; first--) {
            size += segments[first - 1]->footer_offset + segments[first - 1]->footer_size;
        }
        if (size > (uint64_t)manifest->shards * MOST_BYTES_PER_SHARD) {
            break;
        }
        chosen = runs >= FEWEST_RUNS && size <= later / 2 ? first : chosen;
        later += size;
    }
    return chosen;
}

typedef struct Written {
    const Label *label;
    uint64_t version;
} Written;

static bool is_live_key(const void *data, Facet facet, const char *name) {
    const Written *written = data;
    const Key *key = facet_is_property(facet) ? schema_key(written->label, name) : NULL;
    return key && key->since <= written->version;
}

static bool is_void(const Segment *segment, const Manifest *manifest) {
    VECTOR_EACH(part, &segment->parts) {
        Written written = {schema_label(manifest->elements[(*part)->kind], (*part)->label),
                           segment->version};
        TRY(!written.label || written.label->since > segment->version ||
            ((*part)->action == ACTION_PATCH &&
             !segment_part_offers(*part, &(ColumnFilter){is_live_key, &written, true})));
    }
    return true;
}

/* Unless the commit has replaced them, the base's segments come first. */
void merge_drop_void_segments(const Snapshot *base, Manifest *next) {
    size_t kept = 0;
    for (size_t i = 0; i < next->n_segments; i++) {
        bool is_old = i < base->manifest->n_segments &&
                      strcmp(next->segments[i]->name, base->manifest->segments[i]->name) == 0;
        if (!is_old || !is_void(base->segments[i], next)) {
            next->segments[kept++] = next->segments[i];
        }
    }
    next->n_segments = kept;
}
