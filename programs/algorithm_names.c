/* Finds an algorithm by its name, or says which one an unknown name may mean. Names of different
 * algorithms are often a letter apart (scc, wcc; dfs, bfs), and wrong advice here gives a result
 * that looks right. So advice is given only for another tool's name, a typing error in a long name,
 * or a short name that lacks its last letter. */
#include "programs/algorithm.h"

#include <ctype.h>

enum {
    LONGEST_PLAIN_NAME = 64,
    SHORTEST_CORRECTED = 5, /* From this length on, a name may be one letter off. */
    SHORTEST_SWAPPED = 6,   /* From this length on, it may be two letters off. */
};

/* The names that other tools give these algorithms. They are only suggested and never accepted,
 * since the defaults differ. */
static const struct {
    const char *ours;
    const char *others; /* As plain_name gives them, separated by spaces. */
    const char *with;   /* The parameters that give that meaning. */
} OTHER_NAMES[] = {
    {"degree", "degreecentrality degrees"},
    {"degree", "indegree indegreecentrality", "direction: \"in\""},
    {"degree", "outdegree outdegreecentrality", "direction: \"out\""},
    {"page_rank", "pr"},
    {"page_rank", "articlerank", "weaken: 2"},
    {"page_rank", "ppr personalizedpagerank personalisedpagerank", "normalized: true and `ids`"},
    {"wcc", "cc components connectedcomponents connectedcomponent weaklyconnectedcomponents "
            "weakcomponents unionfind"},
    {"scc", "stronglyconnectedcomponents strongcomponents tarjan kosaraju"},
    {"bfs", "breadthfirstsearch"},
    {"sssp", "dijkstra shortestpath shortestpaths singlesourceshortestpath deltastepping"},
    {"lpa", "labelpropagation cdlp"},
    {"louvain", "multilevel louvaincommunities"},
    {"leiden", "leidencommunities"},
    {"k_core", "corenumber coreness coredecomposition kcoredecomposition"},
    {"triangle_counting", "triangles trianglecount tc"},
    {"clustering_coefficient", "lcc localclusteringcoefficient"},
    {"closeness_centrality", "closeness"},
    {"closeness_centrality", "harmonic harmoniccentrality", "type: \"harmonic\""},
    {"betweenness_centrality", "betweenness brandes"},
    {"similarity", "nodesimilarity jaccard jaccardsimilarity jaccardcoefficient"},
    {"similarity", "overlap overlapsimilarity", "type: \"overlap\""},
    {"similarity", "cosine cosinesimilarity", "type: \"cosine\""},
    {"random_walk", "node2vecwalk randomwalknode2vec"},
    {"random_walk", "node2vec", "`p` and `q`, which gives its walks and no embeddings"},
    {"random_walk", "deepwalk", "its defaults, which gives its walks and no embeddings"},
    {"fast_rp", "fastrandomprojection"},
};

typedef struct PlainName {
    char text[LONGEST_PLAIN_NAME + 1];
} PlainName;

/* The name in lower case, without the characters that separate words. */
static PlainName plain_name(Text name) {
    PlainName plain = {0};
    for (size_t i = 0, length = 0; i < name.length && length < LONGEST_PLAIN_NAME; i++) {
        if (!strchr("_-. ", name.data[i])) {
            plain.text[length++] = (char)tolower((unsigned char)name.data[i]);
        }
    }
    return plain;
}

typedef struct Advice {
    PlainName typed;
    const char *name;
    const char *with;
    size_t distance;
} Advice;

static void consider(Advice *advice, Text spelling, const char *name, const char *with) {
    PlainName plain = plain_name(spelling);
    Suggestion suggestion = {advice->typed.text};
    size_t length = SMALLER(strlen(advice->typed.text), strlen(plain.text));
    size_t most = (length >= SHORTEST_CORRECTED) + (length >= SHORTEST_SWAPPED);
    most +=
        !most && length > 1 && text_starts_with(text_of(plain.text), text_of(advice->typed.text));
    suggestion_offer(&suggestion, plain.text);
    if (suggestion.best && suggestion.distance <= most && plain.text[0] == advice->typed.text[0] &&
        (!advice->name || suggestion.distance < advice->distance)) {
        *advice = (Advice){advice->typed, name, with, suggestion.distance};
    }
}

static void consider_other_names(Advice *advice, const char *name) {
    for (size_t i = 0; i < LENGTH(OTHER_NAMES); i++) {
        const char *rest = strcmp(OTHER_NAMES[i].ours, name) == 0 ? OTHER_NAMES[i].others : "";
        while (*rest) {
            size_t length = strcspn(rest, " ");
            consider(advice, (Text){rest, length}, name, OTHER_NAMES[i].with);
            rest += length + (rest[length] == ' ');
        }
    }
}

const Algorithm *algorithm_find(Context *context, const Algorithms *added, const char *name) {
    Advice advice = {plain_name(text_of(name))};
    const Algorithm *algorithm;
    for (size_t i = 0; (algorithm = algorithm_at(added, i)); i++) {
        if (strcmp(algorithm->name, name) == 0) {
            return algorithm;
        }
        consider(&advice, text_of(algorithm->name), algorithm->name, NULL);
        consider_other_names(&advice, algorithm->name);
    }
    if (advice.name) {
        fail(context, ERROR_INVALID, "there is no algorithm \"%s\"; did you mean \"%s\"%s%s?", name,
             advice.name, advice.with ? " with " : "", advice.with ? advice.with : "");
    } else {
        fail(context, ERROR_INVALID,
             "there is no algorithm \"%s\"; show().algo() lists them, and --plugin adds more",
             name);
    }
    return NULL;
}
