/* Which of the served databases a request is for. Everything here is local. */
#pragma once

#include "server/protocol/request.h"
#include "server/settings.h"

typedef struct SourceChoice {
    int database; /* An index into the settings' databases. */
    Names names;  /* The names besides `g` by which the script calls its source. */
} SourceChoice;

/* Chooses by the sources that the script names, directly or through its aliases, and otherwise by
 * the alias of `g`. `settled` is the database of the request's session, or -1. A request or a
 * session can use only one database. */
MUST_CHECK bool source_choose(Arena *arena, const ServerSettings *settings, const Request *request,
                              int settled, SourceChoice *choice);
