/* Keeps the ids of edges unique in a statement that inserts or updates them. Every rank has all its
 * records. An import makes no such check, since the files of other systems repeat ids. */
#pragma once

#include "loader/appender.h"
#include "loader/load.h"

typedef VECTOR(Record) Records;

/* Collective. The records are edges of one label. One whose id is in use, in the store or in an
 * earlier record, is rejected if it is to be inserted, or has other ends or another label than that
 * edge. Records that update the same edge become one. If any has an id, all stored ids are read. */
MUST_CHECK bool edge_ids_settle(Commit *commit, LoadReport *report, const LoadOptions *options,
                                Arena *arena, Records *records);
