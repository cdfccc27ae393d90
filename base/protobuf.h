/* protobuf-c messages in arenas, and as checksummed records. All local. */
#pragma once

#include "base/buffer.h"

#include <protobuf-c/protobuf-c.h>

/* A message with default values. */
MUST_CHECK void *message_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* Appends to the repeated `field` of a message; false on failure. */
#define MESSAGE_PUSH(arena, message, field, item)                                              \
    (message_grow(arena, &(message)->field, (message)->n_##field, sizeof *(message)->field) && \
     ((message)->field[(message)->n_##field] = (item), (message)->n_##field++, true))

MUST_CHECK bool message_grow(Arena *arena, void *items, size_t count, size_t size);

/* Appends the message's bytes, and then their XXH3 in 8 bytes. */
MUST_CHECK bool message_seal(Buffer *buffer, const ProtobufCMessage *message);

/* Reads what message_seal wrote. If it does not check out, the error says that `path` is damaged.
 */
MUST_CHECK void *message_unseal(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                Text sealed, const char *path);

/* These write and read a sealed message as a file of its own, which is replaced atomically. */
MUST_CHECK bool message_save(Arena *arena, const ProtobufCMessage *message, const char *path,
                             bool durable);
MUST_CHECK void *message_load(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                              const char *path);

/* For a file that another process may delete at any time. Sets the pointer at `message`, to NULL if
 * there is no such file. */
MUST_CHECK bool message_load_if_any(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                    const char *path, void *message);

/* Fails, saying that the file at `path` is damaged. */
#define fail_damaged(context, path) \
    fail(context, ERROR_IO, "%s is damaged: its contents do not match their checksum", path)
