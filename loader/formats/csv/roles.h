/* Which columns hold ids: those that flags name, that the dialect marks, or that have the usual
 * names. Everything here is local. */
#pragma once

#include "loader/formats/csv/header.h"

/* The column, from 1, that the flag for a role gives by its place; otherwise 0. */
size_t roles_place(const Source *source, Role role);

/* Whether a flag gives the name of any column. */
bool roles_are_named(const Source *source);

/* Gives the headings their roles, and the header its kind and perhaps a doubt. `*has_ids` is false
 * if nothing in the row names ids or ends, so that it is no header. */
MUST_CHECK bool roles_assign(Arena *arena, const Source *source, Text head, Header *header,
                             bool *has_ids);

/* Makes the first column the ids of vertices. */
MUST_CHECK bool roles_assume_id(Arena *arena, Header *header);

/* Makes the first two columns the ends. */
MUST_CHECK bool roles_assume_ends(Arena *arena, Header *header);
