/* GraphSON 3 as TinkerPop's GraphSONWriter writes a graph: a vertex a line, with its edges on both
 * sides. It holds all that the store does. */
#include "loader/writers/json_value.h"
#include "loader/writers/writer.h"

static bool add_member(Buffer *text, const char *prefix, Value value) {
    return buffer_add_string(text, prefix) && json_add_value(text, value, JSON_GRAPHSON_STORED);
}

static bool add_name(Buffer *text, const char *before, Text name, const char *after) {
    return buffer_add_string(text, before) && json_add_string(text, name) &&
           buffer_add_string(text, after);
}

static bool add_edge(Page *page, const Exported *edge, EdgeEnd far_end) {
    Buffer *text = &page->text;
    TRY(add_member(text, "{\"id\":", edge->id) &&
        add_member(text, far_end == END_TARGET ? ",\"inV\":" : ",\"outV\":", edge->ends[far_end]));
    const char *before = ",\"properties\":{";
    VECTOR_EACH(property, &edge->properties) {
        TRY(add_name(text, before, page_key(page, KIND_EDGE, property->key), "") &&
            add_member(text, ":", property->value));
        before = ",";
    }
    page->written[KIND_EDGE] += far_end == END_TARGET;
    return buffer_add_string(text, edge->properties.count ? "}}" : "}");
}

static bool add_edges(Page *page, const char *opening, EdgeRows edge_rows) {
    const char *label = NULL;
    for (const EdgeRow *edge_row = edge_rows.items; edge_row < edge_rows.items + edge_rows.count;
         edge_row++) {
        const Sheet *sheet = &edge_rows.sheets[edge_row->sheet];
        if (sheet->far_ids[edge_row->row].type == VALUE_ABSENT) {
            continue;
        }
        TRY(sheet_read(sheet, edge_row->row, page->text.arena, page->scratch, &page->spare));
        TRY(sheet->label == label
                ? buffer_add_byte(&page->text, ',')
                : add_name(&page->text, label ? "]," : opening, page->spare.label, ":["));
        TRY(add_edge(page, &page->spare, sheet->far_end));
        label = sheet->label;
    }
    return !label || buffer_add_string(&page->text, "]}");
}

static bool add_properties(Page *page, const Exported *vertex) {
    Buffer *text = &page->text;
    const char *before = ",\"properties\":{";
    VECTOR_EACH(property, &vertex->properties) {
        Text key = page_key(page, KIND_VERTEX, property->key);
        Value id = property->id.type == VALUE_ABSENT
                       ? id_of_property(vertex->id, key, property->ordinal, page->property_id_bits)
                       : property->id;
        TRY(property->ordinal ? buffer_add_byte(text, ',') : add_name(text, before, key, ":["));
        TRY(add_member(text, "{\"id\":", id) && add_member(text, ",\"value\":", property->value));
        if (property->metas.length) {
            TRY(buffer_add_string(text, ",\"properties\":") &&
                json_add_object(text, property->metas, JSON_GRAPHSON_STORED));
        }
        TRY(buffer_add_byte(text, '}'));
        before = "],";
    }
    return !vertex->properties.count || buffer_add_string(text, "]}");
}

static bool add_vertex(Page *page, const Exported *vertex, const Surroundings *around) {
    page->written[KIND_VERTEX]++;
    return add_member(&page->text, "{\"id\":", vertex->id) &&
           add_name(&page->text, ",\"label\":", vertex->label, "") &&
           add_edges(page, ",\"inE\":{", around->at[END_TARGET]) &&
           add_edges(page, ",\"outE\":{", around->at[END_SOURCE]) && add_properties(page, vertex) &&
           buffer_add_string(&page->text, "}\n");
}

const Writer GRAPHSON_WRITER = {
    "graphson",
    {".json", ".graphson", ".jsonl"},
    .nests_edges = true,
    .add_vertex = add_vertex,
};
