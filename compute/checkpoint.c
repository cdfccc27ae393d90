#include "compute/checkpoint.h"

#include "base/compression.h"
#include "base/protobuf.h"
#include "base/threads.h"
#include "compute/checkpoint_copy.h"
#include "compute/checkpoint_files.h"
#include "store/version.h"

#include <fcntl.h>
#include <inttypes.h>

typedef Saved__Share Share;
typedef Saved__Block Block;
typedef VECTOR(char) AnyVector;

/* An array of `size` bytes, or vectors of items of that size. */
typedef struct StateItem {
    char *data;
    size_t size;
    size_t vectors;
    size_t stride;
} StateItem;

static bool declare(Checkpoint *checkpoint, StateItem item) {
    return !checkpoint->engine->context->checkpoints ||
           VECTOR_PUSH(checkpoint->engine->arena, &checkpoint->items, item);
}

bool checkpoint_keep(Checkpoint *checkpoint, void *data, size_t size) {
    return declare(checkpoint, (StateItem){data, size});
}

bool checkpoint_keep_vectors(Checkpoint *checkpoint, void *first, size_t item_size, size_t stride) {
    size_t vectors = stride ? (size_t)checkpoint->engine->context->threads : 1;
    return declare(checkpoint, (StateItem){first, item_size, vectors, stride});
}

static Text part_of(const StateItem *item, size_t part) {
    if (!item->vectors) {
        return (Text){item->data, item->size};
    }
    AnyVector vector;
    memcpy(&vector, item->data + part * item->stride, sizeof vector);
    return (Text){vector.items, vector.count * item->size};
}

/* One rank's file, being written or read by its threads. */
typedef struct Transfer {
    Arena *arena;
    Share *share;
    const Database *database; /* NULL if this host's copy is not to be used. */
    File *file;
    CheckpointCopy copy;
    VECTOR(char *) places; /* Where each block lies in memory; empty if they are only verified. */
    Buffer *frames;        /* By thread. */
    _Atomic uint64_t end;
} Transfer;

static bool transfer_blocks(Transfer *transfer, const char *path, int flags, Task *task) {
    Context *context = arena_context(transfer->arena);
    TRY(path && (transfer->file = file_open(transfer->arena, path, flags)) &&
        (transfer->frames = buffers_open(transfer->arena, (size_t)context->threads)));
    if (transfer->database) {
        checkpoint_copy_open(&transfer->copy, transfer->database, path, flags);
    }
    bool transferred = threads_run(context, transfer->share->n_blocks, task, transfer);
    checkpoint_copy_close(&transfer->copy);
    return transferred;
}

static bool write_block(void *job, size_t index, int thread) {
    Transfer *transfer = job;
    Block *block = transfer->share->blocks[index];
    Buffer *frame = &transfer->frames[thread];
    frame->count = 0;
    TRY(compression_append(frame, (Text){transfer->places.items[index], block->length}));
    block->size = frame->count;
    block->checksum = hash_text(buffer_text(frame));
    block->offset = atomic_fetch_add(&transfer->end, frame->count);
    checkpoint_copy_write(&transfer->copy, block->offset, buffer_text(frame));
    return file_write_at(transfer->file, block->offset, buffer_text(frame));
}

static bool read_frame(const Transfer *transfer, const Block *block, char *bytes) {
    Text frame = {bytes, block->size};
    if (checkpoint_copy_read(&transfer->copy, block->offset, bytes, block->size) &&
        hash_text(frame) == block->checksum) {
        return true;
    }
    TRY(file_read_at(transfer->file, block->offset, bytes, block->size));
    return hash_text(frame) == block->checksum ||
           fail_damaged(transfer->file->context, transfer->file->path);
}

static bool read_block(void *job, size_t index, int thread) {
    const Transfer *transfer = job;
    const Block *block = transfer->share->blocks[index];
    Buffer *buffer = &transfer->frames[thread];
    TRY(buffer_reserve(buffer, block->size) && read_frame(transfer, block, buffer->items));
    Text frame = {buffer->items, block->size};
    return transfer->places.count == 0 ||
           compression_expand(frame, transfer->places.items[index], block->length) ||
           fail_damaged(transfer->file->context, transfer->file->path);
}

static bool plan_item(Transfer *transfer, const StateItem *item) {
    Arena *arena = transfer->arena;
    size_t most = SMALLER(arena_context(arena)->chunk_sizes.piece_bytes, 1U << 20);
    uint64_t size = 0;
    for (size_t part = 0; part < LARGER(item->vectors, 1); part++) {
        for (Text rest = part_of(item, part); rest.length;) {
            Block *block;
            TRY(block = message_new(arena, &saved__block__descriptor));
            block->item = (uint32_t)transfer->share->n_sizes;
            block->start = size;
            block->length = SMALLER(rest.length, most);
            TRY(MESSAGE_PUSH(arena, transfer->share, blocks, block) &&
                VECTOR_PUSH(arena, &transfer->places, (char *)rest.data));
            size += block->length;
            rest = text_from(rest, block->length);
        }
    }
    return MESSAGE_PUSH(arena, transfer->share, sizes, size);
}

static bool write_share(const Checkpoint *checkpoint, const char *path, Buffer *sealed) {
    Transfer transfer = {sealed->arena,
                         .database = checkpoint->engine->context->checkpoints->database};
    TRY(transfer.share = message_new(transfer.arena, &saved__share__descriptor));
    transfer.share->layout = checkpoint->layout;
    VECTOR_EACH(item, &checkpoint->items) {
        TRY(plan_item(&transfer, item));
    }
    return transfer_blocks(&transfer, path, O_WRONLY | O_CREAT | O_EXCL, write_block) &&
           file_sync(transfer.file) && message_seal(sealed, &transfer.share->base);
}

static bool publish(const Checkpoint *checkpoint, Arena *arena, uint64_t token, const Text *all) {
    const Context *context = arena_context(arena);
    CheckpointHeader header = SAVED__HEADER__INIT;
    header.graph = checkpoint->graph;
    header.loop = checkpoint->loop;
    header.supersteps = context->meter.supersteps;
    header.token = token;
    for (int rank = 0; rank < context->ranks; rank++) {
        Share *share;
        TRY((share = message_unseal(arena, &saved__share__descriptor, all[rank], "a message")) &&
            MESSAGE_PUSH(arena, &header, shares, share));
    }
    return checkpoint_files_publish(context->checkpoints, arena, &header);
}

static bool save(const Checkpoint *checkpoint, Arena *arena) {
    Context *context = arena_context(arena);
    if (checkpoint->before_save) {
        checkpoint->before_save(checkpoint->hook_data);
    }
    Reducer token = {REDUCE_OR, .word = context->rank == 0 ? unique_token() : 0};
    TRY(cluster_reduce(context, &token, 1));
    checkpoint_copy_sweep(context->checkpoints->database, NULL);
    const char *path = checkpoint_files_state_path(arena, text_of(context->checkpoints->stem),
                                                   token.word, context->rank);
    Buffer sealed = {arena};
    Text *all;
    return write_share(checkpoint, path, &sealed) &&
           cluster_gather(arena, buffer_text(&sealed), &all) &&
           (context->rank != 0 || publish(checkpoint, arena, token.word, all));
}

/* Empties the item's vectors, and gives the first `size` bytes. */
static bool size_vectors(Arena *arena, const StateItem *item, size_t size) {
    for (size_t part = 0; part < item->vectors; part++) {
        AnyVector vector;
        memcpy(&vector, item->data + part * item->stride, sizeof vector);
        vector.count = part == 0 ? size / item->size : 0;
        TRY(vector.count <= vector.capacity ||
            vector_grow(arena, &vector.items, &vector.capacity, vector.count, item->size));
        memcpy(item->data + part * item->stride, &vector, sizeof vector);
    }
    return true;
}

static bool restore(const Checkpoint *checkpoint, Arena *arena, const CheckpointHeader *header) {
    Context *context = arena_context(arena);
    Transfer transfer = {arena, header->shares[context->rank], context->checkpoints->database};
    const Share *share = transfer.share;
    for (size_t i = 0; i < share->n_sizes; i++) {
        TRY(size_vectors(checkpoint->engine->arena, &checkpoint->items.items[i], share->sizes[i]));
    }
    for (size_t i = 0; i < share->n_blocks; i++) {
        Text bytes = part_of(&checkpoint->items.items[share->blocks[i]->item], 0);
        TRY(VECTOR_PUSH(arena, &transfer.places, (char *)bytes.data + share->blocks[i]->start));
    }
    const char *path = checkpoint_files_state_path(arena, text_of(context->checkpoints->stem),
                                                   header->token, context->rank);
    TRY(transfer_blocks(&transfer, path, O_RDONLY, read_block) && cluster_agree(context));
    if (checkpoint->after_restore) {
        checkpoint->after_restore(checkpoint->hook_data);
    }
    context->meter.supersteps = header->supersteps;
    notify(context, "resuming after superstep %" PRIu64, header->supersteps);
    return true;
}

/* Restores the checkpoint that awaits this loop, or says why not. */
static bool resume(const Checkpoint *checkpoint, Arena *arena, const CheckpointHeader *header) {
    Context *context = arena_context(arena);
    bool as_many = header->n_shares == (size_t)context->ranks;
    Reducer differs = {REDUCE_OR, .word = !as_many || header->shares[context->rank]->layout !=
                                                          checkpoint->layout};
    TRY(cluster_reduce(context, &differs, 1));
    const char *reason;
    if (header->graph != checkpoint->graph) {
        reason = "it is of another version of the graph";
    } else if (!as_many) {
        TRY(reason =
                arena_format(arena, "it is of %zu rank%s, and this job has %d", header->n_shares,
                             header->n_shares == 1 ? "" : "s", context->ranks));
    } else if (differs.word) {
        reason = "it is of another release of the program";
    } else {
        return restore(checkpoint, arena, header);
    }
    warn(context, "%s" HEADER_ENDING " is not used: %s; starting from the beginning",
         context->checkpoints->stem, reason);
    return true;
}

static bool take_fingerprints(Checkpoint *checkpoint, Arena *arena) {
    const Projection *projection = checkpoint->engine->projection;
    TRY(version_fingerprint(arena, projection->snapshot->manifest, &checkpoint->graph));

    Text uuids = {(const char *)projection->uuids, projection->owned * sizeof(Uuid)};
    checkpoint->layout = hash_combine(hash_text(text_of(SHOAL_VERSION)), hash_text(uuids));
    VECTOR_EACH(item, &checkpoint->items) {
        checkpoint->layout = hash_combine(checkpoint->layout, item->size << 1 | !item->vectors);
    }
    return true;
}

static bool begin(Checkpoint *checkpoint, Arena *arena) {
    CheckpointFiles *checkpoints = checkpoint->engine->context->checkpoints;
    TRY(checkpoint_files_begin_loop(checkpoints, &checkpoint->loop) &&
        take_fingerprints(checkpoint, arena));
    checkpoint->has_begun = true;
    const CheckpointHeader *header = checkpoints->awaited;
    if (!header || header->loop != checkpoint->loop) {
        return true;
    }
    checkpoints->awaited = NULL;
    return resume(checkpoint, arena, header);
}

bool checkpoint_pass(Checkpoint *checkpoint) {
    Context *context = checkpoint->engine->context;
    const CheckpointFiles *checkpoints = context->checkpoints;
    if (!checkpoints) {
        return true;
    }
    if (checkpoint->has_begun) {
        /* A loop before the one that was saved leaves that checkpoint alone. */
        bool saves =
            checkpoints->options.interval > 0 && checkpoints->is_claimed && !checkpoints->awaited;
        Reducer due = {REDUCE_OR, .word = saves && clock_seconds() >= checkpoint->due};
        TRY(!saves || cluster_reduce(context, &due, 1));
        if (!due.word) {
            return true;
        }
    }
    Arena *scratch;
    TRY(scratch = arena_child(checkpoint->engine->arena));
    TRY(checkpoint->has_begun ? save(checkpoint, scratch) : begin(checkpoint, scratch));
    arena_close(scratch);
    checkpoint->due = clock_seconds() + checkpoints->options.interval;
    return true;
}

static bool verify_shares(Arena *arena, const char *path, const CheckpointHeader *header) {
    Text stem = checkpoint_files_stem(path);
    for (size_t rank = 0; rank < header->n_shares; rank++) {
        Transfer transfer = {arena_child(arena), header->shares[rank]};
        TRY(transfer.arena &&
            transfer_blocks(&transfer,
                            checkpoint_files_state_path(arena, stem, header->token, (int)rank),
                            O_RDONLY, read_block));
        arena_close(transfer.arena);
    }
    return true;
}

bool checkpoint_verify(Arena *arena, const char *path) {
    const CheckpointHeader *header;
    TRY(header = message_load(arena, &saved__header__descriptor, path));
    if (verify_shares(arena, path, header)) {
        return true;
    }
    /* A missing file is no fault if a running job has replaced the checkpoint meanwhile. */
    const CheckpointHeader *later = message_load(arena, &saved__header__descriptor, path);
    TRY(later && later->token != header->token && arena_context(arena)->error.kind == ERROR_IO);
    context_recover(arena_context(arena));
    return true;
}
