/* Constraints in a load. A violation is an error that names the record's file and line. If rejects
 * are kept, the record is set aside instead: a further commit takes back what it wrote, so such a
 * load must lie within a transaction. */
#pragma once

#include "loader/load_report.h"
#include "store/commit.h"

/* Collective, before any rows are added. Makes the commit log which record writes which element. */
MUST_CHECK bool load_watch_constraints(Commit *commit, LoadReport *report,
                                       const char *spill_folder);

/* Collective. Finishes such a commit, and takes back the records that break a constraint. */
MUST_CHECK bool load_commit(Commit *commit, LoadReport *report);
