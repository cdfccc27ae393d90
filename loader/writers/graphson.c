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

static bool add_edge(WriteBuffer *out, const ExportedElement *edge, EdgeEnd far_end) {
    Buffer *text = &out->text;
    TRY(add_member(text, "{\"id\":", edge->id) &&
        add_member(text, far_end == END_TARGET ? ",\"inV\":" : ",\"outV\":", edge->ends[far_end]));
    const char *before = ",\"properties\":{";
    VECTOR_EACH(property, &edge->properties) {
        TRY(add_name(text, before, write_buffer_key(out, KIND_EDGE, property->key), "") &&
            add_member(text, ":", property->value));
        before = ",";
    }
    out->written[KIND_EDGE] += far_end == END_TARGET;
    return buffer_add_string(text, edge->properties.count ? "}}" : "}");
}

static bool add_edges(WriteBuffer *out, const char *opening, EdgeRows edge_rows) {
    const char *label = NULL;
    for (const EdgeRow *edge_row = edge_rows.items; edge_row < edge_rows.items + edge_rows.count;
         edge_row++) {
        const ExportBatch *batch = &edge_rows.batches[edge_row->batch];
        if (batch->far_ids[edge_row->row].type == VALUE_ABSENT) {
            continue;
        }
        TRY(export_batch_read(batch, edge_row->row, out->text.arena, out->scratch, &out->spare));
        TRY(batch->label == label
                ? buffer_add_byte(&out->text, ',')
                : add_name(&out->text, label ? "]," : opening, out->spare.label, ":["));
        TRY(add_edge(out, &out->spare, batch->far_end));
        label = batch->label;
    }
    return !label || buffer_add_string(&out->text, "]}");
}

static bool add_properties(WriteBuffer *out, const ExportedElement *vertex) {
    Buffer *text = &out->text;
    const char *before = ",\"properties\":{";
    VECTOR_EACH(property, &vertex->properties) {
        Text key = write_buffer_key(out, KIND_VERTEX, property->key);
        Value id = property->id.type == VALUE_ABSENT
                       ? id_of_property(vertex->id, key, property->ordinal, out->property_id_bits)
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

static bool add_vertex(WriteBuffer *out, const ExportedElement *vertex,
                       const VertexEdges *incident) {
    out->written[KIND_VERTEX]++;
    return add_member(&out->text, "{\"id\":", vertex->id) &&
           add_name(&out->text, ",\"label\":", vertex->label, "") &&
           add_edges(out, ",\"inE\":{", incident->at[END_TARGET]) &&
           add_edges(out, ",\"outE\":{", incident->at[END_SOURCE]) && add_properties(out, vertex) &&
           buffer_add_string(&out->text, "}\n");
}

const Writer GRAPHSON_WRITER = {
    "graphson",
    {".json", ".graphson", ".jsonl"},
    .nests_edges = true,
    .add_vertex = add_vertex,
};
