/* A view whose edges a program chooses one by one, and may turn around or repeat. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"
#include "compute/mail.h"

/* Which edge of the projection joins a vertex to a neighbour: twice its place in the row of its
 * source, plus 1 if that source is the neighbour. */
typedef uint32_t EdgeMark;

typedef struct Link {
    VertexHandle from; /* An edge of the projection joins the two. */
    VertexHandle to;
    EdgeMark mark; /* As `from` sees it. */
    double weight;
} Link;

typedef struct Links {
    Engine *engine;
    bool weighted;
    Mail *mail[SIDES];

    /* Set by links_finish. The edge selection leads out, and its view has both sides. */
    EdgeSelection selection;
    const EdgeMark *marks[SIDES];
} Links;

/* Local. */
MUST_CHECK bool links_open(Engine *engine, bool weighted, Links *links);

/* Local, from any thread of any rank. */
MUST_CHECK bool links_add(const Links *links, int thread, Link link);

/* Collective. */
MUST_CHECK bool links_finish(Links *links);
