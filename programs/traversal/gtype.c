#include "programs/traversal/gtype.h"

/* In Java a bag is a set, a tree is a map, and a vertex property is a property. */
static const struct {
    const char *token;
    const char *class;
    TypeSet types;
} TYPES[] = {
    {"BIGDECIMAL", "BigDecimal", TYPE_BIT(BIGDECIMAL)},
    {"BIGINT", "BigInteger", TYPE_BIT(BIGINT)},
    {"BINARY", "ByteBuffer", 0},
    {"BOOLEAN", "Boolean", TYPE_BIT(BOOL)},
    {"BYTE", "Byte", TYPE_BIT(BYTE)},
    {"CHAR", "Character", 0},
    {"DATETIME", "OffsetDateTime", TYPE_BIT(DATETIME)},
    {"DOUBLE", "Double", TYPE_BIT(DOUBLE)},
    {"DURATION", "Duration", 0},
    {"EDGE", "Edge", TYPE_BIT(EDGE)},
    {"FLOAT", "Float", TYPE_BIT(FLOAT)},
    {"GRAPH", "Graph", TYPE_BIT(GRAPH)},
    {"INT", "Integer", TYPE_BIT(INT)},
    {"LIST", "List", TYPE_BIT(LIST)},
    {"LONG", "Long", TYPE_BIT(LONG)},
    {"MAP", "Map", TYPE_BIT(MAP) | TYPE_BIT(TREE)},
    {"NULL", "null", TYPE_BIT(NULL)},
    {"NUMBER", "Number", TYPES_NUMBER},
    {"PATH", "Path", TYPE_BIT(PATH)},
    {"PROPERTY", "Property", TYPES_PROPERTIES},
    {"SET", "Set", TYPE_BIT(SET) | TYPE_BIT(BAG)},
    {"SHORT", "Short", TYPE_BIT(SHORT)},
    {"STRING", "String", TYPE_BIT(STRING)},
    {"TREE", "Tree", TYPE_BIT(TREE)},
    {"UUID", "UUID", TYPE_BIT(UUID)},
    {"VERTEX", "Vertex", TYPE_BIT(VERTEX)},
    {"VPROPERTY", "VertexProperty", TYPE_BIT(VERTEX_PROPERTY)},
};

bool gtype_types(Value name, TypeSet *types) {
    Text text = name.type == VALUE_NULL ? text_of("null") : value_text(name);
    TRY(name.type == VALUE_NULL || (value_has_text(name) && text.length));
    const char *dot = memrchr(text.data, '.', text.length);
    text = text_from(text, dot ? (size_t)(dot + 1 - text.data) : 0);
    for (size_t i = 0; i < LENGTH(TYPES); i++) {
        if (text_is(text, name.type == VALUE_TOKEN ? TYPES[i].token : TYPES[i].class)) {
            *types = TYPES[i].types;
            return true;
        }
    }
    return false;
}
