/* The functions of shoal/program.h that take a block. After a misuse they still return something
 * that is safe to use, since the callback goes on to its end. */
#include "programs/plugin/job.h"

static size_t room(const shoal_job *job) {
    return job->engine->context->chunk_sizes.batch_rows;
}

bool blocks_open(shoal_job *job) {
    Engine *engine = job->engine;
    TRY(ALLOCATE(engine->arena, job->blocks, (size_t)engine->context->threads));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        shoal_block *block = &job->blocks[thread];
        *block = (shoal_block){job, thread, arena_child(engine->arena), arena_child(engine->arena)};
        TRY(block->arena && block->scratch &&
            ALLOCATE_ZEROED(block->arena, block->copies,
                            (FIRST_PROPERTY_ARRAY + job->property_count + 1) * room(job)));
    }
    return true;
}

static VertexIndex vertex_at(const shoal_block *block, size_t place) {
    return block->vertices ? block->vertices[place] : (VertexIndex)(block->first + place);
}

/* The block's part of one of the job's arrays: in place for a range of vertices, and otherwise a
 * copy. */
static Message *block_array(shoal_block *block, size_t array) {
    Message *whole = block->job->arrays[array];
    Message *copy = block->copies + array * room(block->job);
    if (!block->vertices) {
        return whole + block->first;
    }
    if (!(block->copied >> array & 1)) {
        for (size_t i = 0; i < block->count; i++) {
            copy[i] = whole[block->vertices[i]];
        }
        block->copied |= UINT64_C(1) << array;
    }
    return copy;
}

/* An array that the callback may safely use after a misuse. */
static Message *spare_array(const shoal_block *block) {
    return block->copies + (FIRST_PROPERTY_ARRAY + block->job->property_count) * room(block->job);
}

static void copy_back_properties(const shoal_block *block) {
    for (size_t array = FIRST_PROPERTY_ARRAY; block->copied >> array; array++) {
        const Message *copy = block->copies + array * room(block->job);
        for (size_t i = 0; block->copied >> array & 1 && i < block->count; i++) {
            block->job->arrays[array][block->vertices[i]] = copy[i];
        }
    }
}

/* Passes the block's outbox to the flow. A dense program has written to the flow's own outbox, so
 * for it this only finds out whether there is any message. */
static bool take_outbox(shoal_block *block) {
    const MessageRouter *router = &block->job->router;
    const Message *outbox = block_array(block, ARRAY_OUTBOX);
    for (size_t i = 0; i < block->count; i++) {
        if (outbox[i].word != router->combiner.identity.word) {
            block->sent |= SENT_ALONG_EDGES;
            if (!router->program->sparse) {
                break;
            }
            TRY(flow_post(router->flow, block->thread, vertex_at(block, i), outbox[i]));
        }
    }
    return true;
}

bool block_run(shoal_block *block, const Indexes *vertices, Visit visit,
               void (*callback)(const shoal_job *job, shoal_block *block)) {
    const shoal_job *job = block->job;
    bool sends = job->router.flow && !block->stage;
    block->first = visit.begin;
    block->count = visit.end - visit.begin;
    block->vertices = vertices ? vertices->items + visit.begin : NULL;
    block->copied = block->sent = 0;
    if (sends) {
        Message identity = job->router.combiner.identity;
        Message *outbox = block_array(block, ARRAY_OUTBOX);
        for (size_t i = 0, count = block->count; i < count; i++) {
            outbox[i] = identity;
        }
    }
    callback(job, block);
    copy_back_properties(block);
    arena_clear(block->scratch);
    return !job->engine->context->failed && (!sends || take_outbox(block));
}

static bool check_vertex(const shoal_block *block, size_t vertex, const char *function) {
    return vertex < block->count ||
           job_fail(block->job, "%s was given vertex %zu of a block of %zu", function, vertex,
                    block->count);
}

static bool check_executing(const shoal_block *block, const char *function) {
    return !block->stage || job_fail(block->job, "%s is for execute, not for map", function);
}

size_t shoal_count(const shoal_block *block) {
    return block->count;
}

shoal_word *shoal_words(shoal_block *block, int index) {
    bool exists = (size_t)index < block->job->property_count ||
                  job_fail(block->job, "it has no property at index %d", index);
    return (shoal_word *)(exists ? block_array(block, FIRST_PROPERTY_ARRAY + (size_t)index)
                                 : spare_array(block));
}

const double *shoal_degrees(shoal_block *block) {
    return &block_array(block, ARRAY_DEGREES)->real;
}

const int64_t *shoal_numbers(shoal_block *block) {
    return (const int64_t *)block_array(block, ARRAY_NUMBERS);
}

shoal_value shoal_id(shoal_block *block, size_t vertex) {
    const Projection *projection = block->job->engine->projection;
    shoal_value id;
    return check_vertex(block, vertex, __func__) &&
                   value_export(block->scratch,
                                id_normal(projection_id(projection, vertex_at(block, vertex))), &id)
               ? id
               : (shoal_value){SHOAL_NONE};
}

shoal_value shoal_stored(shoal_block *block, size_t vertex, const char *key) {
    const shoal_job *job = block->job;
    Value value;
    shoal_value stored;
    bool is_loaded = names_find(&job->loaded, key) >= 0 ||
                     job_fail(job, "setup must call shoal_load for \"%s\"", key);
    return is_loaded && check_vertex(block, vertex, __func__) &&
                   property_of_vertex(job->engine->projection, (PropertyName){NULL, key},
                                      vertex_at(block, vertex), block->scratch, &value) &&
                   value_export(block->scratch, value, &stored)
               ? stored
               : (shoal_value){SHOAL_NONE};
}

const shoal_word *shoal_messages(shoal_block *block, size_t vertex, size_t *count) {
    *count = 0;
    return check_executing(block, __func__) && check_vertex(block, vertex, __func__)
               ? (const shoal_word *)router_arrived(&block->job->router, vertex_at(block, vertex),
                                                    count)
               : NULL;
}

void shoal_send(shoal_block *block, size_t vertex, shoal_word message) {
    const MessageRouter *router = &block->job->router;
    if (!check_executing(block, __func__) || !check_vertex(block, vertex, __func__)) {
        return;
    }
    if (router->flow) {
        Message *slot = block_array(block, ARRAY_OUTBOX) + vertex;
        *slot = combiner_apply(&router->program->combiner, *slot, message_of(message));
    } else if (router_send_along_edges(router, block->thread, vertex_at(block, vertex),
                                       message_of(message))) {
        block->sent |= SENT_ALONG_EDGES;
    }
}

static shoal_word *message_array(shoal_block *block, size_t array, const char *function) {
    bool exists =
        check_executing(block, function) &&
        (block->job->router.flow || job_fail(block->job, "%s needs a combiner", function));
    return (shoal_word *)(exists ? block_array(block, array) : spare_array(block));
}

const shoal_word *shoal_inbox(shoal_block *block) {
    return message_array(block, ARRAY_INBOX, __func__);
}

shoal_word *shoal_outbox(shoal_block *block) {
    return message_array(block, ARRAY_OUTBOX, __func__);
}

void shoal_send_to(shoal_block *block, shoal_value vertex, shoal_word message) {
    Addressing addressing = vertex.type == SHOAL_VERTEX ? BY_NUMBER : BY_ID;
    Value address = addressing == BY_NUMBER ? value_of_long(vertex.integer) : value_import(vertex);
    if (check_executing(block, __func__) &&
        (id_is_valid(address) ||
         job_fail(block->job, "%s needs an integer, text or a vertex's number", __func__)) &&
        router_send_to(&block->job->router, block->thread, addressing, address,
                       message_of(message))) {
        block->sent |= 1U << addressing;
    }
}

void shoal_contribute(shoal_block *block, int index, shoal_word word) {
    const shoal_job *job = block->job;
    if (check_executing(block, __func__) &&
        ((size_t)index < job->global_count ||
         job_fail(job, "it has no global at index %d", index))) {
        block->globals[index] = combiner_apply(&job->program->globals[index].combiner,
                                               block->globals[index], message_of(word));
    }
}

void shoal_emit(shoal_block *block, shoal_value key, shoal_word word) {
    Value imported = value_import(key);
    if (!block->stage) {
        job_fail(block->job, "%s is for map, not for execute", __func__);
    } else if (imported.type == VALUE_ABSENT && key.type != SHOAL_NONE) {
        job_fail(block->job, "%s needs a bool, a number, UTF-8 text or a vertex as key", __func__);
    } else {
        map_reduce_emit(block, key.type == SHOAL_NONE ? NULL_VALUE : imported, message_of(word));
    }
}
