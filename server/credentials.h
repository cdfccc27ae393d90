/* Users and the scrypt hashes of their passwords, in a file with a line for each:
 *
 *     user:scrypt:N:r:p:salt:hash
 *
 * The last two are in hexadecimal. Everything here is local. */
#pragma once

#include "base/buffer.h"

enum {
    LONGEST_PASSWORD = 1024,
    LONGEST_USER = 256,
};

typedef struct Credentials Credentials;

/* Fails unless the file lists a user. */
MUST_CHECK Credentials *credentials_read(Arena *arena, const char *path);

/* For one thread at a time. It takes a fifth of a second on purpose, also for an unknown user,
 * unless it has accepted the same password before. */
bool credentials_check(Credentials *credentials, Text user, Text password);

/* Adds a user to the file or replaces the password. Only the owner can read a file that it creates.
 */
MUST_CHECK bool credentials_set(Arena *arena, const char *path, const char *user, Text password);
