/* A format whose lines name what to do with the API, misuse included. */
#include "shoal/format.h"

static void read_line(shoal_line *line, char *text) {
    shoal_value number = {SHOAL_INTEGER, (int64_t)shoal_line_number(line)};
    if (strcmp(text, "early") == 0) {
        shoal_add_property(line, "key", number);
    }
    shoal_add_vertex(line, strcmp(text, "real") == 0 ? (shoal_value){SHOAL_REAL} : number, NULL);
    if (strcmp(text, "bytes") == 0) {
        shoal_add_property(line, "key", shoal_text("\xFF"));
    } else if (strcmp(text, "loose") == 0) {
        shoal_add_edge(line, shoal_text(NULL), "to", number, shoal_text(NULL));
    } else if (strcmp(text, "twice") == 0) {
        shoal_add_edge(line, shoal_text(NULL), "to", number, number);
        shoal_add_property(line, "key", number);
        shoal_add_property(line, "key", number);
    } else if (strcmp(text, "all") == 0) {
        shoal_add_property(line, "path", shoal_text(shoal_line_path(line)));
        shoal_add_property(line, "key", shoal_parse(line, " TRUE ", SHOAL_BOOL));
        shoal_add_property(line, "key", shoal_parse(line, "-7", SHOAL_INTEGER));
        shoal_add_edge(line, shoal_text("e"), "to", number, number);
    }
}

static const shoal_format PROBE = {"probe", NULL, read_line};

SHOAL_FORMATS(&PROBE);
