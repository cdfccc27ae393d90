/* An edge list as SNAP has it: source, target and, where an edge has one, its weight. */
#include "loader/writers/csv_cell.h"
#include "loader/writers/slots.h"

static bool can_spell(Value id) {
    bool spelled = value_is_integer(id) || id.length;
    for (size_t i = 0; spelled && value_has_text(id) && i < id.length; i++) {
        spelled = (unsigned char)id.text[i] >= ' ';
    }
    return spelled;
}

/* An id is quoted if a reader could take some of it for a separator or a comment. */
static bool add_id(Buffer *text, Value id) {
    size_t start = text->count;
    TRY(slots_add_value(text, id));
    if (value_is_integer(id)) {
        return true;
    }
    bool special = id.text[0] == '#' || id.text[0] == '%';
    for (size_t i = 0; i < id.length; i++) {
        special |= strchr(" ,;|\"", id.text[i]) != NULL;
    }
    return !special || csv_cell_enclose(text, start);
}

static void note_label(WriteBuffer *out, ElementKind kind, const ExportedElement *element) {
    losses_note(&out->losses, LOSS_LABEL, kind, NO_KEY, !text_is(element->label, kind_name(kind)));
}

static bool add_edge(WriteBuffer *out, const ExportedElement *edge) {
    Buffer *text = &out->text;
    if (!can_spell(edge->ends[END_SOURCE]) || !can_spell(edge->ends[END_TARGET])) {
        losses_note(&out->losses, LOSS_EDGE, KIND_EDGE, NO_KEY, 1);
        return true;
    }
    out->written[KIND_EDGE]++;
    note_label(out, KIND_EDGE, edge);
    losses_note(&out->losses, LOSS_EDGE_ID, KIND_EDGE, NO_KEY, edge->id.type != VALUE_ABSENT);
    TRY(add_id(text, edge->ends[END_SOURCE]) && buffer_add_byte(text, '\t') &&
        add_id(text, edge->ends[END_TARGET]));
    VECTOR_EACH(property, &edge->properties) {
        bool is_weight = value_is_number(property->value) &&
                         text_is(write_buffer_key(out, KIND_EDGE, property->key), "weight");
        losses_note(&out->losses, LOSS_PROPERTY, KIND_EDGE, property->key, !is_weight);
        TRY(!is_weight || (buffer_add_byte(text, '\t') && slots_add_value(text, property->value)));
    }
    return buffer_add_byte(text, '\n');
}

static bool note_vertex(WriteBuffer *out, const ExportedElement *vertex,
                        const VertexEdges *incident) {
    if (incident->isolated) {
        losses_note(&out->losses, LOSS_ISOLATED_VERTEX, KIND_VERTEX, NO_KEY, 1);
    } else if (can_spell(vertex->id)) {
        out->written[KIND_VERTEX]++;
        slots_check_id(out, vertex->id);
    }
    note_label(out, KIND_VERTEX, vertex);
    VECTOR_EACH(property, &vertex->properties) {
        losses_note(&out->losses, LOSS_PROPERTY, KIND_VERTEX, property->key, 1);
    }
    return true;
}

const Writer EDGE_LIST_WRITER = {
    "edges",
    {".txt", ".edges", ".e", ".tsv"},
    .bare_edges = true,
    .add_vertex = note_vertex,
    .add_edge = add_edge,
};
