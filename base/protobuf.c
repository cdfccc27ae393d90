#include "base/protobuf.h"

#include "base/file.h"
#include "base/hash_table.h"

void *message_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor) {
    void *message = arena_allocate(arena, 1, descriptor->sizeof_message);
    if (message) {
        protobuf_c_message_init(descriptor, message);
    }
    return message;
}

/* A repeated field has no capacity of its own, so it is taken to be the next power of two, which
 * `allocate` rounds up to as well. */
bool message_grow(Arena *arena, void *items, size_t count, size_t size) {
    size_t capacity = count;
    return (count & (count - 1)) || vector_grow(arena, items, &capacity, 2 * count, size);
}

static void *allocate(void *arena, size_t size) {
    return arena_allocate(arena, (size_t)1 << bit_width(size ? size - 1 : 0), 1);
}

static void release(void *arena, void *memory) {
    (void)arena;
    arena_release(memory);
}

bool message_seal(Buffer *buffer, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    TRY(buffer_reserve(buffer, size + sizeof(uint64_t)));
    char *start = buffer->items + buffer->count;
    buffer->count += protobuf_c_message_pack(message, (uint8_t *)start);
    uint64_t checksum = hash_text((Text){start, size});
    return buffer_append(buffer, &checksum, sizeof checksum);
}

void *message_unseal(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Text sealed,
                     const char *path) {
    uint64_t checksum;
    void *message = NULL;
    if (sealed.length >= sizeof checksum) {
        sealed.length -= sizeof checksum;
        memcpy(&checksum, sealed.data + sealed.length, sizeof checksum);
        if (checksum == hash_text(sealed)) {
            ProtobufCAllocator allocator = {allocate, release, arena};
            message = protobuf_c_message_unpack(descriptor, &allocator, sealed.length,
                                                (const uint8_t *)sealed.data);
        }
    }
    if (!message) {
        fail_damaged(arena_context(arena), path);
    }
    return message;
}

bool message_save(Arena *arena, const ProtobufCMessage *message, const char *path, bool durable) {
    Buffer sealed = {arena};
    return message_seal(&sealed, message) &&
           file_replace(arena, path, buffer_text(&sealed), durable);
}

void *message_load(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const char *path) {
    Text sealed;
    return file_read_whole(arena, path, &sealed) ? message_unseal(arena, descriptor, sealed, path)
                                                 : NULL;
}

bool message_load_if_any(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                         const char *path, void *message) {
    Text sealed;
    memset(message, 0, sizeof(void *));
    TRY(file_read_if_any(arena, path, &sealed));
    if (!sealed.data) {
        return true;
    }
    void *loaded = message_unseal(arena, descriptor, sealed, path);
    memcpy(message, &loaded, sizeof loaded);
    return loaded;
}
