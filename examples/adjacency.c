/* A format for `shoal import`. Each line is a vertex and, after a tab, the edges that leave it:
 *
 *     1,person,marko<TAB>knows,2,0.5|created,3,0.4
 *
 * A name may have commas, and an edge need not have a weight. */
#include "shoal/format.h"

#include <ctype.h>

/* Cuts the next field off `*rest`, up to the separator, and returns it without the spaces around
 * it. Returns NULL if no field is left. */
static char *take(char **rest, char separator) {
    char *part = *rest;
    if (!part) {
        return NULL;
    }
    char *end = separator ? strchr(part, separator) : NULL;
    *rest = end ? end + 1 : NULL;
    for (end = end ? end : part + strlen(part); end > part && isspace((unsigned char)end[-1]);) {
        end--;
    }
    *end = '\0';
    return part + strspn(part, " ");
}

static void read_edge(shoal_line *line, shoal_value source, char *text) {
    const char *label = take(&text, ',');
    const char *target = take(&text, ',');
    if (!target || !*target) {
        shoal_reject(line, "expected an edge as label,target,weight, but found \"%s\"", label);
        return;
    }
    shoal_add_edge(line, shoal_text(NULL), label, source, shoal_text(target));
    shoal_add_property(line, "weight", shoal_parse(line, text, SHOAL_REAL));
}

static void read_line(shoal_line *line, char *text) {
    char *vertex = take(&text, '\t');
    shoal_value id = shoal_text(take(&vertex, ','));
    const char *label = take(&vertex, ',');
    if (!id.length || !vertex || strchr(vertex, '|')) {
        shoal_reject(line, "expected id,label,name, and a tab before any edges");
        return;
    }
    shoal_add_vertex(line, id, label);
    shoal_add_property(line, "name", shoal_text(take(&vertex, '\0')));

    for (char *edge; (edge = take(&text, '|'));) {
        if (*edge) {
            read_edge(line, id, edge);
        }
    }
}

static const shoal_format ADJACENCY = {"adjacency", ".adj", read_line};

SHOAL_FORMATS(&ADJACENCY);
