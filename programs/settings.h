/* Named parameters: their descriptions, and the values that a user gave them. Everything here is
 * local, but for settings_vertices. */
#pragma once

#include "base/syntax.h"
#include "compute/weights.h"

typedef enum ParameterType {
    PARAMETER_BOOL,
    PARAMETER_INTEGER,
    PARAMETER_REAL,
    /* A real, or a list of them. It is read as a list, and its default is spelled "[0, 1]". */
    PARAMETER_REALS,
    PARAMETER_WEIGHT, /* A real, or the text "skip". */
    PARAMETER_TEXT,
    PARAMETER_CHOICE, /* One of `choices`, in any letter case. */
    PARAMETER_IDS,    /* A vertex id, a list of them, or a traversal that gives vertices. */
    PARAMETER_NAMES,  /* A property, "p" or "@schema.p", or a list of them. */
    PARAMETER_MAP,
    PARAMETER_TRAVERSAL,
} ParameterType;

typedef struct Parameter {
    const char *name;
    ParameterType type;
    const char *fallback; /* The default, spelled without quotes; NULL for none. */
    const char *help;
    double least; /* The bounds of a number. If both are 0, any will do. */
    double most;
    const char *choices; /* Separated by spaces. */
    const char *alias;
    const char *needs[2]; /* If set, the parameter may be given only beside one of these. */
    bool required;
    bool above_least; /* The least itself is out of range. */
} Parameter;

#define DIRECTION_PARAMETER(fallback, help) \
    { "direction", PARAMETER_CHOICE, fallback, help, .choices = "out in both" }

#define EDGE_PROPERTY_PARAMETER(help) \
    { "edge_property", PARAMETER_NAMES, NULL, help, .alias = "edge_schema_property" }

/* The parameter takes numbers from `least` to `most`, or any if both are 0. The other arguments are
 * its `needs`. */
#define DEFAULT_WEIGHT_PARAMETER(least, most, ...)                                              \
    {                                                                                           \
        "default_weight", PARAMETER_WEIGHT, NULL,                                               \
            "stands for a missing weight, which is otherwise an error", least, most, .needs = { \
                __VA_ARGS__                                                                     \
            }                                                                                   \
    }

#define SOURCES_PARAMETER                                                            \
    {                                                                                \
        "ids", PARAMETER_IDS, NULL, "the source, or several to take the nearest of", \
            .required = true                                                         \
    }

#define SEED_PARAMETER \
    { "seed", PARAMETER_INTEGER, "0", "decides, with their ids, which vertices are sampled" }

typedef struct Setting {
    const Parameter *parameter;
    Value value; /* Of the parameter's type; a choice is its number. Ids and names are lists. */
    bool given;
    Values found; /* If ids are a traversal: this rank's part of them, once that has run. */
} Setting;

typedef struct Settings {
    Arena *arena;
    const char *subject; /* Such as "algo(degree)", for messages. */
    VECTOR(Setting) all;
    const Indexes
        *edge_labels; /* For an algorithm that gives pairs: those to read; NULL for all. */
} Settings;

/* What a parameter takes, in words: "a number from 0 to 1". */
MUST_CHECK const char *parameter_describe(Arena *arena, const Parameter *parameter);

/* Whether the default of a parameter that has one is of its type and range. */
bool parameter_takes_default(Arena *arena, const Parameter *parameter);

/* Like syntax_to_value, but a map may hold traversals, at any depth of maps. */
MUST_CHECK bool settings_value_of_syntax(Arena *arena, const Syntax *node, Value *value);

/* The traversal that a value of such a map stands for, or NULL. */
static inline const Syntax *settings_traversal(Value value) {
    return value.type == VALUE_SPREAD ? (const Syntax *)value.text : NULL;
}

/* Checks a map against `tables`, each of which, like the list of them, ends with NULL. */
MUST_CHECK bool settings_read(Arena *arena, const char *subject, const Parameter *const *tables,
                              Value map, Settings *settings);

/* The setting of the parameter with that name or alias, or NULL. */
Setting *settings_find(const Settings *settings, Text name);

/* These take the name of a parameter that the tables have. Without a default, a value is absent. */
Value settings_value(const Settings *settings, const char *name);
bool settings_given(const Settings *settings, const char *name);

static inline int64_t settings_integer(const Settings *settings, const char *name) {
    return settings_value(settings, name).integer;
}

static inline double settings_real(const Settings *settings, const char *name) {
    return settings_value(settings, name).real;
}

/* It ends with a zero byte. NULL if there is none. */
static inline const char *settings_text(const Settings *settings, const char *name) {
    return settings_value(settings, name).text;
}

static inline Direction settings_direction(const Settings *settings) {
    int64_t choice = settings_integer(settings, "direction");
    return choice == 0 ? DIRECTION_OUT : choice == 1 ? DIRECTION_IN : DIRECTION_BOTH;
}

/* Warns if `direction` was given, and takes undirected edges one way only. */
void settings_check_direction(const Settings *settings, const Manifest *manifest);

/* The properties that a parameter of PARAMETER_NAMES lists; none if it was not given. */
MUST_CHECK bool settings_properties(const Settings *settings, const char *name,
                                    PropertyNames *names);

/* Sets the names from that parameter, and the rule for missing weights from `default_weight`. */
MUST_CHECK bool settings_weighting(const Settings *settings, const char *name,
                                   Weighting *weighting);

/* Collective. The owned vertices among the ids, each once. An id that no rank has is an error,
 * unless a traversal gave it and others too: then there is a warning. */
MUST_CHECK bool settings_vertices(const Settings *settings, const char *name,
                                  Projection *projection, Indexes *vertices);
