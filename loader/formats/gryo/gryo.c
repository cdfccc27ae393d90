/* Gryo, TinkerPop's binary format. A record is a header, a StarGraph (one vertex, with its
 * properties and the edges on both sides) and a terminator, at which a file can be cut. A record is
 * read whole before any of it is loaded, since nothing after a fault can be found. */
#include "base/compare.h"
#include "loader/format.h"
#include "loader/formats/gryo/kryo.h"
#include "partition/id.h"
#include "store/schema.h"

static const char HEADER[16] = "gio";

/* The class and the marks of a VertexTerminator, and its array of eight bytes. */
static const Text TERMINATOR_OPENING = {"\x0F\x01\x01", 3};
static const Text TERMINATOR = {"\x09\x3A\x15\x8A\x11\x70\x9B\x99\x96", 9};

enum {
    STAR_WITH_ONE_LABEL = -128, /* The versions of a StarGraph. */
    STAR_WITH_LABELS = -127,
};

/* The properties of edges, or the meta-properties of a vertex's properties, by their ids. */
typedef struct PropertyIndex {
    Value map;
    HashTable table;
} PropertyIndex;

typedef struct StarReader {
    Kryo kryo;
    Record vertex;
    VECTOR(Record) edges;
    VECTOR(RecordProperty) properties;
    PropertyIndex edge_properties;
    PropertyIndex metas;
    Text key; /* Of the property being read, for messages. */
} StarReader;

typedef struct SoughtId {
    const PropertyIndex *index;
    Value id;
} SoughtId;

static bool is_sought(const void *closure, uint32_t ordinal) {
    const SoughtId *sought = closure;
    return value_same(sought->index->map.items[2 * (size_t)ordinal], sought->id);
}

static bool read_index(Kryo *kryo, PropertyIndex *index) {
    *index = (PropertyIndex){.table = {kryo->arena}};
    TRY(kryo_read_or_null(kryo, KRYO_HASH_MAP, &index->map) &&
        (!index->map.length || hash_table_reserve(&index->table, index->map.length / 2)));
    for (size_t i = 0; i < index->map.length; i += 2) {
        Value id = index->map.items[i];
        Value properties = index->map.items[i + 1];
        uint32_t ordinal;
        TRY(hash_table_intern_by(&index->table, value_hash(id), is_sought, &(SoughtId){index, id},
                                 &ordinal));
        bool is_sound = ordinal == i / 2 && properties.type == VALUE_MAP;
        for (size_t key = 0; is_sound && key < properties.length; key += 2) {
            is_sound = properties.items[key].type == VALUE_STRING;
        }
        TRY(is_sound ||
            kryo_refuse(kryo, "the properties are not maps by id, so the record is damaged"));
    }
    return true;
}

/* A map, which is empty if the id has no properties. */
static Value find_properties(const PropertyIndex *index, Value id) {
    uint32_t ordinal =
        hash_table_find_by(&index->table, value_hash(id), is_sought, &(SoughtId){index, id});
    return ordinal == NOT_FOUND ? (Value){VALUE_MAP} : index->map.items[2 * (size_t)ordinal + 1];
}

static bool read_count(Kryo *kryo, int64_t *count) {
    Value value;
    TRY(kryo_read(kryo, KRYO_INT, &value));
    *count = value.integer;
    return kryo_check_count(kryo, value.word);
}

static bool read_edge(StarReader *reader, Text label, Lister lister) {
    Kryo *kryo = &reader->kryo;
    Record edge = {KIND_EDGE,         reader->vertex.origin,
                   .label = label,    .from = reader->vertex.id,
                   reader->vertex.id, lister};
    TRY(kryo_read_id(kryo, &edge.id) &&
        kryo_read_id(kryo, lister == LISTER_SOURCE ? &edge.to : &edge.from));
    Value map = find_properties(&reader->edge_properties, edge.id);
    RecordProperty *properties;
    TRY(edge.properties = ALLOCATE(kryo->arena, properties, map.length / 2));
    for (size_t i = 0; i < map.length; i += 2) {
        properties[edge.property_count++] =
            (RecordProperty){value_text(map.items[i]), map.items[i + 1]};
    }
    edge.id = edge.id.type == VALUE_NULL ? ABSENT_VALUE : edge.id;
    return VECTOR_PUSH(kryo->arena, &reader->edges, edge);
}

/* A null is no value, among meta-properties too. */
static bool read_property(StarReader *reader, Text key, bool is_alone) {
    Kryo *kryo = &reader->kryo;
    RecordProperty property = {reader->key = key};
    Values metas = {0};
    TRY(kryo_read_id(kryo, &property.id) && kryo_read_any(kryo, &property.value));
    reader->key = (Text){0};
    if (property.value.type == VALUE_NULL) {
        return !is_alone ||
               VECTOR_PUSH(kryo->arena, &reader->properties, (RecordProperty){key, NULL_VALUE});
    }
    Value map = find_properties(&reader->metas, property.id);
    for (size_t i = 0; i < map.length; i += 2) {
        TRY(map.items[i + 1].type == VALUE_NULL ||
            (VECTOR_PUSH(kryo->arena, &metas, map.items[i]) &&
             VECTOR_PUSH(kryo->arena, &metas, map.items[i + 1])));
    }
    property.id = property.id.type == VALUE_NULL ? ABSENT_VALUE : property.id;
    property.metas =
        metas.count ? value_of_items(VALUE_MAP, metas.items, metas.count) : ABSENT_VALUE;
    return VECTOR_PUSH(kryo->arena, &reader->properties, property);
}

/* The edges that the vertex lists on one side, by label; or, for LISTER_NONE, its properties by
 * key. */
static bool read_groups(StarReader *reader, Lister lister) {
    Kryo *kryo = &reader->kryo;
    Value is_present;
    int64_t groups = 0;
    TRY(kryo_read(kryo, KRYO_BOOL, &is_present) &&
        (!is_present.integer || read_count(kryo, &groups)));
    while (groups--) {
        Value name;
        int64_t count;
        TRY(kryo_read(kryo, KRYO_STRING, &name) && read_count(kryo, &count));
        for (int64_t i = 0; i < count; i++) {
            TRY(lister ? read_edge(reader, value_text(name), lister)
                       : read_property(reader, value_text(name), count == 1));
        }
    }
    return true;
}

static bool read_label(Kryo *kryo, bool is_list, Text *label) {
    Value value;
    Buffer joined = {kryo->arena};
    TRY(kryo_read(kryo, is_list ? KRYO_ARRAY_LIST : KRYO_STRING, &value));
    for (size_t i = 0; is_list && i < value.length; i++) {
        TRY(value.items[i].type == VALUE_STRING || kryo_refuse(kryo, "a label is no string"));
        TRY((i == 0 || buffer_add_string(&joined, LABEL_SEPARATOR)) &&
            buffer_add_text(&joined, value_text(value.items[i])));
    }
    *label = is_list ? buffer_text(&joined) : value_text(value);
    return true;
}

static bool read_opening(Kryo *kryo, int64_t *version) {
    Text header;
    int64_t mark;
    TRY(text_starts_with(kryo->rest, text_of(HEADER)) ||
        kryo_refuse(kryo, "the record does not begin with Gryo's header"));
    TRY(kryo_take(kryo, sizeof HEADER, &header) && kryo_take_fixed(kryo, 1, &mark) &&
        kryo_take_fixed(kryo, 1, version));
    TRY(mark == 1 ||
        kryo_refuse(
            kryo,
            "it was written with referenceTracking(false); dump it again with Gryo's defaults"));
    return *version == STAR_WITH_ONE_LABEL || *version == STAR_WITH_LABELS ||
           kryo_refuse(kryo, "the record is no vertex; only files of vertices, as graphs are "
                             "dumped, can be read");
}

static bool read_star(StarReader *reader) {
    Kryo *kryo = &reader->kryo;
    Record *vertex = &reader->vertex;
    int64_t version;
    TRY(read_opening(kryo, &version) && read_index(kryo, &reader->edge_properties) &&
        read_index(kryo, &reader->metas));
    kryo->depth = 1; /* The several values of a key are stored as one more level. */
    TRY(kryo_read_id(kryo, &vertex->id) &&
        read_label(kryo, version == STAR_WITH_LABELS, &vertex->label) &&
        read_groups(reader, LISTER_TARGET) && read_groups(reader, LISTER_SOURCE) &&
        read_groups(reader, LISTER_NONE));
    vertex->properties = reader->properties.items;
    vertex->property_count = reader->properties.count;

    Text opening;
    TRY(kryo_take(kryo, TERMINATOR_OPENING.length, &opening) &&
        kryo_check_count(kryo, TERMINATOR.length));
    return (text_equal(opening, TERMINATOR_OPENING) && text_equal(kryo->rest, TERMINATOR)) ||
           kryo_refuse(kryo, "the record does not end where its vertex does, and so is damaged");
}

/* Rejects the vertex for the record's fault. Without a fault the load itself has failed, and this
 * is false. */
static bool reject(const StarReader *reader, Appender *appender) {
    Arena *arena = reader->kryo.arena;
    const char *id = "";
    const char *key = "";
    TRY(reader->kryo.fault[0]);
    TRY(!id_is_valid(reader->vertex.id) ||
        (id = arena_format(arena, " %s", id_describe(arena, reader->vertex.id))));
    TRY(!reader->key.data ||
        (key = arena_format(arena, ", property \"%.*s\"", TEXT_ARGUMENTS(reader->key))));
    return appender_reject(appender, &reader->vertex, "vertex%s%s: %s", id, key,
                           reader->kryo.fault);
}

static bool add_star(const StarReader *reader, Appender *appender) {
    TRY(appender_add(appender, &reader->vertex));
    VECTOR_EACH(edge, &reader->edges) {
        TRY(appender_add(appender, edge));
    }
    return true;
}

static bool read_records(void *state, Piece piece, Appender *appender, Arena *scratch) {
    const Source *source = state;
    Kryo kryo = {arena_unshared(scratch), .lasting = arena_child(scratch)};
    TRY(kryo.arena && kryo.lasting);
    for (size_t begin = 0, end = 0; end < piece.text.length; begin = end, piece.line++) {
        record_find_end(piece.text, true, (Delimiters){.terminator = TERMINATOR}, &end, NULL);
        StarReader reader = {kryo, {KIND_VERTEX, origin_of(source->number, piece.line)}};
        TRY(kryo_begin(&reader.kryo, (Text){piece.text.data + begin, end - begin}));
        TRY(read_star(&reader) ? add_star(&reader, appender) : reject(&reader, appender));
        kryo = reader.kryo;
        arena_clear(kryo.arena);
    }
    return true;
}

static int recognise(const Source *source, Text head) {
    if (text_starts_with(head, (Text){HEADER, sizeof HEADER})) {
        return 100;
    }
    return source_is_named(source, ".kryo") || source_is_named(source, ".gryo") ? 80 : 0;
}

static bool open_gryo(Arena *arena, LoadReport *report, const Source *source, Text head, bool whole,
                      FormatReader *reader) {
    (void)arena;
    (void)whole;
    *reader = (FormatReader){SPLIT_TERMINATORS, .state = (void *)source, .read = read_records,
                             .delimiters.terminator = TERMINATOR};
    return text_starts_with(head, text_of(HEADER)) ||
           load_report_fail(report, ERROR_INVALID, origin_of(source->number, 1),
                            "this is not a file of vertices in Gryo, which begins with \"gio\"");
}

const Format GRYO_FORMAT = {"gryo", recognise, open_gryo};
