/* Integer ids that a tool has spelled as reals: pandas writes 2.0 in a column that once had a gap,
 * NumPy 2.000000000000000000e+00, and R 1e+05. The same spellings are text among versions and
 * codes, where 1.0, 1.1 and 1.10 all differ, so the first rows of a file decide which they are.
 * Everything here is local. */
#pragma once

#include "loader/format.h"

enum {
    ID_SURVEY_ROWS = 1024, /* How many rows a reader should note. */
    ID_COLUMNS = 2,        /* The source and the target, or the id alone. */
};

/* What one column of ids holds. */
typedef struct IdColumnSurvey {
    bool has_numbers; /* Whole ones, in any spelling. */
    bool has_words;
    bool has_groups;   /* An id has marks of thousands, as 1,000 may. */
    Origin first_real; /* The first id that is spelled as a real; 0 if there is none. */
    size_t decimals;   /* How many the latest id such as 2.0 has. */
} IdColumnSurvey;

/* Begin with zeroes. */
typedef struct IdSurvey {
    IdColumnSurvey columns[ID_COLUMNS];
    bool has_versions;      /* Ids such as 1.5 and 1.0.2, or 1.0 beside 1.00. */
    bool has_dotted_groups; /* Such as 1.234, which may be a version too. */
    bool has_integers;      /* Spelled as nothing but digits. */
} IdSurvey;

void id_survey_note(IdSurvey *survey, size_t column, Text id, Origin origin);

/* Chooses the spelling of each column, by --ids if that was given. Files must come in the same
 * order on all ranks. It fails if the file needs as text what an earlier file has made integers. */
MUST_CHECK bool id_survey_choose(const IdSurvey *survey, const LoadReport *report,
                                 const Source *source, IdSpelling spellings[ID_COLUMNS]);

/* The slow path of id_read. */
const char *id_read_unusual(Text cell, IdSpelling spelling, Value *id);

/* Sets `*id` to a long, or to text that points into the cell. Returns NULL, or why the cell is no
 * id, in words that can follow the cell in a message. */
static inline const char *id_read(Text cell, IdSpelling spelling, Value *id) {
    *id = value_of_long(0);
    return integer_from_canonical(cell, &id->integer) ? NULL : id_read_unusual(cell, spelling, id);
}
