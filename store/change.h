/* The one step by which a change to a database becomes visible. Whatever fails before it leaves the
 * database as it was; whatever fails after it must say that it has not. All is for rank 0. */
#pragma once

#include "base/protobuf.h"

/* On any rank. Fails if the statement may only read. Whoever takes a lock in order to change the
 * database asks first. */
MUST_CHECK bool change_is_allowed(Context *context);

/* Under the lock that guards `path`: replaces or deletes that file, durably. Once others can see
 * that, the meter says that the statement wrote, even if these then fail. */
MUST_CHECK bool change_save(Arena *arena, const ProtobufCMessage *message, const char *path);
MUST_CHECK bool change_delete(Arena *arena, const char *path);

/* If there is an error and a change was made before it, adds that to the message, once. */
void change_admit(Context *context);
