#include "programs/plugin/post.h"

#include "base/compare.h"

typedef struct Letter {
    uint64_t vertex;
    Message message;
} Letter;

bool post_open(Post *post) {
    Engine *engine = post->engine;
    const shoal_combiner *combiner = &post->program->combiner;
    TRY(post->letters = mail_open(engine->arena));
    for (Addressing addressing = BY_ID; addressing < ADDRESSINGS; addressing++) {
        post->directories[addressing] = (Directory){{{engine->arena}}};
        TRY(post->directories[addressing].mail = mail_open(engine->arena));
    }
    if (combiner->operation == SHOAL_UNCOMBINED) {
        return ALLOCATE_ZEROED(engine->arena, post->firsts, engine->projection->owned);
    }
    post->combiner = combiner_import(combiner);
    post->selection.repeated = !post->program->sparse;
    TRY(post->flow = flow_open(engine, &post->combiner, post->selection));
    post->flow->closure = combiner;
    return true;
}

bool post_keep(Post *post, Checkpoint *checkpoint) {
    const Projection *projection = post->engine->projection;
    Flow *flow = post->flow;
    if (flow) {
        return CHECKPOINT_KEEP(checkpoint, flow->inbox, mirrors_locals(&projection->mirrors)) &&
               CHECKPOINT_KEEP(checkpoint, &flow->inbox_is_full, 1) &&
               CHECKPOINT_KEEP_VECTOR(checkpoint, &flow->receivers);
    }
    return CHECKPOINT_KEEP_VECTOR(checkpoint, &post->arrived.owners) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &post->arrived.words) &&
           CHECKPOINT_KEEP(checkpoint, post->firsts, projection->owned) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &post->receivers);
}

static bool post_letter(const Post *post, int thread, VertexHandle to, Message message) {
    Letter letter = {handle_index(to), message};
    return buffer_append(mail_box(post->letters, thread, handle_rank(to)), &letter, sizeof letter);
}

bool post_along_edges(const Post *post, int thread, VertexIndex vertex, Message message) {
    const Projection *projection = post->engine->projection;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency *rows = &edge_selection_sides(&post->selection, projection)[side];
        EdgeRange row = direction_has(post->selection.direction, side) ? adjacency_row(rows, vertex)
                                                                       : (EdgeRange){0};
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            TRY(post_letter(post, thread,
                            mirrors_handle(&projection->mirrors, rows->neighbours[edge]), message));
        }
    }
    return true;
}

/* The same record takes a message to the directory and, to build that, a vertex's handle. */
bool post_to(const Post *post, int thread, Addressing addressing, Value address, Message message) {
    address = id_normal(address);
    int rank = (int)(value_hash(address) % (uint64_t)post->engine->context->ranks);
    Buffer *box = mail_box(post->directories[addressing].mail, thread, rank);
    return value_encode(box, address) && buffer_append(box, &message, sizeof message);
}

static bool enter_vertices(Post *post, Addressing addressing) {
    const Projection *projection = post->engine->projection;
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        TRY(post_to(post, 0, addressing,
                    addressing == BY_ID ? projection_id(projection, vertex)
                                        : value_of_long(post->keys->of[vertex]),
                    (Message){mirrors_handle(&projection->mirrors, vertex)}));
    }
    return true;
}

static bool take_record(Post *post, Addressing addressing, Value address, Message word) {
    Directory *directory = &post->directories[addressing];
    Arena *arena = post->engine->arena;
    uint32_t ordinal;
    if (!directory->is_built) {
        return id_map_intern(&directory->addresses, address, &ordinal) &&
               VECTOR_PUSH(arena, &directory->handles, word.word);
    }
    ordinal = id_map_find(&directory->addresses, address);
    return ordinal != NOT_FOUND
               ? post_letter(post, 0, directory->handles.items[ordinal], word)
               : fail(post->engine->context, ERROR_INVALID,
                      "%s sent a message to the %s %s, which no vertex has", post->subject,
                      addressing == BY_ID ? "id" : "number", id_describe(arena, address));
}

static bool read_records(Post *post, Addressing addressing) {
    Text *incoming;
    TRY(mail_deliver(post->directories[addressing].mail, &incoming));
    for (int rank = 0; rank < post->engine->context->ranks; rank++) {
        for (Cursor cursor = {post->engine->arena, incoming[rank]}; cursor.rest.length;) {
            Value address;
            Message word;
            TRY(value_decode(&cursor, &address) && cursor_read(&cursor, &word, sizeof word) &&
                take_record(post, addressing, address, word));
        }
    }
    return true;
}

/* Builds the directory if need be, and forwards the messages that wait at it to their vertices'
 * owners. */
static bool forward(Post *post, Addressing addressing) {
    Directory *directory = &post->directories[addressing];
    if (!directory->is_built) {
        Mail *waiting = directory->mail;
        Arena *scratch;
        TRY((scratch = arena_child(post->engine->arena)) && (directory->mail = mail_open(scratch)));
        TRY(enter_vertices(post, addressing) && read_records(post, addressing));
        arena_close(scratch);
        directory->mail = waiting;
        directory->is_built = true;
    }
    return read_records(post, addressing);
}

static bool take_letter(Post *post, Letter letter) {
    Arena *arena = post->engine->arena;
    VertexIndex vertex = (VertexIndex)letter.vertex;
    Flow *flow = post->flow;
    if (!flow) {
        return pile_add(arena, &post->arrived, vertex, letter.message);
    }
    Message former = flow->inbox[vertex];
    flow->inbox[vertex] = combiner_apply(&post->program->combiner, former, letter.message);
    return former.word != post->combiner.identity.word ||
           VECTOR_PUSH(arena, &flow->receivers, vertex);
}

static bool deliver_letters(Post *post) {
    Text *incoming;
    TRY(mail_deliver(post->letters, &incoming));
    for (int rank = 0; rank < post->engine->context->ranks; rank++) {
        const Letter *letters = (const Letter *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *letters; i++) {
            TRY(take_letter(post, letters[i]));
        }
    }
    return true;
}

/* Removes from the receivers those that are listed twice or have no message. Both happen when
 * messages add up to the combiner's identity. */
static void sift_receivers(Flow *flow) {
    size_t kept = 0;
    VECTOR_EACH(vertex, &flow->receivers) {
        if (flow->inbox[*vertex].word != flow->combiner->identity.word &&
            !bitmap_has(flow->reached, *vertex)) {
            bitmap_set(flow->reached, *vertex);
            flow->receivers.items[kept++] = *vertex;
        }
    }
    flow->receivers.count = kept;
    VECTOR_EACH(vertex, &flow->receivers) {
        bitmap_clear(flow->reached, *vertex);
    }
}

static bool deliver_combined(Post *post, uint64_t sent) {
    uint64_t senders = 1;
    bool all = !post->program->sparse && (sent & SENT_ALONG_EDGES);
    TRY(all ? flow_deliver_all(post->flow) : flow_deliver(post->flow, &senders));
    post->engine->context->meter.supersteps += senders == 0;
    TRY(!(sent & ~SENT_ALONG_EDGES) || deliver_letters(post));
    sift_receivers(post->flow);
    return true;
}

static bool deliver_uncombined(Post *post) {
    const Indexes *owners = &post->arrived.owners;
    post->engine->context->meter.supersteps++;
    post->arrived.owners.count = post->arrived.words.count = post->receivers.count = 0;
    TRY(deliver_letters(post) && pile_sort(post->engine->arena, &post->arrived, false));
    for (uint32_t i = 0; i < owners->count; i++) {
        if (i == 0 || owners->items[i] != owners->items[i - 1]) {
            post->firsts[owners->items[i]] = i;
            TRY(VECTOR_PUSH(post->engine->arena, &post->receivers, owners->items[i]));
        }
    }
    return true;
}

bool post_deliver(Post *post, uint64_t sent) {
    for (Addressing addressing = BY_ID; addressing < ADDRESSINGS; addressing++) {
        TRY(!(sent >> addressing & 1) || forward(post, addressing));
    }
    return post->flow ? deliver_combined(post, sent) : deliver_uncombined(post);
}

const Message *post_arrived(const Post *post, VertexIndex vertex, size_t *count) {
    if (post->flow) {
        *count = post->flow->inbox[vertex].word != post->combiner.identity.word;
        return &post->flow->inbox[vertex];
    }
    const Indexes *owners = &post->arrived.owners;
    size_t first = post->firsts[vertex];
    for (*count = 0; first + *count < owners->count && owners->items[first + *count] == vertex;) {
        ++*count;
    }
    return *count ? (const Message *)post->arrived.words.items + first : NULL;
}
