#include "store/version.h"

#include "base/protobuf.h"

bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint) {
    Buffer sealed = {arena};
    TRY(message_seal(&sealed, &manifest->base));
    *fingerprint = hash_text(buffer_text(&sealed));
    return true;
}

bool version_extends(const Manifest *later, const Manifest *earlier) {
    TRY(later->identity == earlier->identity && later->n_segments >= earlier->n_segments);
    for (size_t i = 0; i < earlier->n_segments; i++) {
        TRY(strcmp(later->segments[i]->name, earlier->segments[i]->name) == 0);
    }
    return true;
}
