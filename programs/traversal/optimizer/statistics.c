#include "base/cluster.h"
#include "programs/traversal/optimizer/join_graph.h"

#include <math.h>

enum {
    SAMPLE_ROWS = 192,
    /* If fewer sampled rows pass a condition, the estimate is poor and an index is asked
     * instead. */
    FEW_HITS = 8,
    SMALL_DOMAIN = 4 * SAMPLE_ROWS,
    SCANNED_PER_SOUGHT = 16,
};

/* How many rows of a sample are assumed to pass a condition that none of them passes. */
static const double UNSEEN = 0.3;

/* Sampled elements of one variable on this rank. Each stands for as many elements as its weight. */
typedef struct ElementSample {
    const JoinGraph *graph;
    Arena *arena;
    ExpressionId variable;
    size_t count;
    double weights[SAMPLE_ROWS];
    bool passes[SAMPLE_ROWS];
    Code *vectors[MOST_EXPRESSIONS];
    Buffer figures; /* Doubles, to be summed over the ranks. */
} ElementSample;

ExpressionSet join_graph_conditions_on(const JoinGraph *graph, ExpressionId variable) {
    ExpressionSet found = 0;
    EXPRESSIONS_EACH(id, graph->pattern.conditions) {
        const Expression *condition = &graph->plan->expressions[id];
        found |= condition->variables == ONLY(variable) && !condition->joins ? ONLY(id) : 0;
    }
    return found;
}

static bool evaluate(ElementSample *sample, ExpressionId id) {
    const LogicalPlan *plan = sample->graph->plan;
    const Expression *expression = &plan->expressions[id];
    const Code *operands[MOST_OPERANDS] = {0};
    if (sample->vectors[id]) {
        return true;
    }
    for (int i = 0; i < expression->count; i++) {
        TRY(evaluate(sample, expression->operands[i]));
        operands[i] = sample->vectors[expression->operands[i]];
    }
    TRY(ALLOCATE(sample->arena, sample->vectors[id], sample->count));
    if (expression->kind != EXPRESSION_ATTRIBUTE) {
        if (!expression_compute(plan, expression, operands, sample->count, sample->vectors[id])) {
            memset(sample->vectors[id], 0, sample->count * sizeof(Code));
        }
        return true;
    }

    if (expression->attribute->kind == KIND_EDGE) {
        for (size_t i = 0; i < sample->count; i++) {
            sample->vectors[id][i] = attribute_code(expression->attribute, operands[0][i], 0);
        }
        return true;
    }
    const CodeColumn *column;
    TRY(column = attribute_of_owned(expression->attribute));
    code_column_gather(column, operands[0], sample->count, sample->vectors[id]);
    return true;
}

static bool begin_sample(ElementSample *sample, ExpressionId variable) {
    memset(sample->vectors, 0, sizeof sample->vectors);
    sample->variable = variable;
    sample->count = 0;
    return ALLOCATE(sample->arena, sample->vectors[variable], SAMPLE_ROWS);
}

static void add_to_sample(ElementSample *sample, Code code, double weight) {
    sample->vectors[sample->variable][sample->count] = code;
    sample->passes[sample->count] = true;
    sample->weights[sample->count++] = weight;
}

/* Hubs come first within a label. So strata grow from the start: each of the largest hubs is
 * sampled, but only a few of the many small vertices. */
static size_t stratum_end(size_t stratum, size_t strata, size_t count) {
    double share = (double)(stratum + 1) / (double)strata;
    return stratum + 1 + (size_t)((double)(count - strata) * share * share * share);
}

static size_t pick(size_t begin, size_t end) {
    return begin + hash_mix(begin + end) % (end - begin);
}

static void sample_domain(ElementSample *sample, const CodeSet *domain, uint64_t size) {
    const Numbering *numbering = &sample->graph->plan->access->numbering;
    size_t labels = 0;
    double skipped = 0;
    for (size_t label = 0; label < numbering->labels; label++) {
        labels += numbering->counts[label] && numbering_has_label(numbering, domain, label);
    }
    for (size_t label = 0, seen = 0, used = 0; label < numbering->labels; label++) {
        size_t count = numbering_has_label(numbering, domain, label) ? numbering->counts[label] : 0;
        if (count == 0) {
            continue;
        }
        size_t room = ++seen * SAMPLE_ROWS / labels - used;
        size_t strata = size <= SAMPLE_ROWS ? count : SMALLER(count, room);
        for (size_t stratum = 0, begin = 0; stratum < strata; stratum++) {
            size_t end = stratum_end(stratum, strata, count);
            add_to_sample(sample,
                          numbering_code(numbering, numbering->starts[label] + pick(begin, end)),
                          (double)(end - begin) * (1 + skipped / (double)count));
            begin = end;
        }
        skipped = strata ? 0 : skipped + (double)count;
        used += strata;
    }
}

static void sample_slots(ElementSample *sample, const CodeSet *domain, const uint32_t *slots,
                         size_t count) {
    size_t strata = SMALLER(count, (size_t)SAMPLE_ROWS);
    for (size_t stratum = 0, begin = 0; stratum < strata; stratum++) {
        size_t end = stratum_end(stratum, strata, count);
        Code code =
            numbering_code(&sample->graph->plan->access->numbering, slots[pick(begin, end)]);
        if (code_set_has(domain, code)) {
            add_to_sample(sample, code, (double)(end - begin));
        }
        begin = end;
    }
}

static bool add_figure(ElementSample *sample, double figure) {
    return buffer_append(&sample->figures, &figure, sizeof figure);
}

/* Clears `passes` for the rows that fail a condition, and gives the weight of those that pass it.
 */
static bool apply_condition(ElementSample *sample, ExpressionId id, double *weight, size_t *hits) {
    TRY(evaluate(sample, id));
    *weight = 0;
    *hits = 0;
    for (size_t i = 0; i < sample->count; i++) {
        bool passes = sample->vectors[id][i];
        sample->passes[i] &= passes;
        *weight += passes ? sample->weights[i] : 0;
        *hits += passes;
    }
    return true;
}

/* A test of a vertex's own code, as for V(id), lists its vertices, and needs no index. */
static bool list_named(const ElementSample *sample, const CodeSet *codes,
                       VertexStatistics *statistics, double *passing) {
    const LogicalPlan *plan = sample->graph->plan;
    const Numbering *numbering = &plan->access->numbering;
    Indexes slots = {0};
    TRY(VECTOR_RESERVE(plan->arena, &slots, 1));
    for (size_t i = 0; i < codes->count; i += 2) {
        for (Code code = codes->bounds[i]; code <= code_set_last(codes, i); code++) {
            TRY(numbering_owner(numbering, code) != numbering->rank ||
                VECTOR_PUSH(plan->arena, &slots, (uint32_t)(code >> numbering->rank_bits)));
        }
    }
    statistics->slots = slots.items;
    statistics->slot_count = slots.count;
    *passing = (double)slots.count;
    return true;
}

/* Asks an index how many vertices pass a test, and scans by the index if they are few. Each rank
 * decides by itself. */
static bool try_index(const ElementSample *sample, ExpressionId id, uint64_t size,
                      VertexStatistics *statistics, double *passing) {
    const Expression *test = &sample->graph->plan->expressions[id];
    const Expression *tested = &sample->graph->plan->expressions[test->operands[0]];
    const uint32_t *slots;
    size_t count;
    Code least;
    Code most;
    if (test->kind == EXPRESSION_TEST && tested->kind == EXPRESSION_CODE) {
        return list_named(sample, &test->set, statistics, passing);
    }
    if (test->kind != EXPRESSION_TEST || tested->kind != EXPRESSION_ATTRIBUTE ||
        tested->attribute->source == ATTRIBUTE_TEST || code_set_has(&test->set, NO_CODE) ||
        size <= SMALL_DOMAIN) {
        return true;
    }
    code_set_hull(&test->set, &least, &most);
    TRY(attribute_seek(tested->attribute, least, most, &slots, &count));
    *passing = test->set.count <= 2 && count < size ? (double)count : *passing;
    if (count < (statistics->slots ? statistics->slot_count : size / SCANNED_PER_SOUGHT)) {
        statistics->slots = slots;
        statistics->slot_count = count;
    }
    return true;
}

static bool add_moments(ElementSample *sample, const VertexStatistics *statistics, double unseen) {
    double moments[1 << MOST_SAMPLED_EDGES] = {0};
    double products[1 << MOST_SAMPLED_EDGES] = {0};
    size_t subsets = (size_t)1 << statistics->incidence_count;
    for (size_t i = 0; i < sample->count; i++) {
        products[0] = sample->weights[i] * (sample->passes[i] ? 1 : unseen);
        for (int k = 0; products[0] > 0 && k < statistics->incidence_count; k++) {
            PatternIncidence incidence = statistics->incidences[k];
            const Relation *relation = sample->graph->relations[incidence / 2][incidence % 2];
            double degree =
                relation ? relation_degree(relation, sample->vectors[sample->variable][i]) : 0;
            for (size_t subset = 0; subset < (size_t)1 << k; subset++) {
                products[subset | (size_t)1 << k] = products[subset] * degree;
            }
        }
        for (size_t subset = 0; products[0] > 0 && subset < subsets; subset++) {
            moments[subset] += products[subset];
        }
    }
    return buffer_append(&sample->figures, moments, subsets * sizeof *moments);
}

/* Adds these figures, in order: the domain's size, the vertices that pass each condition, the
 * vertices that a scan reads, whether it uses an index, and the moments. */
static bool sample_vertex(ElementSample *sample, ExpressionId vertex,
                          VertexStatistics *statistics) {
    const JoinGraph *graph = sample->graph;
    const Numbering *numbering = &graph->plan->access->numbering;
    const CodeSet *domain = &graph->domains.of[vertex];
    ExpressionSet conditions = join_graph_conditions_on(graph, vertex);
    uint64_t size = 0;
    double weight;
    size_t hits;
    for (size_t label = 0; label < numbering->labels; label++) {
        size += numbering_has_label(numbering, domain, label) ? numbering->counts[label] : 0;
    }
    TRY(begin_sample(sample, vertex) && add_figure(sample, (double)size));
    sample_domain(sample, domain, size);
    EXPRESSIONS_EACH(id, conditions) {
        TRY(apply_condition(sample, id, &weight, &hits));
        TRY(((hits >= FEW_HITS && weight * SCANNED_PER_SOUGHT > (double)size) ||
             try_index(sample, id, size, statistics, &weight)) &&
            add_figure(sample, weight));
    }

    size_t population = statistics->slots ? statistics->slot_count : size;
    if (statistics->slots) {
        TRY(begin_sample(sample, vertex));
        sample_slots(sample, domain, statistics->slots, statistics->slot_count);
        EXPRESSIONS_EACH(id, conditions) {
            TRY(apply_condition(sample, id, &weight, &hits));
        }
    }
    bool none_passed = !memchr(sample->passes, true, sample->count);
    return add_figure(sample, (double)population) &&
           add_figure(sample, statistics->slots != NULL) &&
           add_moments(sample, statistics,
                       none_passed && population > SAMPLE_ROWS ? UNSEEN / SAMPLE_ROWS : 0);
}

/* Edges are sampled by their indexes in the projection, so that the figures need no column. */
static bool sample_edge(ElementSample *sample, ExpressionId edge) {
    const Relation *out = sample->graph->relations[edge][0]->edge_set->relations[DIRECTION_OUT];
    ExpressionSet conditions = join_graph_conditions_on(sample->graph, edge);
    size_t count = out->neighbours.count;
    size_t strata = conditions ? SMALLER(count, (size_t)SAMPLE_ROWS) : 0;
    double weight;
    size_t hits;
    TRY(begin_sample(sample, edge));
    for (size_t i = 0; i < strata; i++) {
        add_to_sample(sample,
                      relation_projected_edge(
                          out, (uint32_t)pick(count * i / strata, count * (i + 1) / strata)),
                      (double)count / (double)strata);
    }
    EXPRESSIONS_EACH(id, conditions) {
        TRY(apply_condition(sample, id, &weight, &hits) && add_figure(sample, weight));
    }
    return true;
}

/* Sums the figures of all ranks. Every rank adds in the same order, and so rounds alike. */
static double *sum_figures(ElementSample *sample) {
    size_t count = sample->figures.count / sizeof(double);
    double *sums;
    Text *all;
    if (!cluster_gather_all(sample->arena, buffer_text(&sample->figures), &all) ||
        !ALLOCATE_ZEROED(sample->arena, sums, count)) {
        return NULL;
    }
    for (int rank = 0; rank < arena_context(sample->arena)->ranks; rank++) {
        for (size_t i = 0; i < count; i++) {
            sums[i] += ((const double *)all[rank].data)[i];
        }
    }
    return sums;
}

static const double *read_selectivities(JoinGraph *graph, ExpressionId variable, double size,
                                        const double *figures) {
    EXPRESSIONS_EACH(id, join_graph_conditions_on(graph, variable)) {
        graph->selectivities[id] = fmax(*figures++ / fmax(size, 1), UNSEEN / SAMPLE_ROWS);
    }
    return figures;
}

static double guess_selectivity(const LogicalPlan *plan, const Expression *condition) {
    if (condition->kind != EXPRESSION_COMPARE ||
        (condition->accepts != FOUND_EQUAL && !(condition->accepts & FOUND_UNORDERED))) {
        return 0.5;
    }
    double equal =
        1 / fmin(fmax((double)plan->expressions[condition->operands[0]].encoding.most, 2), 1e5);
    return condition->accepts == FOUND_EQUAL ? equal : 1 - equal;
}

static bool list_incidences(JoinGraph *graph, ExpressionSet *sampled) {
    *sampled = graph->pattern.vertices;
    EXPRESSIONS_EACH(edge, graph->pattern.edges) {
        *sampled |= ONLY(graph->plan->expressions[edge].operands[0]) |
                    ONLY(graph->plan->expressions[edge].operands[1]);
    }
    EXPRESSIONS_EACH(vertex, *sampled) {
        TRY(ALLOCATE_ZEROED(graph->plan->arena, graph->vertices[vertex], 1));
    }
    EXPRESSIONS_EACH(edge, graph->pattern.edges) {
        for (int end = 0; end < 2; end++) {
            VertexStatistics *statistics =
                graph->vertices[graph->plan->expressions[edge].operands[end]];
            if (statistics->incidence_count < MOST_SAMPLED_EDGES) {
                statistics->incidences[statistics->incidence_count++] = 2 * edge + end;
            }
        }
    }
    return true;
}

bool join_graph_sample(JoinGraph *graph) {
    ExpressionSet vertices;
    const double *figures;
    EXPRESSIONS_EACH(id, graph->pattern.conditions) {
        graph->selectivities[id] = guess_selectivity(graph->plan, &graph->plan->expressions[id]);
    }
    if (!graph->pattern.vertices && !graph->pattern.edges) {
        return true;
    }

    ElementSample sample = {graph, arena_child(graph->plan->arena)};
    TRY((sample.figures.arena = sample.arena) && list_incidences(graph, &vertices));
    EXPRESSIONS_EACH(vertex, vertices) {
        TRY(sample_vertex(&sample, vertex, graph->vertices[vertex]));
    }
    EXPRESSIONS_EACH(edge, graph->pattern.edges) {
        TRY(sample_edge(&sample, edge));
    }

    TRY(figures = sum_figures(&sample));
    EXPRESSIONS_EACH(vertex, vertices) {
        VertexStatistics *statistics = graph->vertices[vertex];
        statistics->size = *figures;
        figures = read_selectivities(graph, vertex, statistics->size, figures + 1);
        statistics->scanned = *figures++;
        statistics->is_indexed = *figures++ > 0;
        for (int subset = 0; subset < 1 << statistics->incidence_count; subset++) {
            statistics->moments[subset] = fmax(*figures++, UNSEEN);
        }
        PatternIncidence only = statistics->incidences[0];
        if (statistics->incidence_count == 1 && !graph->relations[only / 2][only % 2]) {
            const Relation *out = graph->relations[only / 2][0];
            statistics->moments[1] = fmax((double)out->size, UNSEEN);
        }
    }
    EXPRESSIONS_EACH(edge, graph->pattern.edges) {
        figures = read_selectivities(
            graph, edge,
            (double)graph->relations[edge][0]->edge_set->relations[DIRECTION_OUT]->size, figures);
    }
    arena_close(sample.arena);
    return true;
}

double join_graph_moment(const JoinGraph *graph, ExpressionId vertex, ExpressionSet edges) {
    const VertexStatistics *statistics = graph->vertices[vertex];
    size_t subset = 0;
    double others = 1;
    for (int k = 0; k < statistics->incidence_count; k++) {
        subset |= (size_t)expressions_have(edges, statistics->incidences[k] / 2) << k;
    }
    if (statistics->incidence_count == MOST_SAMPLED_EDGES) {
        EXPRESSIONS_EACH(edge, edges & graph->pattern.edges) {
            for (int end = 0; end < 2; end++) {
                bool unsampled = graph->plan->expressions[edge].operands[end] == vertex &&
                                 2 * edge + end > statistics->incidences[MOST_SAMPLED_EDGES - 1];
                others *= unsampled ? fmax((double)graph->relations[edge][0]->size, UNSEEN) /
                                          fmax(statistics->size, 1)
                                    : 1;
            }
        }
    }
    return statistics->moments[subset] * others;
}
