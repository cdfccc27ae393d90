#include "loader/load_report.h"

#include "base/cluster.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

LoadReport *load_report_open(Arena *arena, Names sources, bool keeps_rejects) {
    LoadReport *report;
    if (ALLOCATE(arena, report, 1)) {
        *report = (LoadReport){arena, sources, keeps_rejects, .lock = PTHREAD_MUTEX_INITIALIZER,
                               .labels = {{{arena}}, {{arena}}}};
    }
    return report;
}

const char *load_report_source(const LoadReport *report, Origin origin) {
    return report->sources.items[origin_source(origin)];
}

void load_report_place(const LoadReport *report, Origin origin, char place[LONGEST_PLACE]) {
    if (report->passage) {
        passage_place(report->passage, origin, place);
    } else {
        snprintf(place, LONGEST_PLACE, "%s:%" PRIu64, load_report_source(report, origin),
                 origin_line(origin));
    }
}

static bool add_count(LoadReport *report, ElementKind kind, Text label, Outcome outcome,
                      int64_t count) {
    uint32_t ordinal;
    TRY(VECTOR_RESERVE(report->arena, &report->tallies[kind], 1));
    TRY(dictionary_intern(&report->labels[kind], label, &ordinal));
    if (ordinal == report->tallies[kind].count) {
        report->tallies[kind].items[report->tallies[kind].count++] =
            (LabelCounts){kind, report->labels[kind].keys.items[ordinal].data};
    }
    report->tallies[kind].items[ordinal].counts[outcome] += count;
    return true;
}

bool load_report_count(LoadReport *report, ElementKind kind, const char *label, Outcome outcome,
                       int64_t count) {
    pthread_mutex_lock(&report->lock);
    bool counted = count == 0 || add_count(report, kind, text_of(label), outcome, count);
    pthread_mutex_unlock(&report->lock);
    return counted;
}

bool load_report_fail(const LoadReport *report, ErrorKind kind, Origin origin, const char *format,
                      ...) {
    char reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    Context *context = arena_context(report->arena);
    if (report->passage) {
        passage_record_cause(context, report->passage, origin, kind, origin, reason);
        return false;
    }
    char place[LONGEST_PLACE];
    load_report_place(report, origin, place);
    return fail_at(context, kind, origin, "%s: %s", place, reason);
}

bool load_report_skip(LoadReport *report, ElementKind kind, const char *label, Reject reject) {
    TRY(load_report_count(report, kind, label, OUTCOME_REJECTED, 1));
    if (!report->keeps_rejects) {
        return true;
    }
    TRY(reject.reason = arena_copy(report->arena, text_of(reject.reason)));
    TRY(reject.record.data = arena_copy(report->arena, reject.record));
    pthread_mutex_lock(&report->lock);
    bool kept = VECTOR_PUSH(report->arena, &report->rejects, reject);
    pthread_mutex_unlock(&report->lock);
    return kept;
}

bool load_report_reject(LoadReport *report, ElementKind kind, const char *label, Reject reject) {
    return report->keeps_rejects ? load_report_skip(report, kind, label, reject)
                                 : load_report_stop(report, reject);
}

bool load_report_stop(LoadReport *report, Reject reject) {
    if (!report->defers_errors) {
        return load_report_fail(report, ERROR_INVALID, reject.origin, "%s", reject.reason);
    }
    pthread_mutex_lock(&report->lock);
    /* The records of one variable share an origin, so their reasons break the tie. */
    if (!report->earliest_reason[0] || reject.origin < report->earliest ||
        (reject.origin == report->earliest && strcmp(reject.reason, report->earliest_reason) < 0)) {
        report->earliest = reject.origin;
        snprintf(report->earliest_reason, sizeof report->earliest_reason, "%s", reject.reason);
    }
    pthread_mutex_unlock(&report->lock);
    return true;
}

void load_report_defer_errors(LoadReport *report) {
    report->defers_errors = true;
}

bool load_report_raise_deferred(LoadReport *report) {
    report->defers_errors = false;
    return !report->earliest_reason[0] ||
           load_report_fail(report, ERROR_INVALID, report->earliest, "%s", report->earliest_reason);
}

static int order_tallies(const void *first, const void *second) {
    const LabelCounts *a = first;
    const LabelCounts *b = second;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->label, b->label);
}

static bool add_packed(LoadReport *sum, Text packed) {
    for (Cursor cursor = {sum->arena, packed}; cursor.rest.length;) {
        LabelCounts tally;
        Text label;
        TRY(cursor_read(&cursor, &tally, sizeof tally) && cursor_sized(&cursor, &label));
        for (Outcome outcome = 0; outcome < OUTCOMES; outcome++) {
            TRY(add_count(sum, tally.kind, label, outcome, tally.counts[outcome]));
        }
    }
    return true;
}

bool load_report_totals(LoadReport *report, LabelCounts **tallies, size_t *count) {
    Arena *arena = report->arena;
    Buffer mine = {arena};
    for (int kind = 0; kind < ELEMENT_KINDS; kind++) {
        VECTOR_EACH(tally, &report->tallies[kind]) {
            TRY(buffer_append(&mine, tally, sizeof *tally));
            TRY(buffer_add_sized(&mine, text_of(tally->label)));
        }
    }
    Text *all;
    LoadReport *sum;
    TRY(cluster_gather_all(arena, buffer_text(&mine), &all));
    TRY(sum = load_report_open(arena, report->sources, false));
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        TRY(add_packed(sum, all[rank]));
    }

    VECTOR_EACH(tally, &sum->tallies[KIND_EDGE]) {
        TRY(VECTOR_PUSH(arena, &sum->tallies[KIND_VERTEX], *tally));
    }
    *tallies = sum->tallies[KIND_VERTEX].items;
    *count = sum->tallies[KIND_VERTEX].count;
    if (*count) {
        qsort(*tallies, *count, sizeof **tallies, order_tallies);
    }
    return true;
}
