#include "programs/traversal/property.h"

#include "partition/id.h"

bool property_keys_need(Lowering *lowering, const Operand *names, size_t count, bool objects,
                        PropertyKeys *keys) {
    TypeSet types = lowering_types(lowering);
    keys->all = count == 0;
    graph_need_ids(lowering->graph, objects ? types & TYPE_BIT(VERTEX) : 0);
    return graph_need_keys(lowering->graph, types, names, count,
                           objects && (types & TYPE_BIT(VERTEX)), &keys->named);
}

/* The id or the meta-properties of one of a key's values. In a multi, null stands for none. */
static Value detail_of(const Value *stored, size_t ordinal) {
    const Value *details;
    bool given = ordinal < value_each(stored, &details) && details[ordinal].type != VALUE_NULL;
    return given ? details[ordinal] : ABSENT_VALUE;
}

static bool add_vertex_properties(const Row *row, const GraphKey *key, Value stored,
                                  Values *properties) {
    const Value *values;
    Value ids;
    Value metas;
    Value vertex_id;
    TRY(graph_read(row->graph, row->object, key, FACET_PROPERTY_IDS, row->arena, &ids) &&
        graph_read(row->graph, row->object, key, FACET_METAS, row->arena, &metas) &&
        graph_id(row->graph, row->object, row->arena, &vertex_id));
    for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
        Value items[] = {key->name, values[i], value_reference(row->object), detail_of(&ids, i),
                         detail_of(&metas, i)};
        Value property;
        if (items[PROPERTY_ID].type == VALUE_ABSENT) {
            items[PROPERTY_ID] = id_of_property(vertex_id, value_text(key->name), (uint32_t)i,
                                                schema_property_id_bits(row->graph->manifest));
        }
        size_t length = LENGTH(items) - (items[PROPERTY_METAS].type == VALUE_ABSENT);
        TRY(value_collect(row->arena, VALUE_VERTEX_PROPERTY, items, length, &property) &&
            VECTOR_PUSH(row->arena, properties, property));
    }
    return true;
}

static bool add_property(const Row *row, Value key, Value value, Values *properties) {
    Value property;
    return value_collect(row->arena, VALUE_PROPERTY, (Value[]){key, value, row->object},
                         PROPERTY_ID, &property) &&
           VECTOR_PUSH(row->arena, properties, property);
}

bool property_list(const Row *row, const PropertyKeys *keys, Values *properties) {
    TRY(value_has_properties(row->object) || row_refuse(row, "an element"));
    if (keys->all && row->object.type == VALUE_VERTEX_PROPERTY) {
        Value metas = property_metas(row->object);
        for (size_t i = 0; i < metas.length; i += 2) {
            TRY(add_property(row, metas.items[i], metas.items[i + 1], properties));
        }
        return true;
    }
    VECTOR_EACH(key, &keys->named) {
        Value stored;
        TRY(property_read(row, row->object, *key, &stored));
        TRY(stored.type == VALUE_ABSENT ||
            (row->object.type == VALUE_VERTEX
                 ? add_vertex_properties(row, *key, stored, properties)
                 : add_property(row, (*key)->name, stored, properties)));
    }
    return true;
}
