/* The results that shoal_query hands out. They may outlive their database, so their memory belongs
 * to a pool with a process of its own. Everything here is local. */
#pragma once

#include "loader/arrow/table.h"
#include "shoal/result.h"

typedef struct ResultPool {
    Process process;
    atomic_size_t holders; /* The database, and each result. */
} ResultPool;

struct shoal_result {
    ResultPool *pool;
    Arena *arena;
    atomic_size_t holders; /* Its user, and each stream, batch and cursor. */
    ChunkStore *store;
    const ResultTable *table;
    TableSchema schema;
};

/* In these three, `context` is the database's, and receives the errors. */
MUST_CHECK ResultPool *result_pool_open(Context *context);

/* A result without rows or columns. */
MUST_CHECK shoal_result *result_open(ResultPool *pool, Context *context);

/* Gives the result its table, which lies in the result's store. */
MUST_CHECK bool result_fill(shoal_result *result, Context *context, const ResultTable *table);

/* Accepts NULL. */
void result_pool_release(ResultPool *pool);
