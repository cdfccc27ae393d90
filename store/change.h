/* The one step by which a change to a database becomes visible. Whatever fails before it leaves the
 * database as it was; whatever fails after it must say that it has not. All is for rank 0. */
#pragma once

#include "base/protobuf.h"

/* On any rank. Fails if the statement may only read. Call it before taking a lock in order to
 * change the database. */
MUST_CHECK bool change_is_allowed(Context *context);

/* Under the lock that guards `path`: replaces or deletes that file, durably. They set `meter.wrote`
 * once other jobs can see the change, even if the sync then fails. */
MUST_CHECK bool change_save(Arena *arena, const ProtobufCMessage *message, const char *path);
MUST_CHECK bool change_delete(Arena *arena, const char *path);

/* If the statement failed after it had changed the database, appends that fact to the message,
 * once. */
void change_note_in_error(Context *context);
