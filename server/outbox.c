#include "server/outbox.h"

#include "server/waiting.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHARED_LIMITS = 8, /* All outboxes together may hold this many times the limit of one. */
    /* An outbox may hold this much even if the others have used that up. */
    ASSURED_BYTES = 1 << 18,
};

struct Outbox {
    Outboxes *all;
    atomic_size_t holders;

    /* The lock of `all` guards the fields below. */
    TAILQ_ENTRY(Outbox) link;
    bool has_event;
    OutboxEvent event; /* Its owner is NULL once it is closed. */
    STAILQ_HEAD(, OutboxPacket) packets;
    size_t bytes;
    double last_progress;
};

void outboxes_init(Outboxes *outboxes, size_t limit, Metrics *metrics) {
    *outboxes = (Outboxes){limit, metrics, .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_room = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&outboxes->with_events);
}

Outbox *outbox_open(Outboxes *outboxes, void *owner) {
    Outbox *outbox = malloc(sizeof *outbox);
    if (outbox) {
        *outbox = (Outbox){outboxes, 1, .event.owner = owner};
        STAILQ_INIT(&outbox->packets);
    }
    return outbox;
}

Outbox *outbox_retain(Outbox *outbox) {
    outbox->holders++;
    return outbox;
}

void outbox_release(Outbox *outbox) {
    if (outbox && --outbox->holders == 0) {
        free(outbox);
    }
}

static void drop_first(Outbox *outbox) {
    OutboxPacket *packet = STAILQ_FIRST(&outbox->packets);
    STAILQ_REMOVE_HEAD(&outbox->packets, link);
    outbox->bytes -= sizeof *packet + packet->length;
    outbox->all->metrics->buffered_bytes -= (int64_t)(sizeof *packet + packet->length);
    free(packet);
    pthread_cond_broadcast(&outbox->all->has_room);
}

void outbox_close(Outbox *outbox) {
    Outboxes *all = outbox->all;
    pthread_mutex_lock(&all->lock);
    outbox->event.owner = NULL;
    if (outbox->has_event) {
        TAILQ_REMOVE(&all->with_events, outbox, link);
    }
    while (!STAILQ_EMPTY(&outbox->packets)) {
        drop_first(outbox);
    }
    pthread_mutex_unlock(&all->lock);
    outbox_release(outbox);
}

/* Hands a packet, a password check's result or a failure to the network thread. */
static void post(Outbox *outbox, OutboxPacket *packet, OutboxEvent event) {
    Outboxes *all = outbox->all;
    pthread_mutex_lock(&all->lock);
    bool is_open = outbox->event.owner;
    bool wakes = is_open && TAILQ_EMPTY(&all->with_events);
    outbox->event.is_broken |= event.is_broken;
    outbox->event.login_result =
        event.login_result ? event.login_result : outbox->event.login_result;
    if (packet && is_open && !outbox->event.is_broken) {
        outbox->last_progress = outbox->bytes ? outbox->last_progress : clock_seconds();
        outbox->bytes += sizeof *packet + packet->length;
        all->metrics->buffered_bytes += (int64_t)(sizeof *packet + packet->length);
        STAILQ_INSERT_TAIL(&outbox->packets, packet, link);
    } else {
        free(packet);
    }
    if (is_open && !outbox->has_event) {
        outbox->has_event = true;
        TAILQ_INSERT_TAIL(&all->with_events, outbox, link);
    }
    pthread_mutex_unlock(&all->lock);
    if (wakes) {
        all->wake(all->closure);
    }
}

void outbox_add(Outbox *outbox, const OutboxPacket *model, Text opening, Text middle,
                Text closing) {
    const Text parts[] = {opening, middle, closing};
    OutboxPacket *packet = malloc(sizeof *packet + opening.length + middle.length + closing.length);
    if (packet) {
        *packet = *model;
        for (const Text *part = parts; part < parts + LENGTH(parts); part++) {
            memcpy(packet->bytes + packet->length, part->length ? part->data : "", part->length);
            packet->length += part->length;
        }
    }
    post(outbox, packet, (OutboxEvent){.is_broken = !packet});
}

void outbox_respond(Outbox *outbox, Arena *scratch, const Addressee *addressee,
                    const Response *response, Text results) {
    Buffer opening = {scratch};
    Text closing;
    if (!scratch || !response_add_opening(&opening, addressee, response, &closing)) {
        post(outbox, NULL, (OutboxEvent){.is_broken = true});
        return;
    }
    Metrics *metrics = outbox->all->metrics;
    metrics->results += response->results;
    metrics->responses[response->status] +=
        response->status != STATUS_PARTIAL_CONTENT && response->status != STATUS_AUTHENTICATE;
    const Serialization *serialization =
        &SERIALIZATIONS[response->status == STATUS_SUCCESS ? addressee->serialization : 0];
    OutboxPacket model = {
        .status = response->status, serialization->media_type, addressee->is_text};
    outbox_add(outbox, &model, buffer_text(&opening), results, closing);
}

void outbox_refuse(Outbox *outbox, const Addressee *addressee, Status status, const char *format,
                   ...) {
    char message[sizeof((Error){0}).message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    /* The response is made outside any budget, since running out of one may be the cause. */
    Process apart;
    Arena *scratch = arena_open(process_init(&apart));
    outbox_respond(outbox, scratch, addressee, &(Response){status, message}, (Text){0});
    arena_close(scratch);
}

void outbox_add_login_result(Outbox *outbox, LoginResult login_result) {
    post(outbox, NULL, (OutboxEvent){.login_result = login_result});
}

static bool is_full(const Outbox *outbox) {
    const Outboxes *all = outbox->all;
    return outbox->bytes >= all->limit ||
           (outbox->bytes >= ASSURED_BYTES &&
            (size_t)all->metrics->buffered_bytes / SHARED_LIMITS >= all->limit);
}

bool outbox_has_room(Outbox *outbox, double seconds) {
    Outboxes *all = outbox->all;
    pthread_mutex_lock(&all->lock);
    if (is_full(outbox) && seconds > 0) {
        double deadline = clock_seconds() + seconds;
        while (is_full(outbox) && wait_until(&all->has_room, &all->lock, deadline)) {
        }
    }
    bool has_room = !is_full(outbox);
    pthread_mutex_unlock(&all->lock);
    return has_room;
}

double outbox_stalled_for(Outbox *outbox) {
    pthread_mutex_lock(&outbox->all->lock);
    double seconds = outbox->bytes ? clock_seconds() - outbox->last_progress : 0;
    pthread_mutex_unlock(&outbox->all->lock);
    return seconds;
}

bool outboxes_take_event(Outboxes *outboxes, OutboxEvent *event) {
    pthread_mutex_lock(&outboxes->lock);
    Outbox *outbox = TAILQ_FIRST(&outboxes->with_events);
    if (outbox) {
        TAILQ_REMOVE(&outboxes->with_events, outbox, link);
        *event = outbox->event;
        outbox->has_event = false;
        outbox->event.login_result = LOGIN_RESULT_NONE;
    }
    pthread_mutex_unlock(&outboxes->lock);
    return outbox;
}

OutboxPacket *outbox_first(Outbox *outbox) {
    pthread_mutex_lock(&outbox->all->lock);
    OutboxPacket *packet = STAILQ_FIRST(&outbox->packets);
    pthread_mutex_unlock(&outbox->all->lock);
    return packet;
}

void outbox_advance(Outbox *outbox, size_t size) {
    pthread_mutex_lock(&outbox->all->lock);
    OutboxPacket *packet = STAILQ_FIRST(&outbox->packets);
    outbox->last_progress = clock_seconds();
    packet->sent += size;
    if (packet->sent == packet->length) {
        drop_first(outbox);
    }
    pthread_mutex_unlock(&outbox->all->lock);
}
