#include "programs/traversal/constants.h"

#include <ctype.h>

typedef struct Family {
    const char *name;
    const char *members; /* Each has a space before and after it. */
    /* If not NULL, the members are strings with this prefix, and not tokens. */
    const char *prefix;
} Family;

/* A name on its own belongs to the first family that has it. */
static const Family FAMILIES[] = {
    {"T", " id label key value "},
    {"Column", " keys values "},
    {"Order", " asc desc shuffle "},
    {"Scope", " local global "},
    {"Pop", " first last all mixed "},
    {"Pick", " any none unproductive "},
    {"Direction", " OUT IN BOTH "},
    {"Cardinality", " single list set "},
    {"Merge", " onCreate onMatch outV inV "},
    {"Operator", " sum minus mult div min max assign and or addAll sumLong "},
    {"Barrier", " normSack "},
    {"DT", " second minute hour day "},
    {"GType",
     " BIGDECIMAL BIGINT BINARY BOOLEAN BYTE CHAR DATETIME DOUBLE DURATION EDGE FLOAT GRAPH INT "
     "LIST LONG MAP NULL NUMBER PATH PROPERTY SET SHORT STRING TREE UUID VERTEX VPROPERTY "},
    {"PageRank", " edges times propertyName ", "~tinkerpop.pageRank."},
    {"PeerPressure", " edges times propertyName ", "~tinkerpop.peerPressure."},
    {"ConnectedComponent", " edges propertyName ", "~tinkerpop.connectedComponent."},
    {"ShortestPath", " target edges distance maxDistance includeEdges ",
     "~tinkerpop.shortestPath."},
};

/* Constants whose value is not their family and name. */
static const struct {
    const char *family;
    const char *name;
    const char *text; /* A token, unless it names an option. NULL for a number. */
    int number;
} OTHERS[] = {
    {"Order", "incr", "Order.asc"},
    {"Order", "decr", "Order.desc"},
    {"Direction", "from", "Direction.OUT"},
    {"Direction", "to", "Direction.IN"},
    {"ConnectedComponent", "component", "gremlin.connectedComponentVertexProgram.component"},
    {"WithOptions", "tokens", "~tinkerpop.valueMap.tokens"},
    {"WithOptions", "indexer", "~tinkerpop.index.indexer"},
    {"WithOptions", "none", NULL, 0},
    {"WithOptions", "ids", NULL, 1},
    {"WithOptions", "labels", NULL, 2},
    {"WithOptions", "keys", NULL, 4},
    {"WithOptions", "values", NULL, 8},
    {"WithOptions", "all", NULL, 15},
    {"WithOptions", "list", NULL, 0},
    {"WithOptions", "map", NULL, 1},
};

static bool find_member(Arena *arena, const Family *family, const char *name, Value *value) {
    char *member;
    TRY(member = arena_format(arena, " %s ", name));
    for (char *letter = member; strcmp(family->name, "GType") == 0 && *letter; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    if (strstr(family->members, member)) {
        member[strlen(member) - 1] = '\0';
        const char *text = family->prefix ? arena_format(arena, "%s%s", family->prefix, member + 1)
                                          : arena_format(arena, "%s.%s", family->name, member + 1);
        TRY(text);
        *value = value_of_text(family->prefix ? VALUE_STRING : VALUE_TOKEN, text_of(text));
    }
    return true;
}

bool constant_find(Arena *arena, const char *family, const char *name, Value *value) {
    *value = ABSENT_VALUE;
    for (size_t i = 0; i < LENGTH(FAMILIES) && value->type == VALUE_ABSENT; i++) {
        bool bare = !FAMILIES[i].prefix &&
                    (isupper((unsigned char)*name) || strcmp(FAMILIES[i].name, "GType") != 0);
        if (family ? strcmp(family, FAMILIES[i].name) == 0 : bare) {
            TRY(find_member(arena, &FAMILIES[i], name, value));
        }
    }
    for (size_t i = 0; i < LENGTH(OTHERS) && value->type == VALUE_ABSENT; i++) {
        const char *text = OTHERS[i].text;
        bool token = text && isupper((unsigned char)*text);
        if (strcmp(name, OTHERS[i].name) == 0 &&
            (family ? strcmp(family, OTHERS[i].family) == 0 : token)) {
            *value = text ? value_of_text(token ? VALUE_TOKEN : VALUE_STRING, text_of(text))
                          : value_of_integer(VALUE_INT, OTHERS[i].number);
        }
    }
    return true;
}

bool constants_walk(Arena *arena, ConstantVisit *visit, void *closure) {
    for (const Family *family = FAMILIES; family < FAMILIES + LENGTH(FAMILIES); family++) {
        for (const char *member = family->members + 1; *member;) {
            size_t length = strcspn(member, " ");
            const char *name;
            TRY((name = arena_copy(arena, (Text){member, length})) &&
                visit(closure, family->name, name));
            member += length + 1;
        }
    }
    for (size_t i = 0; i < LENGTH(OTHERS); i++) {
        TRY(visit(closure, OTHERS[i].family, OTHERS[i].name));
    }
    return true;
}
