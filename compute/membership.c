#include "compute/membership.h"

#include "base/threads.h"

enum {
    MOVE_LOOK_AHEAD = 8
};

typedef enum UpdateKind {
    UPDATE_MOVE, /* The sender's vertex has joined the community whose representative is `word`. */
    UPDATE_VOLUME, /* The receiver's community grows by `word`, which may wrap. */
    UPDATE_ACTIVITY,
} UpdateKind;

typedef struct MembershipUpdate {
    uint32_t kind;
    VertexIndex index;
    uint64_t word;
} MembershipUpdate;

typedef struct VolumeUpdate {
    uint64_t index;
    Volume volume;
} VolumeUpdate;

/* NOT_FOUND if the community is not known here. */
static inline uint32_t find_label(const Membership *membership, VertexHandle representative) {
    const Mirrors *mirrors = &membership->graph->mirrors;
    uint32_t label = mirrors_find(mirrors, representative);
    if (label != NOT_FOUND) {
        return label;
    }
    label = hash_table_find(&membership->far_labels, representative);
    return label == NOT_FOUND ? NOT_FOUND : mirrors_locals(mirrors) + label;
}

/* By one thread at a time. The volume of a new label comes with the next commit. */
static bool add_label(Membership *membership, VertexHandle representative, uint32_t *label) {
    *label = find_label(membership, representative);
    if (*label != NOT_FOUND) {
        return true;
    }
    uint32_t ordinal;
    *label = (uint32_t)membership->communities.count;
    if (*label == NOT_FOUND) {
        return fail(arena_context(membership->arena), ERROR_LIMIT,
                    "a rank would need more than 2^32 communities; use more ranks");
    }
    return hash_table_intern(&membership->far_labels, representative, &ordinal) &&
           VECTOR_PUSH(membership->arena, &membership->far_representatives, representative) &&
           VECTOR_PUSH(membership->arena, &membership->communities, (Volume){0});
}

static inline bool post(const Membership *membership, int thread, int rank,
                        MembershipUpdate update) {
    return buffer_append(mail_box(membership->mail, thread, rank), &update, sizeof update);
}

static inline bool grow_owned(const Membership *membership, int thread, uint32_t label,
                              uint64_t growth) {
    uint64_t *weight = &membership->communities.items[label].weight;
    if (membership->graph->engine->context->threads == 1) {
        *weight += growth;
    } else {
        __atomic_fetch_add(weight, growth, __ATOMIC_RELAXED);
    }
    return !membership->graph->is_spread || !bitmap_claim(membership->is_changed, label) ||
           VECTOR_PUSH(membership->arena, &membership->changed[thread].list, label);
}

static inline bool grow(const Membership *membership, int thread, uint32_t label, uint64_t growth) {
    if (label < membership->graph->mirrors.owned) {
        return grow_owned(membership, thread, label, growth);
    }
    VertexHandle representative = membership_representative(membership, label);
    return post(membership, thread, handle_rank(representative),
                (MembershipUpdate){UPDATE_VOLUME, handle_index(representative), growth});
}

static bool make_moves(void *job, size_t list, int thread) {
    const Membership *membership = job;
    const WeightedGraph *graph = membership->graph;
    const CommunityMove *moves = membership->moves[list].list.items;
    size_t count = membership->moves[list].list.count;
    membership->moves[list].list.count = 0;
    for (size_t i = 0; i < count; i++) {
        CommunityMove ahead = moves[SMALLER(i + MOVE_LOOK_AHEAD, count - 1)];
        __builtin_prefetch(&membership->communities.items[ahead.label], 1);
        __builtin_prefetch(&membership->communities.items[membership->labels[ahead.vertex]], 1);

        CommunityMove move = moves[i];
        uint64_t weight = graph->vertices[move.vertex].weight;
        TRY(grow(membership, thread, membership->labels[move.vertex], -weight) &&
            grow(membership, thread, move.label, weight));
        membership->labels[move.vertex] = move.label;
        for (int peer = 0; graph->is_spread && peer < graph->mirrors.ranks; peer++) {
            TRY(!bitmap_has(membership->mirrored_by[peer], move.vertex) ||
                post(membership, thread, peer,
                     (MembershipUpdate){UPDATE_MOVE, move.vertex,
                                        membership_representative(membership, move.label)}));
        }
    }
    return true;
}

/* Where the mirrors of a peer's class begin. They lie class by class, as their originals do. */
static uint64_t find_class(const WeightedGraph *graph, int peer, uint32_t class_index) {
    uint64_t low = graph->mirrors.starts[peer];
    for (uint64_t high = graph->mirrors.starts[peer + 1]; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        bool is_before = weighted_graph_class(graph, graph->vertices[middle].key) < class_index;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low;
}

static bool post_activity(const Membership *membership, uint32_t class_index) {
    const WeightedGraph *graph = membership->graph;
    for (int peer = 0; peer < graph->mirrors.ranks; peer++) {
        uint64_t end = find_class(graph, peer, class_index + 1);
        for (uint64_t mirror = find_class(graph, peer, class_index); mirror < end; mirror++) {
            if (membership->is_active[mirror]) {
                VertexIndex original = graph->mirrors.originals[mirror - graph->mirrors.owned];
                membership->is_active[mirror] = false;
                TRY(post(membership, 0, peer, (MembershipUpdate){UPDATE_ACTIVITY, original}));
            }
        }
    }
    return true;
}

static bool read_updates(void *job, const void *records, size_t count, int sender, int thread) {
    const Membership *membership = job;
    for (const MembershipUpdate *update = records; count--; update++) {
        if (update->kind == UPDATE_VOLUME) {
            TRY(grow_owned(membership, thread, update->index, update->word));
        } else if (update->kind == UPDATE_ACTIVITY) {
            membership->is_active[update->index] = true;
        } else {
            MembershipUpdate local = {
                UPDATE_MOVE,
                mirrors_find(&membership->graph->mirrors, handle_of(sender, update->index)),
                update->word};
            membership->labels[local.index] = find_label(membership, update->word);
            TRY(membership->labels[local.index] != NOT_FOUND ||
                buffer_append(&membership->unlabelled[thread], &local, sizeof local));
        }
    }
    return true;
}

static bool post_subscriptions(Membership *membership) {
    for (int thread = 0; thread < membership->graph->engine->context->threads; thread++) {
        Buffer *unlabelled = &membership->unlabelled[thread];
        const MembershipUpdate *update = (const MembershipUpdate *)unlabelled->items;
        for (size_t i = 0; i < unlabelled->count / sizeof *update; i++) {
            TRY(add_label(membership, update[i].word, &membership->labels[update[i].index]));
        }
        unlabelled->count = 0;
    }
    for (; membership->subscribed < membership->far_representatives.count;
         membership->subscribed++) {
        VertexHandle representative = membership->far_representatives.items[membership->subscribed];
        VertexIndex index = handle_index(representative);
        TRY(buffer_append(mail_box(membership->mail, 0, handle_rank(representative)), &index,
                          sizeof index));
    }
    return true;
}

static inline bool post_volume(const Membership *membership, int thread, int rank, uint32_t label) {
    VolumeUpdate update = {label, membership->communities.items[label]};
    return buffer_append(mail_box(membership->mail, thread, rank), &update, sizeof update);
}

static bool read_subscriptions(void *job, const void *records, size_t count, int sender,
                               int thread) {
    const Membership *membership = job;
    for (const VertexIndex *label = records; count--; label++) {
        (void)bitmap_claim(membership->known_to[sender], *label);
        TRY(bitmap_has(membership->is_changed, *label) ||
            post_volume(membership, thread, sender, *label));
    }
    return true;
}

static bool post_changed(void *job, size_t list, int thread) {
    const Membership *membership = job;
    const Indexes *changed = &membership->changed[list].list;
    VECTOR_EACH(label, changed) {
        size_t ahead =
            SMALLER((size_t)(label - changed->items) + MOVE_LOOK_AHEAD, changed->count - 1);
        __builtin_prefetch(&membership->communities.items[changed->items[ahead]]);
        __atomic_store_n(&membership->is_changed[*label / 64], 0, __ATOMIC_RELAXED);
        for (int peer = 0; peer < membership->graph->mirrors.ranks; peer++) {
            TRY(!bitmap_has(membership->known_to[peer], *label) ||
                post_volume(membership, thread, peer, *label));
        }
    }
    membership->changed[list].list.count = 0;
    return true;
}

static bool read_volumes(void *job, const void *records, size_t count, int sender, int thread) {
    (void)thread;
    const Membership *membership = job;
    for (const VolumeUpdate *update = records; count--; update++) {
        uint32_t label = find_label(membership, handle_of(sender, (VertexIndex)update->index));
        membership->communities.items[label] = update->volume;
    }
    return true;
}

bool membership_commit(Membership *membership, uint32_t next_class) {
    Context *context = membership->graph->engine->context;
    size_t threads = (size_t)context->threads;
    Reducer updates = {REDUCE_SUM};
    size_t lists = 0;
    for (size_t thread = 0; thread < threads; thread++) {
        updates.word += membership->moves[thread].list.count;
        lists = membership->moves[thread].list.count ? thread + 1 : lists;
    }
    TRY(threads_run(context, lists, make_moves, membership));
    if (!membership->graph->is_spread) {
        return true;
    }

    TRY(post_activity(membership, next_class));
    for (int peer = 0; peer < context->ranks; peer++) {
        updates.word += mail_box(membership->mail, 0, peer)->count;
    }
    TRY(cluster_reduce(context, &updates, 1));
    return updates.word == 0 ||
           (mail_read(membership->mail, sizeof(MembershipUpdate), read_updates, membership) &&
            post_subscriptions(membership) &&
            mail_read(membership->mail, sizeof(VertexIndex), read_subscriptions, membership) &&
            threads_run(context, threads, post_changed, membership) &&
            mail_read(membership->mail, sizeof(VolumeUpdate), read_volumes, membership));
}

static bool open_exchange(Membership *membership) {
    const Mirrors *mirrors = &membership->graph->mirrors;
    Arena *arena = membership->arena;
    size_t threads = (size_t)arena_context(arena)->threads;
    size_t words = bitmap_words(mirrors->owned);
    TRY(ALLOCATE(arena, membership->mirrored_by, (size_t)mirrors->ranks) &&
        ALLOCATE(arena, membership->known_to, (size_t)mirrors->ranks));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        TRY(ALLOCATE_ZEROED(arena, membership->mirrored_by[peer], words) &&
            ALLOCATE(arena, membership->known_to[peer], words));
        for (size_t i = mirrors->shared_starts[peer]; i < mirrors->shared_starts[peer + 1]; i++) {
            bitmap_set(membership->mirrored_by[peer], mirrors->shared[i]);
        }
        memcpy(membership->known_to[peer], membership->mirrored_by[peer], words * sizeof(uint64_t));
    }
    return (membership->mail = mail_open(arena)) &&
           (membership->unlabelled = buffers_open(arena, threads)) &&
           ALLOCATE_ZEROED(arena, membership->changed, threads) &&
           ALLOCATE_ZEROED(arena, membership->is_changed, words);
}

static bool separate(void *job, Visit visit) {
    const Membership *membership = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        membership->labels[vertex] = (uint32_t)vertex;
        membership->communities.items[vertex] = membership->graph->vertices[vertex];
    }
    return true;
}

static bool join_communities(Membership *membership, const VertexHandle *representatives) {
    size_t owned = membership->graph->mirrors.owned;
    size_t threads = (size_t)arena_context(membership->arena)->threads;
    for (size_t thread = 0, vertex = 0; thread < threads; thread++) {
        for (; vertex < owned * (thread + 1) / threads; vertex++) {
            CommunityMove move = {(VertexIndex)vertex};
            TRY(add_label(membership, representatives[vertex], &move.label));
            TRY(move.label == vertex ||
                VECTOR_PUSH(membership->arena, &membership->moves[thread].list, move));
        }
    }
    return membership_commit(membership, 0);
}

static bool fill(Membership *membership, const VertexHandle *representatives) {
    const WeightedGraph *graph = membership->graph;
    Arena *arena = membership->arena;
    size_t locals = mirrors_locals(&graph->mirrors);
    TRY(ALLOCATE(arena, membership->labels, locals) &&
        ALLOCATE_ZEROED(arena, membership->is_active, locals) &&
        ALLOCATE(arena, membership->communities.items, locals) &&
        ALLOCATE_ZEROED(arena, membership->moves, (size_t)arena_context(arena)->threads));
    membership->communities.count = membership->communities.capacity = locals;
    return engine_visit(graph->engine, locals, separate, membership, NULL, 0) &&
           (!graph->is_spread || open_exchange(membership)) &&
           (!representatives || join_communities(membership, representatives));
}

Membership *membership_open(const WeightedGraph *graph, const VertexHandle *representatives) {
    Arena *arena = arena_child(graph->arena);
    Membership *membership;
    if (!arena || !ALLOCATE(arena, membership, 1)) {
        return NULL;
    }
    *membership = (Membership){graph, arena, .far_labels = {arena}};
    return fill(membership, representatives) ? membership : NULL;
}
