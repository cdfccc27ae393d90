#include "programs/traversal/order_key.h"

enum {
    NUMBER_BYTES = 9
};

/* A number is encoded as its length in bytes and then those bytes, big-endian, so that keys compare
 * as text. */
static Text bytes_of(Value key, char room[NUMBER_BYTES]) {
    if (key.type != VALUE_LONG) {
        return key.type == VALUE_ABSENT ? text_of("") : value_text(key);
    }
    size_t size = divide_up((uint64_t)bit_width(key.word), 8);
    room[0] = (char)size;
    for (size_t i = 0; i < size; i++) {
        room[size - i] = (char)(key.word >> 8 * i);
    }
    return (Text){room, size + 1};
}

int order_key_compare(Value a, Value b) {
    char rooms[2][NUMBER_BYTES];
    return text_compare(bytes_of(a, rooms[0]), bytes_of(b, rooms[1]));
}

bool order_key_join(Arena *arena, Value first, Value second, Value *key) {
    if (first.type == VALUE_ABSENT || second.type == VALUE_ABSENT) {
        *key = first.type == VALUE_ABSENT ? second : first;
        return true;
    }
    char rooms[2][NUMBER_BYTES];
    Text head = bytes_of(first, rooms[0]);
    Text tail = bytes_of(second, rooms[1]);
    char *bytes;
    TRY(ALLOCATE(arena, bytes, head.length + tail.length));
    memcpy(mempcpy(bytes, head.data, head.length), tail.data, tail.length);
    *key = value_of_text(VALUE_OPAQUE, (Text){bytes, head.length + tail.length});
    return true;
}
