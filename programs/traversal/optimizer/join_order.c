/* A beam search. Each round extends the best partial orders by one step, and keeps only the
 * cheapest for each set of what has been joined. */
#include "programs/traversal/optimizer/join_order.h"

#include <math.h>

enum {
    BEAM_WIDTH = 24,
    CACHED_EDGES = 1 << 17, /* A relation of that size stays in a core's cache. */
};

/* In nanoseconds for each row. */
static const struct {
    double scan, seek, condition, next_row, cached_row, distant_row, neighbour, intersection,
        search, marked_search, exchange, dense_merge, hash, later, dense_vertex, dense_edge, sort,
        mark;
} COSTS = {.scan = 0.3,
           .seek = 4,
           .condition = 1.2,
           .next_row = 2,
           .cached_row = 3.5,
           .distant_row = 9,
           .neighbour = 1.2,
           .intersection = 0.6,
           .search = 8,
           .marked_search = 1.5,
           .exchange = 5,
           .dense_merge = 2,
           .hash = 12,
           .later = 3,
           .dense_vertex = 3,
           .dense_edge = 0.8,
           .sort = 20,
           .mark = 0.6};

/* Real graphs close more cycles than their degrees predict. An intersection is assumed to keep at
 * least this share of the shorter row. */
static const double TYPICAL_CLUSTERING = 0.02;

/* The assumed share of distinct vertices in the union of several neighbour lists. */
static const double TYPICAL_DISTINCT_SHARE = 0.7;

typedef struct PartialJoin {
    const struct PartialJoin *previous;
    JoinStep step;
    ExpressionSet done; /* Variables that are bound, and conditions that have been applied. */
    double cost;
    ExpressionId newest;    /* The vertex that was bound last. */
    double fanout;          /* How many rows in succession agree in all vertices but `newest`. */
    ExpressionId ascending; /* A vertex by which the rows are sorted, or 0. */
    ExpressionId at;        /* The vertex on whose owner the rows are, or 0. */
    double later;           /* The cost of a row after the pattern. */
    bool is_distinct;
} PartialJoin;

typedef struct JoinSearch {
    const JoinGraph *graph;
    const Expression *expressions;
    double input_rows;
    ExpressionSet goal;
    PartialJoin *beam;
    size_t count;
} JoinSearch;

double join_graph_cost(const JoinGraph *graph, ExpressionSet joins, double rows) {
    double cost = 0;
    EXPRESSIONS_EACH(id, joins) {
        const SubqueryPlans *plans = graph->subqueries[id];
        cost += !plans ? rows * (COSTS.search + COSTS.cached_row)
                : subquery_runs_independently(plans, rows) ? plans->cost + rows * COSTS.condition
                                                           : rows * plans->cost_per_row;
    }
    return cost;
}

int join_graph_probe_end(const JoinGraph *graph, ExpressionId adjacency, ExpressionId newest) {
    return graph->plan->expressions[adjacency].operands[0] == newest;
}

static ExpressionSet pending_variables(const JoinSearch *search, ExpressionSet done) {
    GraphPattern left = search->graph->pattern;
    left.edges &= ~done;
    left.conditions &= ~done;
    return search->graph->wanted | graph_pattern_variables(search->graph->plan, &left);
}

/* Applies the conditions that have become decidable. Those that read only the vertex in `counted`
 * do not lower the estimate, since its moments include them. */
static void apply_conditions(const JoinSearch *search, PartialJoin *order, ExpressionSet counted) {
    const JoinGraph *graph = search->graph;
    double tested = order->step.produced;
    EXPRESSIONS_EACH(id, graph->pattern.conditions & ~order->done) {
        const Expression *condition = &search->expressions[id];
        if (!condition->joins && !(condition->variables & ~order->done)) {
            order->done |= ONLY(id);
            order->cost += tested * COSTS.condition;
            tested *= graph->selectivities[id];
            order->step.rows *= condition->variables && condition->variables == counted
                                    ? 1
                                    : graph->selectivities[id];
        }
    }
}

/* Merging pays where there are many more rows than combinations of what is still read. */
static void consider_merging(const JoinSearch *search, PartialJoin *order) {
    const JoinGraph *graph = search->graph;
    double of_inputs = 1;
    double combinations = 1;
    size_t varying = 0;
    ExpressionSet live = order->step.rows > 1 && (graph->pattern.edges & ~order->done)
                             ? pending_variables(search, order->done) & order->done
                             : 0;
    EXPRESSIONS_EACH(id, live) {
        const VertexStatistics *statistics = graph->vertices[id];
        double distinct = search->expressions[id].kind == EXPRESSION_EDGE ? INFINITY
                          : statistics ? fmax(statistics->moments[0], 1)
                                       : (double)search->expressions[id].encoding.most;
        *(expressions_have(graph->inputs, id) ? &of_inputs : &combinations) *= distinct;
        varying++;
    }
    combinations *= fmin(of_inputs, fmax(search->input_rows, 1));
    double cost = varying == 1 ? COSTS.dense_merge : COSTS.hash;
    if (live && order->step.rows > combinations * (1 + cost / 2)) {
        order->cost += order->step.rows * cost + combinations * COSTS.hash / 2;
        order->is_distinct = false;
        order->step.merges = true;
        order->step.rows = combinations;
        order->fanout = 1;
        order->at = order->ascending = varying == 1 ? expressions_first(live) : 0;
    }
}

/* The cost so far, and that of its rows after the pattern. Orders are compared by this. */
static double total_cost(const PartialJoin *order) {
    return order->cost + order->step.rows * order->later;
}

/* Puts an order into the beam, unless one that has joined the same is cheaper, or the beam is full
 * of cheaper ones. */
static void offer(JoinSearch *search, PartialJoin order, ExpressionSet counted) {
    apply_conditions(search, &order, counted);
    consider_merging(search, &order);
    PartialJoin *worst = NULL;
    for (PartialJoin *other = search->beam; other < search->beam + search->count; other++) {
        if (other->done == order.done) {
            *other = total_cost(&order) < total_cost(other) ? order : *other;
            return;
        }
        worst = !worst || total_cost(other) > total_cost(worst) ? other : worst;
    }
    if (search->count < BEAM_WIDTH) {
        search->beam[search->count++] = order;
    } else if (total_cost(&order) < total_cost(worst)) {
        *worst = order;
    }
}

static PartialJoin continued(const PartialJoin *order, JoinMethod method, ExpressionId subject,
                             int end) {
    PartialJoin next = *order;
    next.previous = order;
    next.step =
        (JoinStep){method, subject, end, .produced = order->step.rows, .rows = order->step.rows};
    next.done |= ONLY(subject);
    return next;
}

static double scan_cost(const VertexStatistics *statistics) {
    return statistics->scanned * (statistics->scanned < statistics->size ? COSTS.seek : COSTS.scan);
}

static void offer_scan(JoinSearch *search, const PartialJoin *order, ExpressionId vertex) {
    const VertexStatistics *statistics = search->graph->vertices[vertex];
    PartialJoin next = continued(order, JOIN_SCAN, vertex, 0);
    if (statistics->incidence_count &&
        !search->graph->relations[statistics->incidences[0] / 2][statistics->incidences[0] % 2]) {
        return;
    }
    next.step.produced = statistics->scanned;
    next.step.rows = statistics->moments[0];
    next.cost += scan_cost(statistics);
    next.newest = next.ascending = next.at = vertex;
    offer(search, next, ONLY(vertex));
}

static double row_cost(const JoinSearch *search, const PartialJoin *order, ExpressionId vertex,
                       const Relation *relation) {
    bool moves = search->graph->plan->access->context->ranks > 1 && order->at != vertex;
    double read = order->ascending == vertex      ? COSTS.next_row
                  : relation->size < CACHED_EDGES ? COSTS.cached_row
                                                  : COSTS.distant_row;
    return moves * COSTS.exchange +
           (vertex == order->newest ? read
                                    : COSTS.next_row + (read - COSTS.next_row) / order->fanout);
}

static ExpressionSet exclusions_of(const JoinSearch *search, const PartialJoin *next,
                                   ExpressionId far) {
    ExpressionSet found = 0;
    EXPRESSIONS_EACH(id, search->graph->pattern.conditions & ~next->done) {
        const Expression *condition = &search->expressions[id];
        const ExpressionId *pair = condition->operands;
        bool excludes =
            condition->kind == EXPRESSION_COMPARE && (condition->accepts & FOUND_UNORDERED) &&
            (pair[0] == far) != (pair[1] == far) && !(condition->variables & ~next->done);
        found |= excludes ? ONLY(id) : 0;
    }
    return found;
}

/* Turns an expansion into a count of edges, if nothing is read of the edge, and its far end is only
 * required to differ from some other vertices. Returns whether it did. */
static bool count_only(const JoinSearch *search, PartialJoin *next, ExpressionId far,
                       double degree) {
    const JoinStep *step = &next->step;
    ExpressionSet exclusions = exclusions_of(search, next, far);
    double searches = (double)expressions_count(exclusions) * (COSTS.search + log2(1 + degree));
    TRY(searches <= degree * (COSTS.neighbour + COSTS.condition) &&
        !(pending_variables(search, next->done | exclusions) & (ONLY(step->subject) | ONLY(far))) &&
        code_set_includes(&search->graph->domains.of[far],
                          &search->graph->relations[step->subject][step->end]->far));
    next->step.counts = true;
    next->step.exclusions = exclusions;
    next->done |= exclusions;
    next->cost += next->previous->step.rows * searches;
    return true;
}

static double mean_degree(const JoinGraph *graph, ExpressionId vertex, ExpressionSet before,
                          ExpressionId edge) {
    return join_graph_moment(graph, vertex, before | ONLY(edge)) /
           join_graph_moment(graph, vertex, before);
}

/* Here and in offer_reach, `next` is the plain expansion without the cost of its neighbours. */
static void offer_multiplication(JoinSearch *search, PartialJoin next, const Relation *relation) {
    const JoinGraph *graph = search->graph;
    const Projection *projection = graph->plan->access->projection;
    const VertexStatistics *far = graph->vertices[next.newest];
    if (!relation->edge_set->is_whole || relation->functional ||
        (relation->direction & ~projection->direction)) {
        return;
    }

    /* Following in-edges pulls over the out side, which every projection has, so it costs less. */
    double dense =
        (double)projection->totals[KIND_VERTEX] * COSTS.dense_vertex +
        (double)relation->size * COSTS.dense_edge * (relation->direction == DIRECTION_IN ? 1 : 1.1);
    next.cost += fmin(dense, next.step.produced * (graph->repeats ? COSTS.mark : COSTS.hash));
    next.step.method = JOIN_MULTIPLY;
    next.step.produced = fmin(next.step.produced, far->size);
    next.step.rows = fmin(next.step.rows, far->moments[0]);
    next.fanout = 1;
    next.at = next.ascending = next.newest;
    offer(search, next, ONLY(next.newest));
}

static void offer_reach(JoinSearch *search, PartialJoin next, ExpressionId near) {
    const JoinGraph *graph = search->graph;
    ExpressionSet read = next.step.kept | ONLY(next.newest);
    next.is_distinct = !(graph->pattern.edges & ~next.done) &&
                       !(graph->pattern.vertices & ~next.done) && !(graph->distinct_keys & ~read) &&
                       !(read & ~graph->distinct_variables);
    /* If so, a group's rows have different lists, which may overlap. */
    bool overlaps = !expressions_have(next.step.kept, near);
    if (!overlaps && !next.is_distinct) {
        return;
    }

    next.cost += next.previous->step.rows * COSTS.sort + next.step.produced * COSTS.mark;
    next.step.method = JOIN_REACH;
    next.step.produced *= overlaps ? TYPICAL_DISTINCT_SHARE : 1;
    next.step.rows *= overlaps ? TYPICAL_DISTINCT_SHARE : 1;
    next.cost += next.step.produced * COSTS.neighbour;
    next.later = next.is_distinct ? COSTS.next_row : next.later;
    next.at = next.ascending = 0;
    offer(search, next, ONLY(next.newest));
}

/* Offers the expansions that merge as they go, and so make no row for each edge. */
static void offer_merging_expansions(JoinSearch *search, PartialJoin next, ExpressionId near,
                                     const Relation *relation) {
    const JoinGraph *graph = search->graph;
    ExpressionSet read = pending_variables(search, next.done) & next.done;
    next.step.kept = read & ~ONLY(next.newest);
    if (expressions_of_kind(graph->plan, read, EXPRESSION_EDGE)) {
        return;
    }
    if (!next.step.kept) {
        offer_multiplication(search, next, relation);
    } else if (graph->distinct_keys) {
        offer_reach(search, next, near);
    }
}

static void offer_edge(JoinSearch *search, const PartialJoin *order, ExpressionId edge, int end) {
    const JoinGraph *graph = search->graph;
    const Relation *relation = graph->relations[edge][end];
    ExpressionId near = search->expressions[edge].operands[end];
    ExpressionId far = search->expressions[edge].operands[!end];
    bool probes = expressions_have(order->done, far);
    PartialJoin next = continued(order, probes ? JOIN_PROBE : JOIN_EXPAND, edge, end);
    double degree = mean_degree(graph, near, order->done, edge);
    double passing = near == far ? 1
                                 : join_graph_moment(graph, far, next.done) /
                                       (probes ? join_graph_moment(graph, far, order->done) : 1);
    double rows = order->step.rows;
    next.step.rows = rows * degree * fmin(passing / fmax((double)relation->size, 1), 1);
    next.cost += rows * row_cost(search, order, near, relation);
    next.at = near;
    next.done |= ONLY(far);

    if (probes) {
        bool in_runs = near != order->newest && order->fanout > 2;
        next.step.produced = next.step.rows;
        next.cost += rows * (in_runs ? COSTS.marked_search + COSTS.search / order->fanout
                                     : COSTS.search + log2(1 + degree));
    } else if (count_only(search, &next, far, degree)) {
        next.step.produced = next.step.rows = rows * fmin(degree, 1);
    } else {
        next.step.produced = rows * degree;
        next.newest = far;
        next.fanout = fmax(next.step.rows / fmax(rows, 1e-9), 1) *
                      (near == order->newest && degree > 1 ? 1 : order->fanout);
        offer_merging_expansions(search, next, near, relation);
        next.cost += next.step.produced * COSTS.neighbour;
    }
    offer(search, next, probes ? 0 : ONLY(far));
}

/* The partner's row is marked, which is cheap if many rows in succession share it. The subject's
 * row is scanned, and is borrowed if it lies on another rank. */
static void offer_intersection(JoinSearch *search, const PartialJoin *order, JoinStep step) {
    const JoinGraph *graph = search->graph;
    ExpressionId near = search->expressions[step.subject].operands[step.end];
    ExpressionId far = search->expressions[step.subject].operands[!step.end];
    ExpressionId anchor = search->expressions[step.partner].operands[step.partner_end];
    const Relation *scanned = graph->relations[step.subject][step.end];
    const Relation *marked = graph->relations[step.partner][step.partner_end];
    double rows = order->step.rows;
    PartialJoin next = continued(order, JOIN_INTERSECT, step.subject, step.end);
    next.done |= ONLY(step.partner) | ONLY(far);
    double degree = mean_degree(graph, near, order->done, step.subject);
    double marks = mean_degree(graph, anchor, order->done | ONLY(step.subject), step.partner);
    step.produced = step.rows = rows * degree * marks * join_graph_moment(graph, far, next.done) /
                                fmax((double)scanned->size, 1) / fmax((double)marked->size, 1);
    step.probed =
        (pending_variables(search, next.done)) & (ONLY(step.subject) | ONLY(step.partner));

    next.cost += rows * (row_cost(search, order, anchor, marked) + COSTS.distant_row +
                         (graph->plan->access->context->ranks > 1) * COSTS.hash +
                         degree * COSTS.intersection +
                         marks * COSTS.neighbour / (anchor == order->newest ? 1 : order->fanout));
    next.cost += fmax(step.rows, rows * fmin(degree, marks) * TYPICAL_CLUSTERING) *
                 (COSTS.neighbour + (double)expressions_count(step.probed) * 2 * COSTS.search);
    next.step = step;
    next.newest = far;
    next.fanout = 1;
    next.at = step.probed ? 0 : anchor;
    offer(search, next, ONLY(far));
}

static void offer_intersections(JoinSearch *search, const PartialJoin *order, ExpressionId edge,
                                int end) {
    ExpressionId far = search->expressions[edge].operands[!end];
    EXPRESSIONS_EACH(partner, expressions_have(order->done, far)
                                  ? 0
                                  : search->graph->pattern.edges & ~order->done & ~ONLY(edge)) {
        const ExpressionId *ends = search->expressions[partner].operands;
        int partner_end = ends[0] == far;
        if (ends[!partner_end] == far && expressions_have(order->done, ends[partner_end])) {
            offer_intersection(search, order,
                               (JoinStep){JOIN_INTERSECT, edge, end, partner, partner_end});
        }
    }
}

static void offer_hash_join(JoinSearch *search, const PartialJoin *order, ExpressionId id,
                            int end) {
    const JoinGraph *graph = search->graph;
    const Expression *equality = &search->expressions[id];
    const Expression *built = &search->expressions[equality->operands[end]];
    const Expression *probing = &search->expressions[equality->operands[!end]];
    if (expressions_count(built->variables) != 1 ||
        !(built->variables & graph->pattern.vertices & ~order->done) || !probing->variables ||
        (probing->variables & ~order->done) ||
        !encodings_agree(&built->encoding, &probing->encoding)) {
        return;
    }
    ExpressionId vertex = expressions_first(built->variables);
    const VertexStatistics *statistics = graph->vertices[vertex];
    PartialJoin next = continued(order, JOIN_HASH, id, end);
    next.step.produced = next.step.rows =
        order->step.rows * statistics->moments[0] * graph->selectivities[id];
    next.cost += scan_cost(statistics) + statistics->scanned * COSTS.condition +
                 statistics->moments[0] * 2 * COSTS.hash + order->step.rows * COSTS.hash / 2 +
                 next.step.rows * COSTS.neighbour;
    next.done |= ONLY(vertex);
    next.newest = vertex;
    next.fanout = 1;
    next.at = 0;
    offer(search, next, ONLY(vertex));
}

static void offer_continuations(JoinSearch *search, const PartialJoin *order) {
    const JoinGraph *graph = search->graph;
    EXPRESSIONS_EACH(edge, graph->pattern.edges & ~order->done) {
        for (int end = 0; end < 2; end++) {
            if (graph->relations[edge][end] &&
                expressions_have(order->done, search->expressions[edge].operands[end])) {
                offer_edge(search, order, edge, end);
                offer_intersections(search, order, edge, end);
            }
        }
    }
    EXPRESSIONS_EACH(id, graph->pattern.conditions & ~order->done) {
        const Expression *condition = &search->expressions[id];
        if (condition->joins && !(condition->variables & ~order->done)) {
            PartialJoin next = continued(order, JOIN_FILTER, id, 0);
            next.cost += join_graph_cost(graph, condition->joins, order->step.rows);
            next.step.rows *= graph->selectivities[id];
            offer(search, next, 0);
        } else if (!condition->joins && condition->kind == EXPRESSION_COMPARE &&
                   condition->accepts == FOUND_EQUAL) {
            offer_hash_join(search, order, id, 0);
            offer_hash_join(search, order, id, 1);
        }
    }
}

static bool list_steps(Arena *arena, const PartialJoin *last, JoinOrder *order) {
    return !last->previous || (list_steps(arena, last->previous, order) &&
                               VECTOR_PUSH(arena, &order->steps, last->step));
}

bool join_order_find(const JoinGraph *graph, double rows, JoinOrder *order) {
    Arena *arena = graph->plan->arena;
    const GraphPattern *pattern = &graph->pattern;
    JoinSearch search = {graph, graph->plan->expressions, rows,
                         pattern->vertices | pattern->edges | pattern->conditions};
    PartialJoin start = {.step = {.produced = rows, .rows = rows},
                         .done = graph->inputs,
                         .fanout = 1,
                         .later = expressions_count(graph->distinct_variables) > 1 ? COSTS.hash
                                                                                   : COSTS.later};
    const PartialJoin *best = NULL;
    TRY(ALLOCATE(arena, search.beam, BEAM_WIDTH));
    if (rows > 0) {
        apply_conditions(&search, &start, 0);
        search.beam[search.count++] = start;
    }
    EXPRESSIONS_EACH(vertex, rows > 0 ? 0 : pattern->vertices) {
        offer_scan(&search, &start, vertex);
    }

    while (search.count) {
        const PartialJoin *beam = search.beam;
        size_t count = search.count;
        TRY(ALLOCATE(arena, search.beam, BEAM_WIDTH));
        search.count = 0;
        for (const PartialJoin *each = beam; each < beam + count; each++) {
            if (search.goal & ~each->done) {
                offer_continuations(&search, each);
            } else if (!best || total_cost(each) < total_cost(best)) {
                best = each;
            }
        }
    }
    TRY(best);
    *order =
        (JoinOrder){.rows = best->step.rows, .cost = best->cost, .is_distinct = best->is_distinct};
    return list_steps(arena, best, order);
}
