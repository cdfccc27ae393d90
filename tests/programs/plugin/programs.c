/* Programs that between them use all of shoal/program.h. test_plugins.py has their answers. */
#include <shoal/program.h>

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EACH(vertex, block) for (size_t vertex = 0; (vertex) < shoal_count(block); (vertex)++)
#define PARAMETERS(...) .parameters = ((const shoal_parameter[]){__VA_ARGS__, {NULL}})
#define PROPERTIES(...) .properties = ((const shoal_property[]){__VA_ARGS__, {NULL}})

static void load(shoal_job *job) {
    shoal_load(job, "age");
    shoal_load(job, "team");
    shoal_load(job, "mass");
}

/* Lets a test cut a job off after a checkpoint. */
static void heed_outage(const shoal_job *job) {
    static atomic_flag has_struck = ATOMIC_FLAG_INIT;
    if (getenv("OUTAGE") && shoal_superstep(job) == 2 && !atomic_flag_test_and_set(&has_struck)) {
        raise(SIGTERM);
    }
}

static shoal_word arrived(shoal_block *block, size_t vertex, shoal_word otherwise) {
    size_t count;
    const shoal_word *words = shoal_messages(block, vertex, &count);
    return count ? words[0] : otherwise;
}

/* Each vertex tells its neighbours its age, twice. */
static void tell(const shoal_job *job, shoal_block *block) {
    bool is_real = shoal_argument(job, 0).integer;
    EACH(vertex, block) {
        shoal_value age = shoal_stored(block, vertex, "age");
        for (int i = 0; i < 2 && shoal_superstep(job) == 0 && age.type == SHOAL_INTEGER; i++) {
            shoal_send(block, vertex,
                       is_real ? (shoal_word){.real = age.real} : (shoal_word){age.integer});
        }
        shoal_word heard = arrived(block, vertex, (shoal_word){0});
        shoal_words(block, 0)[vertex].real = is_real ? heard.real : (double)heard.integer;
    }
}

static shoal_word both_bits(shoal_word a, shoal_word b) {
    return (shoal_word){a.integer & b.integer};
}

#define TELLER(name, is_real, ...)                                                          \
    &(const shoal_program) {                                                                \
        name, PARAMETERS({"real", SHOAL_BOOL, is_real}), PROPERTIES({"heard", SHOAL_REAL}), \
            .combiner = {__VA_ARGS__}, .setup = load, .execute = tell                       \
    }

static void gossip(const shoal_job *job, shoal_block *block) {
    EACH(vertex, block) {
        size_t count;
        const shoal_word *words = shoal_messages(block, vertex, &count);
        shoal_words(block, 0)[vertex].integer = (int64_t)count;
        if (shoal_superstep(job) == 0) {
            shoal_send(block, vertex, (shoal_word){shoal_numbers(block)[vertex]});
        } else {
            shoal_words(block, 1)[vertex] = words[count - 1];
        }
    }
}

static void map_pairs(const shoal_job *job, shoal_block *block) {
    (void)job;
    EACH(vertex, block) {
        shoal_emit(block, shoal_id(block, vertex), shoal_words(block, 1)[vertex]);
    }
}

static const shoal_program GOSSIP = {
    "gossip",
    PROPERTIES({"count", SHOAL_INTEGER}, {"last", SHOAL_VERTEX, {INT64_MAX}}),
    .map_reduces =
        (const shoal_map_reduce[]){{"pairs", "vertex", "last", SHOAL_VERTEX, map_pairs}, {NULL}},
    .direction = SHOAL_IN,
    .sparse = true,
    .execute = gossip,
};

/* A vertex sends 1 along its edges, 100 to its own id, and 10000 to one vertex. */
static void address(const shoal_job *job, shoal_block *block) {
    heed_outage(job);
    EACH(vertex, block) {
        size_t count;
        const shoal_word *words = shoal_messages(block, vertex, &count);
        for (size_t i = 0; i < count; i++) {
            shoal_words(block, 0)[vertex].integer += words[i].integer;
        }
        if (shoal_superstep(job) < 2) {
            shoal_send(block, vertex, (shoal_word){1});
            shoal_send_to(block, shoal_id(block, vertex), (shoal_word){100});
            shoal_send_to(block, shoal_argument(job, 0), (shoal_word){10000});
        }
    }
}

#define ADDRESSER(name, operation, is_sparse)                                         \
    &(const shoal_program) {                                                          \
        name, PARAMETERS({"to", SHOAL_VERTEX}), PROPERTIES({"total", SHOAL_INTEGER}), \
            .combiner = {operation}, .sparse = (is_sparse), .execute = address        \
    }

static void relax(const shoal_job *job, shoal_block *block) {
    heed_outage(job);
    shoal_word *distances = shoal_words(block, 0);
    EACH(vertex, block) {
        bool is_source = shoal_numbers(block)[vertex] == shoal_argument(job, 0).integer;
        double offer = is_source ? 0 : shoal_inbox(block)[vertex].real;
        if (offer < distances[vertex].real) {
            shoal_outbox(block)[vertex].real = distances[vertex].real = offer;
        }
    }
}

static const shoal_program DISTANCES = {
    "distances",
    PARAMETERS({"source", SHOAL_VERTEX}),
    PROPERTIES({"far", SHOAL_REAL, {.real = INFINITY}, .optional = true}),
    .direction = SHOAL_BOTH,
    .combiner = {SHOAL_REAL_MIN},
    .weighted = true,
    .sparse = true,
    .execute = relax,
};

static void copy_degrees(const shoal_job *job, shoal_block *block) {
    (void)job;
    EACH(vertex, block) {
        shoal_words(block, 0)[vertex].real = shoal_degrees(block)[vertex];
    }
}

static const shoal_program LENGTHS = {
    "lengths",        PROPERTIES({"sum", SHOAL_REAL}), .combiner = {SHOAL_REAL_MIN},
    .weighted = true, .execute = copy_degrees,
};

/* The state adds up what the globals came to, and the last superstep shows it. */
static void count(const shoal_job *job, shoal_block *block) {
    heed_outage(job);
    EACH(vertex, block) {
        shoal_contribute(block, 0, (shoal_word){-(int64_t)shoal_degrees(block)[vertex]});
        shoal_contribute(block, 1, (shoal_word){-(int64_t)shoal_degrees(block)[vertex]});
        shoal_contribute(block, 2, (shoal_word){shoal_stored(block, vertex, "age").integer | 12});
        shoal_words(block, 0)[vertex].integer = *(const int64_t *)shoal_state(job);
        shoal_words(block, 1)[vertex] = shoal_reduced(job, 1);
        shoal_words(block, 2)[vertex] = shoal_reduced(job, 2);
        shoal_words(block, 3)[vertex].integer++;
    }
}

static bool counted(shoal_job *job) {
    int64_t left = shoal_argument(job, 0).integer - shoal_superstep(job);
    *(int64_t *)shoal_state(job) += 2 * shoal_reduced(job, 0).integer + shoal_edge_count(job);
    shoal_report(job, (double)left, left == 0);
    return left == 0;
}

static void map_teams(const shoal_job *job, shoal_block *block) {
    (void)job;
    EACH(vertex, block) {
        shoal_value mass = shoal_stored(block, vertex, "mass");
        if (mass.type == SHOAL_REAL) {
            shoal_emit(block, shoal_stored(block, vertex, "team"),
                       (shoal_word){.real = -mass.real});
        }
    }
}

static shoal_value median(const shoal_job *job, shoal_value key, const shoal_word *words,
                          size_t length) {
    (void)job;
    return (shoal_value){key.type == SHOAL_TEXT ? SHOAL_REAL : SHOAL_NONE,
                         .real = words[length / 2].real};
}

static const shoal_program CENSUS = {
    "census",
    PARAMETERS({"rounds", SHOAL_INTEGER, "3", .least = 1, .most = 1e6}),
    PROPERTIES({"sum", SHOAL_INTEGER}, {"least", SHOAL_INTEGER}, {"bits", SHOAL_INTEGER},
               {"visits", SHOAL_INTEGER, .transient = true}),
    (const shoal_global[]){{"sum", {SHOAL_SUM}},
                           {"least", {SHOAL_MIN}},
                           {"bits", {SHOAL_OWN, both_bits, {-1}}},
                           {NULL}},
    (const shoal_map_reduce[]){
        {"medians", "team", "median", SHOAL_REAL, map_teams, .reduce = median},
        {"masses", "team", "mass", SHOAL_REAL, map_teams, .sorts_by_value = true},
        {NULL}},
    .state_size = sizeof(int64_t),
    .setup = load,
    .execute = count,
    .terminate = counted,
};

static void misuse(const shoal_job *job, shoal_block *block) {
    const char *how = shoal_argument(job, 0).text;
    shoal_value stranger = {SHOAL_TEXT, .text = "nobody", .length = 6};
    if (strcmp(how, "property") == 0) {
        shoal_words(block, 7)[shoal_count(block) - 1].integer = 1;
    } else if (strcmp(how, "vertex") == 0) {
        shoal_send(block, shoal_count(block), (shoal_word){1});
    } else if (strcmp(how, "id") == 0) {
        shoal_send_to(block, stranger, (shoal_word){1});
    } else if (strcmp(how, "inbox") == 0) {
        shoal_inbox(block);
    } else if (strcmp(how, "emit") == 0) {
        shoal_emit(block, stranger, (shoal_word){1});
    } else if (strcmp(how, "stored") == 0) {
        shoal_stored(block, 0, "age");
    } else if (strcmp(how, "forever") == 0) {
        shoal_send_to(block, shoal_id(block, 0), (shoal_word){1});
    }
    EACH(vertex, block) {
        shoal_value id = shoal_id(block, vertex);
        if (strcmp(how, "fail") == 0 && id.type == SHOAL_INTEGER && id.integer == 5) {
            shoal_fail(job, "vertex %d objects", 5);
        }
    }
}

static const shoal_program MISUSE = {"misuse", PARAMETERS({"how", SHOAL_TEXT}), .execute = misuse};

SHOAL_PLUGIN(TELLER("tell_sum", "false", SHOAL_SUM), TELLER("tell_min", "false", SHOAL_MIN),
             TELLER("tell_max", "false", SHOAL_MAX), TELLER("tell_or", "false", SHOAL_OR),
             TELLER("tell_and", "false", SHOAL_OWN, both_bits, {-1}),
             TELLER("tell_real_sum", "true", SHOAL_REAL_SUM),
             TELLER("tell_real_min", "true", SHOAL_REAL_MIN),
             TELLER("tell_real_max", "true", SHOAL_REAL_MAX),
             ADDRESSER("address_dense", SHOAL_SUM, false),
             ADDRESSER("address_sparse", SHOAL_SUM, true),
             ADDRESSER("address_uncombined", SHOAL_UNCOMBINED, false), &GOSSIP, &DISTANCES,
             &LENGTHS, &CENSUS, &MISUSE);
