/* The summary that `shoal import` prints: what became of the records of each label. */
#include "command/import.h"

#include <inttypes.h>

static bool describe_tally(Buffer *text, const LabelCounts *tally, LoadMode mode) {
    const int64_t *counts = tally->counts;
    TRY(buffer_format(text, "%" PRId64 " read = %" PRId64 " loaded", counts[OUTCOME_READ],
                      tally_loaded(tally)));
    if (mode != LOAD_INSERT) {
        TRY(buffer_format(text, " (%" PRId64 " added, %" PRId64 " updated, %" PRId64 " unchanged)",
                          counts[OUTCOME_ADDED], counts[OUTCOME_UPDATED],
                          counts[OUTCOME_UNCHANGED]));
    } else if (counts[OUTCOME_UPDATED]) {
        TRY(buffer_format(text, " (%" PRId64 " added to an earlier row with the same id)",
                          counts[OUTCOME_UPDATED]));
    }
    TRY(!counts[OUTCOME_REVERSE] ||
        buffer_format(text, " + %" PRId64 " listed again in reverse", counts[OUTCOME_REVERSE]));
    TRY(buffer_format(text, " + %" PRId64 " rejected", counts[OUTCOME_REJECTED]));
    TRY(!tally->undirected || buffer_add_string(text, "; undirected"));
    TRY(!counts[OUTCOME_LISTED_ONCE] ||
        buffer_format(text, "; %" PRId64 " listed at one end only", counts[OUTCOME_LISTED_ONCE]));
    return !counts[OUTCOME_CREATED] ||
           buffer_format(text, "; %" PRId64 " created as ends of edges", counts[OUTCOME_CREATED]);
}

static bool describe_deletions(Buffer *text, const Import *import) {
    const DeletionCounts *counts = &import->deletions;
    int64_t read = import->deletion_tally.counts[OUTCOME_READ];
    int64_t rejected = import->deletion_tally.counts[OUTCOME_REJECTED];
    TRY(buffer_format(text,
                      "deletions: %" PRId64 " read = %" PRId64 " found + %" PRIu64
                      " not found + %" PRId64 " rejected; %" PRIu64 " vertices and %" PRIu64
                      " edges deleted",
                      read, read - rejected - (int64_t)counts->not_found, counts->not_found,
                      rejected, counts->elements[KIND_VERTEX], counts->elements[KIND_EDGE]));
    return !counts->properties ||
           buffer_format(text, ", and %" PRIu64 " properties removed", counts->properties);
}

bool import_summarise(const Import *import, Job *job) {
    Context *context = arena_context(import->arena);
    LabelCounts total = {0};
    Buffer line = {import->arena};
    for (const LabelCounts *tally = import->tallies; tally < import->tallies + import->tally_count;
         tally++) {
        if (!tally->counts[OUTCOME_READ] && !tally->counts[OUTCOME_CREATED]) {
            continue;
        }
        line.count = 0;
        TRY(describe_tally(&line, tally, import->load.mode));
        notify(context, "%s \"%s\": %.*s", tally->kind == KIND_VERTEX ? "vertices" : "edges",
               tally->label, (int)line.count, line.items);
        for (Outcome outcome = 0; outcome < OUTCOMES; outcome++) {
            total.counts[outcome] += tally->counts[outcome];
        }
    }
    line.count = 0;
    TRY(describe_tally(&line, &total, import->load.mode));
    TRY(!import->shared_ids ||
        buffer_format(&line, "; %" PRIu64 " with the id of another edge", import->shared_ids));
    if (import->added.count) {
        notify(context, "all records: %.*s", (int)line.count, line.items);
    }
    if (import->deleted.count) {
        size_t start = line.count + strlen("; ");
        TRY(buffer_add_string(&line, "; ") && describe_deletions(&line, import));
        (import->deletions.not_found ? warn : notify)(context, "%.*s", (int)(line.count - start),
                                                      line.items + start);
        total.counts[OUTCOME_REJECTED] += import->deletion_tally.counts[OUTCOME_REJECTED];
    }
    if (import->is_dry) {
        notify(context, "this was a dry run, and nothing was committed");
        TRY(buffer_add_string(&line, "; a dry run"));
    }
    TRY(job->record->result = arena_copy(import->arena, buffer_text(&line)));
    if (total.counts[OUTCOME_REJECTED] && import->rejects) {
        warn(context, "%" PRId64 " of the records were rejected; see %s",
             total.counts[OUTCOME_REJECTED], import->rejects_path);
    }
    return true;
}
