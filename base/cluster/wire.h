/* Compression of messages between hosts. Everything here is local.
 *
 * A large message goes in rounds of a few frames. The sender compresses a frame only if that saves
 * more time on the link than it takes. The receiver knows the size of each plain frame, so a
 * shorter one must be compressed. */
#pragma once

#include "base/context.h"
#include "base/text.h"

enum {
    WIRE_FRAMES = 32, /* In a round. */
    WIRE_STAGING = 4 << 20,
};

typedef struct Wire {
    Context *context;
    char *staging; /* WIRE_STAGING bytes. */
    double ratio;  /* A frame is compressed if it shrinks to this share of its size. */
} Wire;

/* Wire.ratio for a rank that can send `speed` bytes a second; 0 if no likely ratio would pay. */
double wire_ratio(double speed, int threads);

/* Whether a message is large enough to go in frames. */
bool wire_takes(const Wire *wire, size_t length);

/* Cuts the plain frames of the next round from `*message`. Gives their number, 0 at its end. */
int wire_cut(const Wire *wire, Text *message, Text frames[WIRE_FRAMES]);

/* Replaces the frames for which it pays by compressed ones, which lie in the staging area. The
 * frames can be sent even if it fails. */
bool wire_pack(const Wire *wire, Text *frames, int count);

/* Expands in place each frame of which fewer bytes arrived than it has. It uses the staging area.
 */
bool wire_unpack(const Wire *wire, Text *frames, const int *arrived, int count);
