#include "store/version.h"

#include "base/protobuf.h"

enum {
    MOST_ANCESTORS = 32
};

bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint) {
    Buffer sealed = {arena};
    TRY(message_seal(&sealed, &manifest->base));
    *fingerprint = hash_text(buffer_text(&sealed));
    return true;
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

/* Two lines of descent that meet stay together, so the oldest version that both list decides. */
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
