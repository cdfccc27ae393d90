/* Headers that lie in files of their own, as neo4j-admin takes them, and the parts that hold their
 * rows. Everything here is local, and gives the same on all ranks. */
#pragma once

#include "loader/formats/csv/header.h"

/* Remembers a file that has only a header, if it is Neo4j's or is named as a header. */
MUST_CHECK bool header_files_note(const Source *source, const Header *header);

/* On entry, `*header` is what the file has by itself. If the file is a part, it gets the header of
 * another file: the one that it is named after, or else the last before it. */
MUST_CHECK bool header_files_apply(Arena *arena, const Source *source, Text head, Header *header);
