/* The columns of an Arrow table that hold ids. Local. */
#pragma once

#include "loader/arrow/read_column.h"
#include "loader/formats/csv/heading.h"

/* Makes the values integers or text. A row gets a problem if its value is no id, or if it has none
 * and one `is_needed`. */
MUST_CHECK bool arrow_ids_read(ArrowRows *rows, const Heading *heading, IdSpelling spelling,
                               bool is_needed, Column *ids);

/* Adds the next column of a role to `*whole`, which is NULL before the first. An id in a space, or
 * of several parts, is text: the space, a colon, and the parts end to end. */
MUST_CHECK bool arrow_ids_extend(ArrowRows *rows, const Heading *heading, const Column *part,
                                 const Column **whole);
