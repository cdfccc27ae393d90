#include "loader/writers/slots.h"

#include "loader/writers/display.h"
#include "loader/writers/json_value.h"

static ValueType held_type(const SlotType *types, ValueType type) {
    return types[type].held == VALUE_ABSENT ? VALUE_STRING : types[type].held;
}

static ValueType common_type(uint32_t types) {
    uint32_t integers = 1U << VALUE_INT | 1U << VALUE_LONG;
    uint32_t numbers = integers | 1U << VALUE_FLOAT | 1U << VALUE_DOUBLE;
    return !(types & ~integers) ? VALUE_LONG : !(types & ~numbers) ? VALUE_DOUBLE : VALUE_STRING;
}

static bool add_key(Arena *arena, KeySlots *slots, uint32_t key, uint32_t stored_types) {
    uint32_t held_types = 0;
    for (ValueType type = VALUE_BOOL; type < VALUE_MULTI; type++) {
        held_types |= (stored_types >> type & 1) << held_type(slots->types, type);
    }
    if (slots->one_per_key && __builtin_popcount(held_types) > 1) {
        held_types = 1U << common_type(held_types);
    }
    TRY(VECTOR_PUSH(arena, &slots->firsts, (uint32_t)slots->all.count) &&
        VECTOR_PUSH(arena, &slots->held_types, held_types));
    for (ValueType type = VALUE_BOOL; type < VALUE_MULTI; type++) {
        KeySlot slot = {key, slots->types[type].name, stored_types >> VALUE_MULTI & 1};
        TRY(!(held_types >> type & 1) || VECTOR_PUSH(arena, &slots->all, slot));
    }
    return true;
}

KeySlots *slots_open(Arena *arena, const KeyTable *keys, const SlotType *types, KeyTest *can_name,
                     bool one_per_key) {
    KeySlots *slots;
    bool opened = ALLOCATE_ZEROED(arena, slots, ELEMENT_KINDS);
    for (int kind = 0; opened && kind < ELEMENT_KINDS; kind++) {
        slots[kind].types = types;
        slots[kind].one_per_key = one_per_key;
        for (uint32_t key = 0; opened && key < keys[kind].types.count; key++) {
            bool named = can_name(kind, keys[kind].names.keys.items[key]);
            opened = add_key(arena, &slots[kind], key, named ? keys[kind].types.items[key] : 0);
        }
    }
    return opened ? slots : NULL;
}

uint32_t slots_place(WriteBuffer *out, const KeySlots *slots, ElementKind kind,
                     const ExportedProperty *property) {
    uint32_t key = property->key;
    ValueType held = held_type(slots->types, property->value.type);
    if (slots->one_per_key && slots->held_types.items[key]) {
        held = (ValueType)__builtin_ctz(slots->held_types.items[key]);
    }
    if (!(slots->held_types.items[key] >> held & 1)) {
        losses_note(&out->losses, LOSS_KEY, kind, key, 1);
        return NOT_FOUND;
    }
    losses_note(&out->losses, LOSS_TYPE, kind, key, held != property->value.type);
    losses_note(&out->losses, LOSS_PROPERTY_ID, kind, key, property->id.type != VALUE_ABSENT);
    losses_note(&out->losses, LOSS_META_PROPERTY, kind, key, property->metas.length / 2);
    uint32_t earlier_types = slots->held_types.items[key] & ((1U << held) - 1);
    return slots->firsts.items[key] + (uint32_t)__builtin_popcount(earlier_types);
}

bool slots_add_value(Buffer *buffer, Value value) {
    return value_has_items(value) ? json_add_value(buffer, value, JSON_PLAIN)
                                  : display_add_shortest(buffer, value);
}

void slots_check_id(WriteBuffer *out, Value id) {
    bool plain = value_is_integer(id) || id.type == VALUE_STRING;
    losses_note(&out->losses, LOSS_ID_TYPE, KIND_VERTEX, NO_KEY, !plain);
}
