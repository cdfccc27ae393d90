#include "compute/mirror_sync.h"

bool mirror_sync_open(Engine *engine, size_t width, MirrorSync *mirror_sync) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    Arena *arena = engine->arena;
    size_t words = bitmap_words(mirrors->owned);
    *mirror_sync = (MirrorSync){engine, arena_zeroed(arena, mirrors_locals(mirrors), width), width};
    TRY(mirror_sync->values && ALLOCATE(arena, mirror_sync->shared, (size_t)mirrors->ranks));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        TRY(ALLOCATE_ZEROED(arena, mirror_sync->shared[peer], words));
        for (size_t i = mirrors->shared_starts[peer]; i < mirrors->shared_starts[peer + 1]; i++) {
            counted_set(mirror_sync->shared[peer], mirrors->shared[i]);
        }
        counted_tally(mirror_sync->shared[peer], words);
    }
    return (mirror_sync->mail = mail_open(arena)) &&
           (mirror_sync->written = engine_open_lists(engine));
}

static char *value_of(const MirrorSync *mirror_sync, uint64_t vertex) {
    return (char *)mirror_sync->values + vertex * mirror_sync->width;
}

static bool note_written(const MirrorSync *mirror_sync, VertexIndex vertex, int thread) {
    return VECTOR_PUSH(mirror_sync->engine->arena, &mirror_sync->written[thread].list, vertex);
}

/* A record is a place among the receiver's mirrors of this rank's vertices, and a value. */
static bool send_values(void *job, Visit visit) {
    const MirrorSync *mirror_sync = job;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = mirror_sync->changed[i];
        TRY(note_written(mirror_sync, vertex, visit.thread));
        for (int peer = 0; peer < mirror_sync->engine->context->ranks; peer++) {
            if (counted_has(mirror_sync->shared[peer], vertex)) {
                Buffer *box = mail_box(mirror_sync->mail, visit.thread, peer);
                uint64_t place = counted_place(mirror_sync->shared[peer], vertex);
                TRY(buffer_append(box, &place, sizeof place) &&
                    buffer_append(box, value_of(mirror_sync, vertex), mirror_sync->width));
            }
        }
    }
    return true;
}

static bool receive_values(void *job, const void *records, size_t count, int sender, int thread) {
    const MirrorSync *mirror_sync = job;
    const uint64_t *record = records;
    for (size_t i = 0; i < count; i++, record += 1 + mirror_sync->width / sizeof *record) {
        uint64_t mirror = mirror_sync->engine->projection->mirrors.starts[sender] + *record;
        memcpy(value_of(mirror_sync, mirror), record + 1, mirror_sync->width);
        TRY(note_written(mirror_sync, (VertexIndex)mirror, thread));
    }
    return true;
}

bool mirror_sync_publish(MirrorSync *mirror_sync, const VertexIndex *changed, size_t count) {
    mirror_sync->changed = changed;
    mirror_sync->engine->context->meter.supersteps++;
    return engine_visit(mirror_sync->engine, count, send_values, mirror_sync, NULL, 0) &&
           mail_read(mirror_sync->mail, sizeof(uint64_t) + mirror_sync->width, receive_values,
                     mirror_sync);
}

void mirror_sync_clear(MirrorSync *mirror_sync) {
    for (int thread = 0; thread < mirror_sync->engine->context->threads; thread++) {
        VECTOR_EACH(vertex, &mirror_sync->written[thread].list) {
            memset(value_of(mirror_sync, *vertex), 0, mirror_sync->width);
        }
        mirror_sync->written[thread].list.count = 0;
    }
}
