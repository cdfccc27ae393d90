/* Validates the descriptor of a user's program, and makes an Algorithm of it. */
#include "programs/plugin/plugin.h"

#include "base/lexer.h"
#include "programs/plugin/job.h"
#include "programs/plugin/shared_object.h"

#include <math.h>
#include <strings.h>

typedef struct Admission {
    Arena *arena;
    const shoal_program *program;
    VECTOR(Parameter) parameters;
    Names columns;
} Admission;

static bool require(const Admission *admission, bool holds, const char *name, const char *rule) {
    return holds ||
           fail(arena_context(admission->arena), ERROR_INVALID,
                "the program \"%s\" is refused: `%s` %s", admission->program->name, name, rule);
}

static bool check_word_type(const Admission *admission, const char *name, shoal_type type) {
    return require(admission, type == SHOAL_INTEGER || type == SHOAL_REAL || type == SHOAL_VERTEX,
                   name, "must be of type SHOAL_INTEGER, SHOAL_REAL or SHOAL_VERTEX");
}

static bool check_combiner(const Admission *admission, const shoal_combiner *combiner) {
    return require(admission,
                   combiner->operation <= SHOAL_OWN &&
                       (combiner->operation == SHOAL_OWN) == (combiner->combine != NULL),
                   "combiner", "must be built in, or be SHOAL_OWN and have `combine`");
}

static bool add_parameter(Admission *admission, Parameter parameter) {
    bool is_free = true;
    for (const Parameter *common = COMMON_PARAMETERS; common->name; common++) {
        is_free &= strcmp(common->name, parameter.name) != 0 &&
                   (!common->alias || strcmp(common->alias, parameter.name) != 0);
    }
    VECTOR_EACH(other, &admission->parameters) {
        is_free &= strcmp(other->name, parameter.name) != 0;
    }
    return require(admission, is_free, parameter.name, "is the name of another parameter") &&
           VECTOR_PUSH(admission->arena, &admission->parameters, parameter);
}

static bool admit_parameter(Admission *admission, const shoal_parameter *own) {
    static const ParameterType TYPES[] = {[SHOAL_BOOL] = PARAMETER_BOOL,
                                          [SHOAL_INTEGER] = PARAMETER_INTEGER,
                                          [SHOAL_REAL] = PARAMETER_REAL,
                                          [SHOAL_TEXT] = PARAMETER_TEXT,
                                          [SHOAL_VERTEX] = PARAMETER_IDS};
    TRY(require(admission, own->type >= SHOAL_BOOL && own->type <= SHOAL_VERTEX, own->name,
                "needs a type, from SHOAL_BOOL to SHOAL_VERTEX"));
    TRY(require(admission, own->least <= own->most, own->name,
                "has `least` above `most`, which may be INFINITY"));
    Parameter parameter = {
        own->name, TYPES[own->type],          own->fallback, own->help ? own->help : "", own->least,
        own->most, .required = !own->fallback};
    return require(admission,
                   !own->fallback || parameter_takes_default(admission->arena, &parameter),
                   own->name, "has a `fallback` that it does not take") &&
           add_parameter(admission, parameter);
}

static bool admit_parameters(Admission *admission) {
    const shoal_program *program = admission->program;
    for (const shoal_parameter *own = program->parameters; own && own->name; own++) {
        TRY(admit_parameter(admission, own));
    }
    shoal_operation operation = program->combiner.operation;
    TRY(require(admission,
                !program->weighted || operation == SHOAL_REAL_SUM || operation == SHOAL_REAL_MIN,
                "weighted", "needs the combiner SHOAL_REAL_SUM or SHOAL_REAL_MIN"));
    TRY(!program->weighted ||
        (add_parameter(admission, (Parameter)EDGE_PROPERTY_PARAMETER("the weights of edges")) &&
         add_parameter(admission,
                       (Parameter)DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"))));
    return add_parameter(admission,
                         (Parameter){"max_supersteps", PARAMETER_INTEGER, NULL,
                                     "stops it, with a warning, after so many", 1, INFINITY});
}

static bool admit_properties(Admission *admission) {
    const shoal_program *program = admission->program;
    TRY(require(admission, PLUGIN_COUNT(program->properties) <= MOST_PROPERTIES, "properties",
                "may have at most 48 entries"));
    for (const shoal_property *each = program->properties; each && each->name; each++) {
        TRY(check_word_type(admission, each->name, each->type));
        TRY(require(admission,
                    *each->name && strcmp(each->name, "_id") != 0 &&
                        strcmp(each->name, "_uuid") != 0 &&
                        names_find(&admission->columns, each->name) < 0,
                    each->name, "is empty, or the name of another column"));
        TRY(each->transient || VECTOR_PUSH(admission->arena, &admission->columns, each->name));
    }
    TRY(require(admission, PLUGIN_COUNT(program->globals) <= MOST_GLOBALS, "globals",
                "may have at most 48 entries"));
    for (const shoal_global *each = program->globals; each && each->name; each++) {
        TRY(check_combiner(admission, &each->combiner) &&
            require(admission, each->combiner.operation, each->name, "needs a combiner"));
    }
    return true;
}

static bool admit_map_reduces(Admission *admission) {
    const shoal_map_reduce *first = admission->program->map_reduces;
    Buffer names = {admission->arena};
    for (const shoal_map_reduce *each = first; each && each->name; each++) {
        TRY(require(admission,
                    lexer_is_name(each->name) && each->map && each->key_column &&
                        each->value_column,
                    each->name, "must be one word, with `map`, `key_column` and `value_column`"));
        TRY(require(admission, strcmp(each->key_column, each->value_column) != 0, each->name,
                    "has two columns of one name"));
        for (const shoal_map_reduce *other = first; other < each; other++) {
            TRY(require(admission, strcasecmp(other->name, each->name) != 0, each->name,
                        "is the name of another MapReduce"));
        }
        TRY(check_word_type(admission, each->name, each->type) &&
            check_combiner(admission, &each->combiner));
        TRY(buffer_format(&names, "%s%s", names.count ? " " : "", each->name));
    }
    return names.count == 0 ||
           (buffer_add_byte(&names, 0) &&
            add_parameter(admission, (Parameter){"map_reduce", PARAMETER_CHOICE, NULL,
                                                 "gives that table in place of the vertices",
                                                 .choices = names.items}));
}

static bool describe(const Admission *admission, Algorithm *algorithm) {
    const shoal_program *program = admission->program;
    Buffer columns = {admission->arena};
    VECTOR_EACH(name, &admission->columns) {
        TRY(buffer_format(&columns, "%s%s", columns.count ? ", " : "", *name));
    }
    TRY(buffer_add_byte(&columns, 0));
    *algorithm = (Algorithm){program->name, program->summary ? program->summary : "", columns.items,
                             admission->parameters.items, .plugin = program};
    for (size_t i = PLUGIN_COUNT(program->properties); i-- > 0;) {
        const shoal_property *property = &program->properties[i];
        ValueType type = value_of_word(property->type, (Message){0}).type;
        if (!property->transient) {
            algorithm->yields = type == VALUE_VERTEX ? VALUE_ABSENT : type;
        }
    }
    return true;
}

bool plugin_add(Arena *arena, const shoal_program *program, Algorithms *added) {
    Admission admission = {arena, program};
    TRY(program->name ||
        fail(arena_context(arena), ERROR_INVALID, "a program is refused: it has no `name`"));
    TRY(require(&admission, lexer_is_name(program->name), "name", "must be one word"));
    for (size_t i = 0; algorithm_at(added, i); i++) {
        TRY(require(&admission, strcmp(algorithm_at(added, i)->name, program->name) != 0, "name",
                    "is that of another algorithm"));
    }
    TRY(require(&admission, program->execute, "execute", "is missing") &&
        require(&admission, program->direction <= SHOAL_BOTH, "direction", "is out of range") &&
        check_combiner(&admission, &program->combiner));
    TRY(admit_parameters(&admission) && admit_properties(&admission) &&
        admit_map_reduces(&admission));

    Algorithm *algorithm;
    return VECTOR_PUSH(arena, &admission.parameters, (Parameter){NULL}) &&
           ALLOCATE(arena, algorithm, 1) && describe(&admission, algorithm) &&
           VECTOR_PUSH(arena, &added->each, algorithm);
}

bool plugin_load(Arena *arena, const char *path, Algorithms *added) {
    const void *list;
    TRY(shared_object_load(arena, path, "shoal_plugin_version", "shoal_plugin_programs", &list));
    const shoal_program *const *programs = list;
    TRY(programs || fail(arena_context(arena), ERROR_INVALID,
                         "%s is not a plugin: it must list its programs with SHOAL_PLUGIN", path));
    for (; *programs; programs++) {
        TRY(plugin_add(arena, *programs, added));
    }
    return true;
}

const shoal_map_reduce *plugin_map_reduce(const shoal_program *program, const Settings *settings) {
    return PLUGIN_COUNT(program->map_reduces) && settings_given(settings, "map_reduce")
               ? &program->map_reduces[settings_integer(settings, "map_reduce")]
               : NULL;
}
