/* Gives each vertex the smallest id that it is connected to, and counts the vertices of each.
 *
 *     cc -O2 -shared -fPIC -Iinclude examples/plugin.c -o islands.so
 *     shoal run --db DIR --plugin islands.so -e 'algo(islands).params({map_reduce: "sizes"})'
 */
#include <shoal/program.h>

enum {
    ISLAND
};

/* The program is sparse, so after superstep 0 a block has only vertices that got a message. */
static void execute(const shoal_job *job, shoal_block *block) {
    const int64_t *numbers = shoal_numbers(block);
    const shoal_word *inbox = shoal_inbox(block);
    shoal_word *islands = shoal_words(block, ISLAND);
    for (size_t vertex = 0; vertex < shoal_count(block); vertex++) {
        int64_t offer = shoal_superstep(job) == 0 ? numbers[vertex] : inbox[vertex].integer;
        if (offer < islands[vertex].integer) {
            islands[vertex].integer = offer;
            shoal_send(block, vertex, islands[vertex]);
        }
    }
}

static void map(const shoal_job *job, shoal_block *block) {
    (void)job;
    const shoal_word *islands = shoal_words(block, ISLAND);
    for (size_t vertex = 0; vertex < shoal_count(block); vertex++) {
        shoal_emit(block, (shoal_value){SHOAL_VERTEX, islands[vertex].integer}, (shoal_word){1});
    }
}

/* The combiner has already summed each key's words, so `words[0]` is the size of the island. */
static shoal_value reduce(const shoal_job *job, shoal_value key, const shoal_word *words,
                          size_t count) {
    (void)key;
    (void)count;
    bool is_large = words[0].integer >= shoal_argument(job, 0).integer;
    return (shoal_value){is_large ? SHOAL_INTEGER : SHOAL_NONE, words[0].integer};
}

static const shoal_parameter PARAMETERS[] = {
    {"least", SHOAL_INTEGER, "1", "the least size that is listed"},
    {NULL},
};

static const shoal_map_reduce TABLES[] = {
    {"sizes", "island", "size", SHOAL_INTEGER, map, {SHOAL_SUM}, reduce, .sorts_by_value = true},
    {NULL},
};

static const shoal_program ISLANDS = {
    .name = "islands",
    .summary = "The smallest id that a vertex is connected to.",
    .parameters = PARAMETERS,
    .properties = (const shoal_property[]){{"island", SHOAL_VERTEX, {INT64_MAX}}, {NULL}},
    .map_reduces = TABLES,
    .direction = SHOAL_BOTH,
    .combiner = {SHOAL_MIN},
    .sparse = true,
    .execute = execute,
};

SHOAL_PLUGIN(&ISLANDS);
