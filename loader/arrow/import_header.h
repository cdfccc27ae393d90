/* What the columns of an Arrow table mean. Their names are parsed as a CSV header, and the first
 * rows settle what the names leave open. Everything here is local. */
#pragma once

#include "loader/formats/csv/header.h"

typedef struct ArrowHeader {
    Header header;
    FileOptions options;
    Text names; /* Each as sized text. */
} ArrowHeader;

/* The header of the latest Arrow table if this one has the same names and flags, as the parts of a
 * folder do; otherwise NULL. */
const Header *arrow_header_recall(const Source *source, Text names);

/* Makes a table's header, on all ranks with the same arguments. `cells` has the cells of the first
 * rows, each as sized text. The header lasts for the import. */
MUST_CHECK const Header *arrow_header_open(const LoadReport *report, const Source *source,
                                           Text names, Text cells);
