/* Writing the next version of the graph. Nothing of it is visible until commit_finish succeeds;
 * if the arena is closed before that, the database is as it was.
 *
 * The functions that take rows are local, and threads may call them at once. They enforce declared
 * types and sets, and create labels and keys as they meet them, unless the graph is strict. */
#pragma once

#include "store/constraints.h"
#include "store/segment_writer.h"
#include "store/snapshot.h"

typedef struct Commit {
    Arena *arena;
    Snapshot *base; /* The version that the commit starts from. */
    Manifest *next; /* All ranks may change its schema, alike, before they write any rows. */
    /* Set by whoever changes `next`. A commit that changes nothing makes no version. */
    bool changed;

    const uint64_t *first_places[ELEMENT_KINDS]; /* By shard: where its new elements begin. */

    /* Set by a load that has constraints to meet; see audit.h. If it lists all violations, those
     * are no error, and the next commit of the same transaction is to take them back. */
    struct Audit *audit;

    SegmentWriter *writer;
    pthread_mutex_t lock;
    /* What this rank's parts add to the counts and the schema. */
    Disk__Contribution *contribution;
    Dictionary noted_names[ELEMENT_KINDS]; /* Finds a label in `noted` by its name. */
    VECTOR(struct NotedLabel) noted[ELEMENT_KINDS];
} Commit;

/* Collective. Waits for the writer's lock, and opens the version that is current by then. */
MUST_CHECK Commit *commit_begin(Database *database, Arena *parent);

/* Local, on all ranks, before any rows. Starts from an empty graph; only declarations are kept. */
void commit_forget_graph(Commit *commit);

/* Generated ids begin at FIRST_GENERATED_ID, where no natural numbering is, and below 2^53, so
 * that JavaScript reads them. Given ids up to ID_PIVOT, as from an export of generated ones, push
 * them up; the first given id past it is their ceiling. Even a billion hashed 64-bit ids leave a
 * gap of billions there. */
#define FIRST_GENERATED_ID (UINT64_C(25) << 48)
#define ID_PIVOT (UINT64_C(31) << 48)

/* The given ids that lie nearest to the range of generated ones, below and above ID_PIVOT; 0 for
 * none. Begin with `{0}`. */
typedef struct IdFence {
    uint64_t below;
    uint64_t above;
} IdFence;

void id_fence_merge(IdFence *fence, IdFence other);

static inline void id_fence_note(IdFence *fence, Value id) {
    id = id_normal(id);
    if (id.type == VALUE_LONG && id.integer >= (int64_t)FIRST_GENERATED_ID) {
        id_fence_merge(fence, id.word < ID_PIVOT ? (IdFence){id.word, 0} : (IdFence){0, id.word});
    }
}

/* Collective, before any rows are added. Keeps generated ids, now and later, clear of the ids that
 * this commit will add, which each rank has noted in its fence. */
MUST_CHECK bool commit_fence_ids(Commit *commit, ElementKind kind, IdFence fence);

/* The place that the next element added to a shard gets. */
static inline uint64_t commit_next_place(const Commit *commit, ElementKind kind, uint32_t shard) {
    return commit->next->elements[kind]->next_places[shard];
}

/* Local, on all ranks alike. Reserves the next place of a shard, and returns its uuid. Rows that
 * are added at reserved places must have a column of places. */
static inline Uuid commit_reserve(Commit *commit, ElementKind kind, uint32_t shard) {
    return uuid_of(commit->base->sharding, shard,
                   commit->next->elements[kind]->next_places[shard]++);
}

/* Fails if given ids leave no room to generate one for an element at that uuid. */
MUST_CHECK bool commit_check_room(const Commit *commit, ElementKind kind, Uuid uuid);

/* The id that an element added in this commit without one has. */
int64_t commit_generated_id(const Commit *commit, ElementKind kind, Uuid uuid);

/* Adds elements at the next places of a shard, or at the ascending places that the rows give. Only
 * one thread of the shard's writer (see shard_writer) adds to it; or, at stretches of places that
 * were reserved, one thread of each rank. Vertices have ids that belong to
 * the shard and are new, or none. Edges have the uuids of their ends, and ascend by source. */
MUST_CHECK bool commit_add(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                           const Rows *rows);

/* Local, on all ranks, before any rows. Like commit_forget_graph, but the schema stays and so does
 * the base, from which the elements are to be restored. */
void commit_forget_segments(Commit *commit);

/* Adds elements that the base has, at their own places, and with the `id_base` of their parts. */
MUST_CHECK bool commit_restore(Commit *commit, const Disk__Part *like, const Rows *rows);

/* Sets properties of the elements at the rows' ascending places, each of which the base has and is
 * patched once under a key. Any rank may. */
MUST_CHECK bool commit_patch(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                             const Rows *rows);

/* Deletes the elements at the rows' ascending places, each of which exists and is deleted once.
 * Whoever deletes a vertex also deletes its edges. Any rank may. */
MUST_CHECK bool commit_delete(Commit *commit, ElementKind kind, uint32_t shard, const char *label,
                              const Rows *rows);

/* Collective. Checks the constraints, merges small segments if that is due, and makes the version
 * durable and current or, within a transaction, its latest. `commit->next` is then that version. */
MUST_CHECK bool commit_publish(Commit *commit);

/* Collective. Like commit_publish, and closes the commit's arena. */
MUST_CHECK bool commit_finish(Commit *commit);

/* Collective. Completes the version without checking constraints or making it current, and closes
 * the commit's arena. The version is leased for as long as `arena` lasts, so that it can be
 * pinned. */
MUST_CHECK Manifest *commit_set_aside(Commit *commit, Arena *arena);

/* Local, for commit.c. Makes a commit that has its base and its next manifest ready for rows. */
MUST_CHECK bool commit_open_segment(Commit *commit);
