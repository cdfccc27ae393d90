/* What lasts from one statement to the next. */
#pragma once

#include "loader/results.h"
#include "programs/algorithm.h"
#include "projection/cache.h"

typedef struct Session {
    Context *context;
    Database *database;
    ProjectionCache projections;
    Results *results;
    ResultOptions options; /* Of the results. */
    Algorithms plugins;
} Session;

/* Collective. Opens the database, or creates a missing one if `create` says so. */
MUST_CHECK bool session_open(Session *session, Arena *arena, const char *path, bool create);

/* Local, once all ranks have agreed on an error. Makes ready for the next statement. */
void session_recover(Session *session);

/* Collective. Opens the database for a job that may write, and clears up after dead jobs. */
MUST_CHECK Database *session_open_database(Arena *arena, const char *path, DatabaseOptions options);
