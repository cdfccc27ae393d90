#include "store/version.h"

#include "base/file.h"
#include "base/protobuf.h"

#include <inttypes.h>

enum {
    MOST_ANCESTORS = 32
};

bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint) {
    Buffer sealed = {arena};
    TRY(message_seal(&sealed, &manifest->base));
    *fingerprint = hash_text(buffer_text(&sealed));
    return true;
}

/* A manifest of format 1 has no topology. The complement of its fingerprint stands in, which no
 * ancestor shares. */
static bool find_topology(Arena *arena, const Manifest *manifest, uint64_t *topology) {
    uint64_t fingerprint = 0;
    TRY(manifest->topology || version_fingerprint(arena, manifest, &fingerprint));
    *topology = manifest->topology ? manifest->topology : ~fingerprint;
    return true;
}

char *version_key(Arena *arena, const Manifest *manifest, bool properties) {
    uint64_t word;
    return (properties ? version_fingerprint : find_topology)(arena, manifest, &word)
               ? arena_format(arena, "%016" PRIx64, word)
               : NULL;
}

/* Places are never reused, so with none added, equal counts mean that none was deleted. */
static bool same_elements(const Elements *a, const Elements *b) {
    TRY(a->n_labels == b->n_labels && a->n_next_places == b->n_next_places);
    TRY(memcmp(a->next_places, b->next_places, a->n_next_places * sizeof *a->next_places) == 0);
    for (size_t i = 0; i < a->n_labels; i++) {
        TRY(a->labels[i]->count == b->labels[i]->count);
        TRY(a->labels[i]->undirected == b->labels[i]->undirected);
        TRY(strcmp(a->labels[i]->name, b->labels[i]->name) == 0);
    }
    return true;
}

bool version_has_same_elements(const Manifest *manifest, const Manifest *later) {
    return same_elements(manifest->elements[KIND_VERTEX], later->elements[KIND_VERTEX]) &&
           same_elements(manifest->elements[KIND_EDGE], later->elements[KIND_EDGE]);
}

bool version_set_topology(Arena *arena, const Manifest *base, Manifest *next) {
    next->topology = unique_token();
    return !next->n_ancestors || !version_has_same_elements(base, next) ||
           find_topology(arena, base, &next->topology);
}

Manifest *version_copy(Arena *arena, const Manifest *manifest) {
    Buffer sealed = {arena};
    return message_seal(&sealed, &manifest->base)
               ? message_unseal(arena, &disk__manifest__descriptor, buffer_text(&sealed),
                                "a manifest")
               : NULL;
}

Manifest *version_after(Arena *arena, const Manifest *manifest) {
    Manifest *next = version_copy(arena, manifest);
    if (!next || !ALLOCATE(arena, next->ancestors, MOST_ANCESTORS) ||
        !version_fingerprint(arena, manifest, next->ancestors)) {
        return NULL;
    }
    next->n_ancestors = SMALLER(manifest->n_ancestors + 1, MOST_ANCESTORS);
    for (size_t i = 1; i < next->n_ancestors; i++) {
        next->ancestors[i] = manifest->ancestors[i - 1];
    }
    next->version++;
    return next;
}

static uint64_t fingerprint_at(const Manifest *manifest, uint64_t own, uint64_t version) {
    return version == manifest->version ? own
                                        : manifest->ancestors[manifest->version - version - 1];
}

/* Versions with a common ancestor also share all older ones, so it is enough to compare the oldest
 * version that both list. */
bool version_shares_ancestor(Arena *arena, const Manifest *a, const Manifest *b, uint64_t oldest,
                             bool *shares) {
    uint64_t version =
        LARGER(oldest, LARGER(a->version - a->n_ancestors, b->version - b->n_ancestors));
    uint64_t of_a = 0;
    uint64_t of_b = 0;
    TRY(version != a->version || version_fingerprint(arena, a, &of_a));
    TRY(version != b->version || version_fingerprint(arena, b, &of_b));
    *shares = version <= SMALLER(a->version, b->version) &&
              fingerprint_at(a, of_a, version) == fingerprint_at(b, of_b, version);
    return true;
}
