#include "loader/load/reverses.h"

#include "base/cluster.h"
#include "loader/load/shard.h"

/* The sums over the edges of one file or label. */
typedef struct Balance {
    uint64_t sum;
    uint64_t sum_high;  /* Between ranks the sum travels in halves, which cannot overflow. */
    uint64_t links;     /* Edges that are no self-loops. */
    uint64_t odd_loops; /* The XOR of the hashes of self-loops: 0 if each comes twice. */
} Balance;

struct Reverses {
    Context *context;
    const Dictionary *labels;
    uint64_t *exempt; /* A bit for each source that says that it is undirected. */
    size_t sources;
    pthread_mutex_t lock;
    Balance *balances; /* By source, and then by label. */
};

/* One edge, without regard to which way round it is. */
typedef struct Listing {
    uint64_t hash;
    int order; /* How its source's id compares with its target's. */
} Listing;

bool reverses_open(Arena *arena, Appender *const *appenders, const Dictionary *undirected,
                   Reverses **reverses) {
    *reverses = NULL;
    if (!undirected->keys.count) {
        return true;
    }
    Context *context = arena_context(arena);
    size_t sources = appenders[0]->report->sources.count;
    size_t words = bitmap_words(sources);
    uint64_t *exempt;
    TRY(ALLOCATE_ZEROED(arena, exempt, words));
    for (int thread = 0; thread < context->threads; thread++) {
        for (size_t word = 0; word < words; word++) {
            exempt[word] |= appenders[thread]->states_undirected[word];
        }
    }
    TRY(cluster_reduce_words(context, REDUCE_OR, exempt, words));
    size_t exempted = 0;
    for (size_t word = 0; word < words; word++) {
        exempted += (size_t)__builtin_popcountll(exempt[word]);
    }
    if (exempted == sources) {
        return true;
    }
    TRY(ALLOCATE(arena, *reverses, 1));
    **reverses = (Reverses){context, undirected, exempt, sources, PTHREAD_MUTEX_INITIALIZER};
    return ALLOCATE_ZEROED(arena, (*reverses)->balances, sources + undirected->keys.count);
}

/* `ends` are the columns of the sources and the targets. */
static bool read_listing(const Rows *rows, const Column *const *ends, size_t row,
                         Listing *listing) {
    Value from;
    Value to;
    TRY(column_get(ends[0], row, rows->arena, &from) &&
        column_get(ends[1], row, rows->arena, &to) &&
        edges_hash_contents(rows, row, &listing->hash));
    listing->order = id_compare(from, to);
    listing->hash = hash_combine(listing->hash, id_key(listing->order < 0 ? from : to));
    listing->hash = hash_combine(listing->hash, id_key(listing->order < 0 ? to : from));
    return true;
}

static void add_balance(Reverses *reverses, uint32_t source, uint32_t label, Balance added) {
    Balance *balances[] = {&reverses->balances[source],
                           &reverses->balances[reverses->sources + label]};
    pthread_mutex_lock(&reverses->lock);
    for (size_t i = 0; i < LENGTH(balances); i++) {
        balances[i]->sum += added.sum;
        balances[i]->links += added.links;
        balances[i]->odd_loops ^= added.odd_loops;
    }
    pthread_mutex_unlock(&reverses->lock);
}

bool reverses_add(Reverses *reverses, const LabelledRows *edges) {
    const Rows *rows = &edges->rows;
    const Column *ends[] = {rows_find(rows, FACET_SOURCE, ""), rows_find(rows, FACET_TARGET, "")};
    const Origin *origins = rows_words(rows, FACET_ORIGIN);
    uint32_t label = dictionary_find(reverses->labels, text_of(edges->label));
    for (size_t row = 0; label != NOT_FOUND && row < rows->count;) {
        uint32_t source = origin_source(origins[row]);
        Balance balance = {0};
        for (; row < rows->count && origin_source(origins[row]) == source; row++) {
            Listing listing;
            if (!bitmap_has(reverses->exempt, source)) {
                TRY(read_listing(rows, ends, row, &listing));
                uint64_t hash = hash_combine(listing.hash, label);
                balance.sum += listing.order < 0 ? hash : listing.order > 0 ? -hash : 0;
                balance.links += listing.order != 0;
                balance.odd_loops ^= listing.order == 0 ? hash : 0;
            }
        }
        add_balance(reverses, source, label, balance);
    }
    return true;
}

bool reverses_settle(Reverses *reverses) {
    Balance *balances = reverses->balances;
    size_t count = reverses->sources + reverses->labels->keys.count;
    for (Balance *each = balances; each < balances + count; each++) {
        /* Equal self-loops lie in one shard, so they have met already. */
        *each = (Balance){(uint32_t)each->sum, each->sum >> 32, each->links, each->odd_loops != 0};
    }
    TRY(cluster_reduce_words(reverses->context, REDUCE_SUM, (uint64_t *)balances,
                             count * sizeof(Balance) / sizeof(uint64_t)));
    for (Balance *each = balances; each < balances + count; each++) {
        each->sum += each->sum_high << 32;
    }
    return true;
}

/* The balance which shows that the source lists the label's edges both ways, or NULL. */
static const Balance *find_even(const Reverses *reverses, uint32_t source, uint32_t label) {
    const Balance *of_label = &reverses->balances[reverses->sources + label];
    const Balance *of_source = &reverses->balances[source];
    return bitmap_has(reverses->exempt, source)  ? NULL
           : of_source->links && !of_source->sum ? of_source
           : of_label->links && !of_label->sum   ? of_label
                                                 : NULL;
}

/* Whether an odd number of self-loops with that hash came before. */
static bool is_second(HashTable *loops, Indexes *counts, uint64_t hash, bool *second) {
    uint32_t ordinal;
    TRY(hash_table_intern(loops, hash, &ordinal));
    TRY(ordinal < counts->count || VECTOR_PUSH(loops->arena, counts, 0));
    *second = counts->items[ordinal]++ % 2;
    return true;
}

bool reverses_drop(const Reverses *reverses, LoadReport *report, LabelledRows *edges) {
    Rows *rows = &edges->rows;
    const Column *ends[] = {rows_find(rows, FACET_SOURCE, ""), rows_find(rows, FACET_TARGET, "")};
    const Origin *origins = rows_words(rows, FACET_ORIGIN);
    uint32_t label = dictionary_find(reverses->labels, text_of(edges->label));
    if (label == NOT_FOUND) {
        return true;
    }
    HashTable loops = {rows->arena};
    Indexes counts = {0};
    Indexes kept = {0};
    for (uint32_t row = 0; row < rows->count; row++) {
        const Balance *even = find_even(reverses, origin_source(origins[row]), label);
        Listing listing = {.order = -1};
        TRY(!even || read_listing(rows, ends, row, &listing));
        bool is_reverse = listing.order > 0;
        TRY(listing.order != 0 || even->odd_loops ||
            is_second(&loops, &counts, listing.hash, &is_reverse));
        TRY(is_reverse || VECTOR_PUSH(rows->arena, &kept, row));
    }
    size_t dropped = rows->count - kept.count;
    TRY(!dropped || rows_select(rows, kept.items, kept.count));
    arena_release(kept.items);
    return load_report_count(report, KIND_EDGE, edges->label, OUTCOME_REVERSE, (int64_t)dropped);
}
