/* show().job, stop().job and clear().job. Only rank 0 reads the records. */
#include "base/cluster.h"
#include "base/datetime.h"
#include "command/statement.h"

static bool read_id(const Statement *statement, uint64_t *id) {
    const Syntax *call = &statement->links[1];
    TRY(statement_takes(statement, 1, 1));
    *id = call->items->value.word;
    return (value_is_integer(call->items->value) && call->items->value.integer > 0) ||
           statement_fail(statement, call->items, "expected the number of a job");
}

static bool check_id(Statement *statement) {
    return read_id(statement, &(uint64_t){0});
}

static bool check_show_jobs(Statement *statement) {
    return statement_takes(statement, 0, 1) &&
           (statement->links[1].count == 0 || check_id(statement));
}

static bool describe_job(const Statement *statement, const JobRecord *record, Values *cells) {
    Value row[] = {value_of_long((int64_t)record->id),
                   value_of_string(statement->session->instance->database->name),
                   value_of_string(record->type),
                   value_of_string(record->query),
                   value_of_string(record->status),
                   statement_text(record->error),
                   statement_text(record->result),
                   datetime_of_milliseconds(record->started),
                   record->ended ? datetime_of_milliseconds(record->ended) : NULL_VALUE,
                   statement_text(record->progress)};
    return statement_add_row(statement, cells, row, LENGTH(row));
}

/* An `id` of 0 selects all jobs. */
static bool describe_jobs(const Statement *statement, uint64_t id, Values *cells) {
    const Database *database = statement->session->instance->database;
    if (id) {
        const JobRecord *record = job_find(database, statement->arena, id);
        return record && describe_job(statement, record, cells);
    }
    JobRecord **records;
    size_t count;
    TRY(job_list(database, statement->arena, &records, &count));
    for (size_t i = 0; i < count; i++) {
        TRY(describe_job(statement, records[i], cells));
    }
    return true;
}

static bool show_jobs(Statement *statement) {
    static const char *const COLUMNS[] = {"job_id",   "graph_name", "type",   "query",
                                          "status",   "err_msg",    "result", "start_time",
                                          "end_time", "progress"};
    uint64_t id = 0;
    Values cells = {0};
    TRY(statement_takes(statement, 0, 1));
    TRY(statement->links[1].count == 0 || read_id(statement, &id));
    TRY(statement->context->rank != 0 || describe_jobs(statement, id, &cells));
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool stop_job(Statement *statement) {
    uint64_t id;
    TRY(read_id(statement, &id) && cluster_agree(statement->context));
    bool asked = statement->context->rank != 0 ||
                 job_stop(statement->session->instance->database, statement->arena, id);
    cluster_idle(statement->context);
    return asked;
}

static bool clear_job(Statement *statement) {
    uint64_t id;
    TRY(read_id(statement, &id) && cluster_agree_to_finish(statement->context));
    return statement->context->rank != 0 ||
           job_clear(statement->session->instance->database, statement->arena, id);
}

const StatementKind JOB_STATEMENTS[] = {
    {"show", "job", NULL, check_show_jobs, show_jobs},
    {"stop", "job", NULL, check_id, stop_job},
    {"clear", "job", NULL, check_id, clear_job},
    {NULL},
};
