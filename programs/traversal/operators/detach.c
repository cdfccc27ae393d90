/* Edges come first, since their owners reveal which vertices they enter. In each of the two rounds
 * the values are walked twice: to ask the owners, and to put their answers in place. */
#include "programs/traversal/operators/detach.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/threads.h"
#include "compute/mail.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/property.h"

typedef struct Detach {
    Lane lane;
    bool with_properties;
    bool wholly;
} Detach;

typedef struct Round {
    OperatorState *run;
    const Batches *wave;
    Detach detach;
    ValueType type;
    Arena *arena;
    Buffer *asked; /* By batch, then by rank: questions, and later the answers. */
    Text *questions;
    Mail *mail;
    atomic_bool any;
    PropertyKeys keys;
} Round;

typedef struct Walk {
    Round *round;
    Arena *arena;
    Buffer *asked;   /* By rank. */
    Cursor *answers; /* By rank; NULL while asking. */
} Walk;

/* What an owner is asked. */
typedef struct Question {
    Value reference;
    uint64_t with_properties;
} Question;

static bool describe(const Round *round, Arena *arena, Question question, Value *detached) {
    const Graph *graph = round->run->graph;
    Value element = question.reference;
    Value items[ELEMENT_PROPERTIES + 1] = {element, ABSENT_VALUE, graph_label(graph, element)};
    size_t count = ELEMENT_LABEL + 1;
    TRY(graph_id(graph, element, arena, &items[ELEMENT_ID]));
    if (element.type == VALUE_EDGE) {
        items[count++] = graph_tail(element);
        items[count++] = graph_head(graph, element);
    }
    if (question.with_properties) {
        Values properties = {0};
        TRY(property_list(&(Row){element, .arena = arena, .graph = graph}, &round->keys,
                          &properties));
        items[ELEMENT_PROPERTIES] = value_of_items(VALUE_LIST, properties.items, properties.count);
        count = LENGTH(items);
    }
    TRY(value_collect(arena, element.type, items, count, detached));
    detached->variant = VARIANT_DETACHED;
    return true;
}

static bool visit_element(Walk *walk, Value *element, bool with_properties) {
    const OperatorState *run = walk->round->run;
    Question question = {value_reference(*element), with_properties};
    int owner = graph_owner(*element);
    if (!walk->answers) {
        if (!atomic_load_explicit(&walk->round->any, memory_order_relaxed)) {
            walk->round->any = true;
        }
        return owner == run->context->rank ||
               buffer_append(&walk->asked[owner], &question, sizeof question);
    }
    return owner == run->context->rank ? describe(walk->round, walk->arena, question, element)
                                       : value_decode(&walk->answers[owner], element);
}

/* Visits the elements in a value. A collection is copied only if something in it changes. The ends
 * of an edge get no properties. */
static bool visit(Walk *walk, Value *value, bool with_properties) {
    if (value->type == walk->round->type && (with_properties || !value_has_items(*value))) {
        return visit_element(walk, value, with_properties);
    }
    if (!value_has_items(*value)) {
        return true;
    }
    bool is_element = value_is_element(*value);
    Value *copy = NULL;
    for (size_t i = is_element ? ELEMENT_OUT_VERTEX : 0; i < value->length; i++) {
        Value item = value->items[i];
        if (value_is_property(*value) && i == PROPERTY_ELEMENT && !walk->round->detach.wholly) {
            continue;
        }
        TRY(visit(walk, &item, with_properties && !is_element));
        if (!copy &&
            (item.word != value->items[i].word || item.variant != value->items[i].variant)) {
            TRY(value->items = copy = (Value *)arena_copy(
                    walk->arena, (Text){(const char *)value->items, value->length * sizeof item}));
        }
        if (copy) {
            copy[i] = item;
        }
    }
    return true;
}

static bool ask_for_batch(void *job, size_t index, int thread) {
    (void)thread;
    Round *round = job;
    const Batch *batch = round->wave->items[index];
    Walk walk = {round, batch->arena, round->asked + index * (size_t)round->run->context->ranks};
    for (size_t row = 0; row < batch->count; row++) {
        Value value = batch_get(batch, round->detach.lane, row);
        TRY(cancellation_poll_row(round->run->context, row, value) &&
            visit(&walk, &value, round->detach.with_properties));
    }
    return true;
}

/* Answers each batch's questions in one piece, so that the batches can be finished in parallel. */
static bool answer_rank(void *job, size_t rank, int thread) {
    const Round *round = job;
    Buffer answers = {0};
    TRY(answers.arena = arena_child(round->arena));
    for (Cursor cursor = {answers.arena, round->questions[rank]}; cursor.rest.length;
         answers.count = 0) {
        Text questions;
        TRY(cursor_sized(&cursor, &questions));
        for (size_t done = 0; done < questions.length; done += sizeof(Question)) {
            Value element;
            Question question;
            memcpy(&question, questions.data + done, sizeof question);
            TRY(describe(round, answers.arena, question, &element) &&
                value_encode(&answers, element));
        }
        TRY(buffer_add_sized(mail_box(round->mail, thread, (int)rank), buffer_text(&answers)));
    }
    arena_close(answers.arena);
    return true;
}

static bool ask_owners(Round *round) {
    size_t ranks = (size_t)round->run->context->ranks;
    Text *answers;
    TRY(round->mail = mail_open(round->arena));
    for (size_t i = 0; i < round->wave->count * ranks; i++) {
        TRY(buffer_add_sized(mail_box(round->mail, 0, (int)(i % ranks)),
                             buffer_text(&round->asked[i])));
    }
    TRY(mail_deliver(round->mail, &round->questions));
    TRY(threads_run(round->run->context, ranks, answer_rank, round) &&
        mail_deliver(round->mail, &answers));
    round->run->context->meter.supersteps += 2;
    for (size_t i = 0; i < round->wave->count * ranks; i++) {
        Cursor cursor = {round->arena, answers[i % ranks]};
        Text piece;
        TRY(cursor_sized(&cursor, &piece));
        answers[i % ranks] = cursor.rest;
        round->asked[i] = (Buffer){.items = (char *)piece.data, .count = piece.length};
    }
    return true;
}

static bool finish_batch(void *job, size_t index, int thread) {
    (void)thread;
    Round *round = job;
    size_t ranks = (size_t)round->run->context->ranks;
    Batch *batch = round->wave->items[index];
    const Batch before = *batch;
    Walk walk = {round, batch->arena};
    Value *values;
    TRY(ALLOCATE(batch->arena, walk.answers, ranks) &&
        (values = batch_new_lane(batch, round->detach.lane)));
    for (size_t rank = 0; rank < ranks; rank++) {
        walk.answers[rank] =
            (Cursor){batch->arena, buffer_text(&round->asked[index * ranks + rank])};
    }
    for (size_t row = 0; row < batch->count; row++) {
        values[row] = batch_get(&before, round->detach.lane, row);
        TRY(cancellation_poll_row(round->run->context, row, values[row]) &&
            visit(&walk, &values[row], round->detach.with_properties));
    }
    return true;
}

static bool detach_kind(OperatorState *run, const Batches *wave, Arena *arena, ElementKind kind) {
    Context *context = run->context;
    Round round = {run, wave, *(const Detach *)run->settings,
                   kind == KIND_VERTEX ? VALUE_VERTEX : VALUE_EDGE, arena};
    TRY(round.asked = buffers_open(arena, wave->count * (size_t)context->ranks));
    TRY(threads_run(context, wave->count, ask_for_batch, &round));
    Reducer any = {REDUCE_OR, .word = round.any};
    TRY(cluster_reduce(context, &any, 1));
    return !any.word || (graph_load_ids(run->graph, kind) &&
                         (!round.detach.with_properties ||
                          graph_load_all_keys(run->graph, kind, arena, &round.keys.named)) &&
                         (context->ranks == 1 || ask_owners(&round)) &&
                         threads_run(context, wave->count, finish_batch, &round));
}

static bool any_has_parts(const Value *values, size_t count) {
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= values[i].type >= VALUE_LIST;
    }
    return found;
}

typedef struct ElementSearch {
    const Batches *wave;
    Lane lane;
    atomic_bool may_have_any;
} ElementSearch;

/* A quick test of whether a batch may have elements. Most rows of a large result are scalars or
 * collections of scalars, and need no walk. */
static bool search_batch(void *job, size_t index, int thread) {
    (void)thread;
    ElementSearch *search = job;
    const Batch *batch = search->wave->items[index];
    for (size_t row = 0; row < batch->count; row++) {
        Value value = batch_get(batch, search->lane, row);
        if (value_is_element(value) ||
            (value_has_items(value) &&
             (value.length >= POLL_LENGTH || any_has_parts(value.items, value.length)))) {
            search->may_have_any = true;
            break;
        }
    }
    return true;
}

static bool detach_wave(OperatorState *run, const Batches *wave) {
    Arena *scratch;
    ElementSearch search = {wave, ((const Detach *)run->settings)->lane};
    TRY((scratch = arena_child(run->arena)) &&
        threads_run(run->context, wave->count, search_batch, &search));
    Reducer any = {REDUCE_OR, .word = search.may_have_any};
    TRY(cluster_reduce(run->context, &any, 1));
    TRY(!any.word || ((!run->graph->named || detach_kind(run, wave, scratch, KIND_EDGE)) &&
                      detach_kind(run, wave, scratch, KIND_VERTEX)));
    TRY(run_emit(run, wave));
    arena_close(scratch);
    return true;
}

static bool add_detach(Lowering *lowering, Detach detach) {
    Lane lane = detach.lane;
    static const OperatorKind DETACH = {"detach", OPERATOR_STREAMING, .take = detach_wave};
    return !(lowering->stream.types[lane] & ~TYPES_SCALAR) ||
           lowering_add_inlinable(
               lowering, (Operator){&DETACH, .reads = LANE(lane), .needed_for = LANE(lane)},
               &detach, sizeof detach);
}

bool lower_detach(Lowering *lowering, Lane lane) {
    return add_detach(lowering, (Detach){lane});
}

bool lower_detach_with_properties(Lowering *lowering, Lane lane) {
    return add_detach(lowering, (Detach){lane, true});
}

bool lower_detach_wholly(Lowering *lowering, Lane lane) {
    return add_detach(lowering, (Detach){lane, .wholly = true});
}
