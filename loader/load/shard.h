/* What a bulk load does within one shard, in one thread. Everything is local. */
#pragma once

#include "loader/load.h"
#include "loader/sorted_edges.h"
#include "store/shuffle.h"

#define NO_UUID UINT64_MAX

/* One shard of a load, from its first vertex to its last edge. */
typedef struct LoadShard {
    Commit *commit;
    LoadReport *report;
    const LoadOptions *options;
    uint32_t number;

    Arena *arena; /* Holds the id map; NULL until the stored ids have been read. */
    IdMap ids;
    Words uuids;         /* By ordinal; NO_UUID for an id that an edge named and no vertex has. */
    Names labels;        /* By ordinal, for vertices that are stored or have a record. */
    SpillBuffer spilled; /* The ids and uuids, between load_spill_ids and load_restore_ids. */
    size_t spilled_count;
    bool has_unknown_ids;        /* Whether any of the uuids is NO_UUID. */
    uint64_t created_targets[2]; /* The range of places of the vertices created as targets. */
} LoadShard;

static inline const char *load_end_label(const LoadOptions *options, Facet end) {
    const char *label = end == FACET_SOURCE ? options->source_label : options->target_label;
    return label ? label : kind_name(KIND_VERTEX);
}

/* Whether a vertex that is created as a target would lack the label that sources were given. */
static inline bool load_ends_must_differ(const LoadOptions *options) {
    return options->source_label &&
           strcmp(options->source_label, load_end_label(options, FACET_TARGET)) != 0;
}

/* The rows in the shard's stored parts, including any that were deleted later. */
size_t load_stored_rows(const LoadShard *shard, ElementKind kind);

/* Fills the shard's id map with its stored vertices, unless that has been done. It is called on
 * demand, so that a shard that no record reaches is never read. */
MUST_CHECK bool load_read_stored_ids(LoadShard *shard);

/* Interns the ids in one facet of the rows, and gives the ordinal of each. */
MUST_CHECK bool load_intern_ids(LoadShard *shard, Arena *scratch, const Rows *rows, Facet facet,
                                uint32_t *ordinals);

/* Gives new ordinals the shard's next places, in the order of their ids, which `*order` returns. */
MUST_CHECK bool load_assign_places(LoadShard *shard, Arena *scratch, const Indexes *ordinals,
                                   uint32_t **order);

/* Moves the id map to the spill file, and back. The map is idle between resolving the targets of
 * edges and resolving their sources. */
MUST_CHECK bool load_spill_ids(LoadShard *shard);
MUST_CHECK bool load_restore_ids(LoadShard *shard, Arena *scratch);

/* Makes one record of those that share an id, where their sources allow that. */
MUST_CHECK bool load_merge_repeats(const LoadShard *shard, Arena *scratch, ShardRows *records);

/* Adds or updates the vertices of the records that reached the shard. */
MUST_CHECK bool load_vertices(LoadShard *shard, Arena *scratch, ShardRows *records);

/* Moves each record to the label that its vertex has, in the store or in another record, if its own
 * is the default or names labels of that one. So a file of ids and values can update vertices of
 * any label, and a record of Actor updates a Person::Actor. */
MUST_CHECK bool load_relabel_records(const LoadShard *shard, Arena *scratch, ShardRows *records);

/* Turns the ids at one end of the edges into uuids, and deals with those that are unknown.
 * Unlike the other stages, it takes pooled rows too. */
MUST_CHECK bool load_resolve_ends(LoadShard *shard, Arena *scratch, ShardRows *records, Facet end);

/* Leaves in `sorted` one listing of each edge that several vertex records list. The others are
 * taken off the count of records read. */
MUST_CHECK bool load_merge_listings(const LoadShard *shard, const LabelledRows *edges,
                                    SortedEdges *sorted);

/* As load_merge_listings, for the rows of the edges that `dangling` selects. The ends may be ids or
 * uuids. */
MUST_CHECK bool load_merge_dangling(const LoadShard *shard, Arena *scratch,
                                    const LabelledRows *edges, Indexes *dangling);

/* Whether the edges have nothing but their ends and origins, so that parallel ones are alike. */
bool edges_are_bare(const Rows *edges);
void edges_forget_origins(Rows *edges);

/* A hash of an edge's id and properties, which does not depend on the order of the columns. */
MUST_CHECK bool edges_hash_contents(const Rows *edges, size_t row, uint64_t *hash);

/* Finds the stored edge that each record updates, by LoadOptions.edge_match, and takes those
 * records out of `given`. For each row of `stored`, `*matches` has the row of its record or
 * NOT_FOUND. */
MUST_CHECK bool load_match_edges(const LoadShard *shard, Arena *scratch,
                                 const LabelledRows *records, SortedEdges *given,
                                 const Rows *stored, const SortedEdges *sorted, uint32_t **matches);

/* Adds or updates edges of this shard whose ends are both uuids. */
MUST_CHECK bool load_edges(LoadShard *shard, Arena *scratch, LabelledRows *edges);

/* Patches stored elements where records differ from them. For each row of `stored`, which has
 * everything, `matches` has the row of its record or NOT_FOUND. */
MUST_CHECK bool load_updates(LoadShard *shard, Arena *scratch, ElementKind kind,
                             const LabelledRows *records, const Rows *stored,
                             const uint32_t *matches);
