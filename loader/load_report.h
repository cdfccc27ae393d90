/* The report of a load: how many records of each label were read, what became of them, and which
 * were rejected. Unless marked collective, these are local and may be called from any thread. */
#pragma once

#include "base/lexer.h"
#include "partition/sharding.h"

/* Where a record came from: the number of its source in the load report, and its line there.
 * Origins order records as the input does. */
typedef uint64_t Origin;

enum {
    ORIGIN_LINE_BITS = 42,
    MOST_SOURCES = 1 << 20,
    LONGEST_REASON = 1024,
};

static inline Origin origin_of(uint32_t source, uint64_t line) {
    return (uint64_t)source << ORIGIN_LINE_BITS | line;
}

static inline uint32_t origin_source(Origin origin) {
    return (uint32_t)(origin >> ORIGIN_LINE_BITS);
}

static inline uint64_t origin_line(Origin origin) {
    return origin & ((UINT64_C(1) << ORIGIN_LINE_BITS) - 1);
}

/* Every record that counts as OUTCOME_READ also counts as exactly one of the next five. */
typedef enum Outcome {
    OUTCOME_READ,
    OUTCOME_ADDED,
    OUTCOME_UPDATED,
    OUTCOME_UNCHANGED,
    OUTCOME_REJECTED,
    OUTCOME_REVERSE,     /* An undirected edge that its file also lists the other way round. */
    OUTCOME_CREATED,     /* A vertex that has no record, made for the end of an edge. */
    OUTCOME_LISTED_ONCE, /* An edge that a dump lists with only one of its vertices. */
    OUTCOMES,
} Outcome;

typedef struct LabelCounts {
    ElementKind kind;
    const char *label;
    int64_t counts[OUTCOMES];
    bool undirected; /* Set by the code that prints the counts. */
} LabelCounts;

typedef struct Reject {
    Origin origin;
    const char *reason;
    Text record; /* As it was written, where that is known. */
} Reject;

typedef struct LoadReport {
    Arena *arena;
    Names sources;          /* The same on all ranks. */
    bool keeps_rejects;     /* Otherwise the first bad record is an error. */
    const Passage *passage; /* For the records of a statement, whose origins are offsets in it. */

    pthread_mutex_t lock;
    Dictionary labels[ELEMENT_KINDS];
    VECTOR(LabelCounts) tallies[ELEMENT_KINDS];
    VECTOR(Reject) rejects; /* Those that this rank met, in no order. */
    uint64_t shared_ids; /* On all ranks after the load: added edges whose id another edge has. */

    bool defers_errors; /* See load_report_defer_errors. */
    _Atomic Origin earliest;
    char earliest_reason[LONGEST_REASON];
} LoadReport;

MUST_CHECK LoadReport *load_report_open(Arena *arena, Names sources, bool keeps_rejects);

/* The name of the source that a record came from. */
const char *load_report_source(const LoadReport *report, Origin origin);

/* Where a record lies, as a message names it. */
void load_report_place(const LoadReport *report, Origin origin, char place[LONGEST_PLACE]);

MUST_CHECK bool load_report_count(LoadReport *report, ElementKind kind, const char *label,
                                  Outcome outcome, int64_t count);

/* Fails with "source:line: reason", whether or not rejects are kept. Of several such errors, the
 * earliest in the input is the one reported. */
MUST_CHECK bool load_report_fail(const LoadReport *report, ErrorKind kind, Origin origin,
                                 const char *format, ...) FORMATS(4, 5);

/* Rejects a record that was counted as read: sets it aside if rejects are kept, and otherwise
 * fails. */
MUST_CHECK bool load_report_reject(LoadReport *report, ElementKind kind, const char *label,
                                   Reject reject);

/* Ends the load for a record even if rejects are kept. See load_report_defer_errors. */
MUST_CHECK bool load_report_stop(LoadReport *report, Reject reject);

/* Sets aside a record that the user asked to skip: it is never an error. */
MUST_CHECK bool load_report_skip(LoadReport *report, ElementKind kind, const char *label,
                                 Reject reject);

/* Defers errors, for a stage that meets records in no order. Until load_report_raise_deferred, a
 * reject that would be an error is only noted, so that the earliest in the input is the one
 * reported. Neither function may run beside other threads. */
void load_report_defer_errors(LoadReport *report);
MUST_CHECK bool load_report_raise_deferred(LoadReport *report);

/* Whether anyone may see the reason for rejecting this record. If not, it need not be worded. */
static inline bool load_report_needs_reason(const LoadReport *report, Origin origin) {
    return report->keeps_rejects || !report->earliest || origin <= report->earliest;
}

/* Collective. The tallies of all ranks summed: vertices first, by label. */
MUST_CHECK bool load_report_totals(LoadReport *report, LabelCounts **tallies, size_t *count);
