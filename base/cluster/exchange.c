/* Messages of any size between ranks: exchanges, gathers and broadcasts. */
#include "base/cluster/state.h"

/* Whether a message goes in frames: it is large, crosses hosts, and compression is on. */
static bool is_framed(const Context *context, int peer, Text message) {
    const Cluster *cluster = context->process->cluster;
    return cluster->wire.staging && cluster->hosts[peer] != cluster->hosts[context->rank] &&
           wire_takes(&cluster->wire, message.length);
}

/* Sends one message and receives another, in frames that may be compressed. A rank that fails
 * midway still completes both, since its peers wait for that. */
static void move_frames(Context *context, Text out, int receiver, Text in, int sender) {
    const Cluster *cluster = context->process->cluster;
    while (out.length || in.length) {
        Text sent[WIRE_FRAMES];
        Text received[WIRE_FRAMES];
        MPI_Request requests[2 * WIRE_FRAMES];
        int sends = wire_cut(&cluster->wire, &out, sent);
        int receives = wire_cut(&cluster->wire, &in, received);
        for (int i = 0; i < receives; i++) {
            MPI_Irecv((char *)received[i].data, (int)received[i].length, MPI_BYTE, sender, 0,
                      cluster->world, &requests[i]);
        }
        wire_pack(&cluster->wire, sent, sends);
        for (int i = 0; i < sends; i++) {
            MPI_Isend(sent[i].data, (int)sent[i].length, MPI_BYTE, receiver, 0, cluster->world,
                      &requests[receives + i]);
            context->meter.bytes_sent += sent[i].length;
        }

        MPI_Status statuses[2 * WIRE_FRAMES];
        int arrived[WIRE_FRAMES];
        MPI_Waitall(receives + sends, requests, statuses);
        for (int i = 0; i < receives; i++) {
            MPI_Get_count(&statuses[i], MPI_BYTE, &arrived[i]);
        }
        wire_unpack(&cluster->wire, received, arrived, receives);
    }
}

/* Moves the messages that are not framed, with all peers at once, a chunk for each at a time. */
static void move_chunks(Context *context) {
    Cluster *cluster = context->process->cluster;
    size_t chunk = context->chunk_sizes.chunk_bytes;
    for (size_t done = 0;; done += chunk) {
        int pending = 0;
        for (int step = 1; step < context->ranks; step++) {
            int peer = (context->rank + step) % context->ranks;
            Text in = cluster->receives[peer];
            Text out = cluster->sends[peer];
            if (in.length > done && !is_framed(context, peer, in)) {
                MPI_Irecv((char *)in.data + done, (int)SMALLER(chunk, in.length - done), MPI_BYTE,
                          peer, 0, cluster->world, &cluster->requests[pending++]);
            }
            if (out.length > done && !is_framed(context, peer, out)) {
                size_t size = SMALLER(chunk, out.length - done);
                MPI_Isend(out.data + done, (int)size, MPI_BYTE, peer, 0, cluster->world,
                          &cluster->requests[pending++]);
                context->meter.bytes_sent += size;
            }
        }
        if (!pending) {
            return;
        }
        MPI_Waitall(pending, cluster->requests, MPI_STATUSES_IGNORE);
    }
}

/* Moves cluster->sends into the other ranks' cluster->receives. Frames go to one peer at a time, so
 * that one staging area does for any number of ranks. */
static bool move_payload(Context *context) {
    const Cluster *cluster = context->process->cluster;
    move_chunks(context);
    for (int step = 1; step < context->ranks; step++) {
        int receiver = (context->rank + step) % context->ranks;
        int sender = (context->rank - step + context->ranks) % context->ranks;
        Text out = cluster->sends[receiver];
        Text in = cluster->receives[sender];
        move_frames(context, is_framed(context, receiver, out) ? out : (Text){0}, receiver,
                    is_framed(context, sender, in) ? in : (Text){0}, sender);
    }
    return !context->failed;
}

bool cluster_exchange(Arena *arena, const Text *outgoing, Text **incoming) {
    Context *context = arena_context(arena);
    Cluster *cluster = context->process->cluster;
    Text *received;
    TRY(ALLOCATE(arena, received, (size_t)context->ranks));
    received[context->rank] = outgoing[context->rank];
    *incoming = received;
    TRY(cluster_agree(context));
    if (context->ranks == 1) {
        return true;
    }

    for (int peer = 0; peer < context->ranks; peer++) {
        cluster->sends[peer] = outgoing[peer];
        cluster->sent_sizes[peer] = outgoing[peer].length;
    }
    MPI_Alltoall(cluster->sent_sizes, 1, MPI_UINT64_T, cluster->received_sizes, 1, MPI_UINT64_T,
                 cluster->world);
    for (int peer = 0; peer < context->ranks; peer++) {
        if (peer != context->rank) {
            received[peer].length = cluster->received_sizes[peer];
            TRY(ALLOCATE(arena, received[peer].data, received[peer].length));
        }
        cluster->receives[peer] = received[peer];
    }

    return cluster_agree(context) && move_payload(context);
}

bool cluster_exchange_buffers(Arena *arena, const Buffer *outgoing, Text **incoming) {
    int ranks = arena_context(arena)->ranks;
    Text *texts;
    TRY(ALLOCATE(arena, texts, (size_t)ranks));
    for (int peer = 0; peer < ranks; peer++) {
        texts[peer] = buffer_text(&outgoing[peer]);
    }
    return cluster_exchange(arena, texts, incoming);
}

/* Sends the same bytes to the first `receivers` ranks. */
static bool send_to_first(Arena *arena, int receivers, Text mine, Text **all) {
    Text *outgoing;
    TRY(ALLOCATE_ZEROED(arena, outgoing, (size_t)arena_context(arena)->ranks));
    for (int peer = 0; peer < receivers; peer++) {
        outgoing[peer] = mine;
    }
    return cluster_exchange(arena, outgoing, all);
}

bool cluster_gather_all(Arena *arena, Text mine, Text **all) {
    return send_to_first(arena, arena_context(arena)->ranks, mine, all);
}

bool cluster_gather(Arena *arena, Text mine, Text **all) {
    return send_to_first(arena, 1, mine, all);
}

bool cluster_broadcast(Arena *arena, int root, Text *bytes) {
    Context *context = arena_context(arena);
    Reducer length = {REDUCE_SUM, .word = context->rank == root ? bytes->length : 0};
    TRY(cluster_reduce(context, &length, 1));
    if (context->ranks == 1) {
        return true;
    }
    if (context->rank != root) {
        bytes->length = length.word;
        TRY(ALLOCATE(arena, bytes->data, bytes->length));
    }

    TRY(cluster_agree(context));
    size_t chunk = context->chunk_sizes.chunk_bytes;
    for (size_t done = 0; done < bytes->length; done += chunk) {
        MPI_Bcast((char *)bytes->data + done, (int)SMALLER(chunk, bytes->length - done), MPI_BYTE,
                  root, context->process->cluster->world);
    }
    return true;
}

static Text items_for(int peer, const void *items, size_t size, const uint64_t *starts) {
    return (Text){(const char *)items + starts[peer] * size,
                  (starts[peer + 1] - starts[peer]) * size};
}

bool cluster_transfer(Context *context, size_t size, const void *send, const uint64_t *send_starts,
                      void *receive, const uint64_t *receive_starts) {
    TRY(cluster_agree(context));
    Text own = items_for(context->rank, send, size, send_starts);
    if (own.length) {
        memcpy((char *)receive + receive_starts[context->rank] * size, own.data, own.length);
    }
    if (context->ranks > 1) {
        for (int peer = 0; peer < context->ranks; peer++) {
            context->process->cluster->sends[peer] = items_for(peer, send, size, send_starts);
            context->process->cluster->receives[peer] =
                items_for(peer, receive, size, receive_starts);
        }
        TRY(move_payload(context));
    }
    return true;
}
