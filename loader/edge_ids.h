/* Keeps the ids of edges unique, for the records of a statement, all of which each rank has. A bulk
 * load does not, since the files of other systems repeat them. */
#pragma once

#include "loader/appender.h"
#include "loader/load.h"

typedef VECTOR(Record) Records;

/* Collective. The records are edges of one label. One whose id is in use, in the store or in an
 * earlier record, is rejected if it is to be inserted, or has other ends or another label than that
 * edge. Records that update the same edge become one. If any has an id, all stored ids are read. */
MUST_CHECK bool edge_ids_settle(Commit *commit, LoadReport *report, const LoadOptions *options,
                                Arena *arena, Records *records);
