/* How the elements of one version differ from another's. An element is the same in both if it has
 * the same uuid. The difference is what an import must load, after what it must delete (see
 * loader/deletion.h), to get from the earlier version to the later. Everything is local, and for
 * any thread. */
#pragma once

#include "store/snapshot.h"

/* Whether both versions are sure to have the same elements in a part of `own`. Nothing is read. */
bool changes_part_is_same(const Snapshot *own, const Snapshot *other, const Part *part);

/* `rows` are a whole part of the later version. Clears their properties that have not changed, and
 * lists the rows that are new or have a changed property. */
MUST_CHECK bool changes_keep_written(const Snapshot *earlier, const Part *part, Rows *rows,
                                     Indexes *written);

/* `rows` are a whole part of the earlier version. Replaces them by a row for each element that is
 * gone, and one for each property that has to be removed, with its key under PROPERTY_COLUMN. */
MUST_CHECK bool changes_keep_removed(const Snapshot *later, const Part *part, Rows *rows);
