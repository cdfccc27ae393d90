#include "programs/algorithm_answer.h"

Naming answer_naming(const Projection *projection, const Settings *settings) {
    enum {
        BY_ID,
        BY_UUID
    };
    int64_t choice = settings_integer(settings, "return_id_uuid");
    bool by_id = choice != BY_UUID && projection->load_id;
    return (Naming){by_id, choice != BY_ID || !by_id};
}

Column *answer_column(Engine *engine, Answer *answer, const char *name) {
    Column *column;
    if (!ALLOCATE(engine->arena, column, 1) || !VECTOR_PUSH(engine->arena, &answer->names, name) ||
        !VECTOR_PUSH(engine->arena, &answer->columns, column)) {
        return NULL;
    }
    *column = column_empty(engine->arena);
    return column;
}

bool answer_adopt(Engine *engine, Answer *answer, const char *name, ValueType type, void *array) {
    size_t owned = engine->projection->owned;
    size_t width = column_width_of(type);
    Column *column;
    TRY(column = answer_column(engine, answer, name));
    *column = (Column){(uint8_t)type, .width = (uint8_t)width, .rows = owned, .count = owned,
                       .data = {engine->arena, array, owned * width, owned * width}};
    return true;
}

void *answer_array(Engine *engine, Answer *answer, const char *name, ValueType type) {
    void *array = arena_zeroed(engine->arena, engine->projection->owned, column_width_of(type));
    return array && answer_adopt(engine, answer, name, type, array) ? array : NULL;
}
