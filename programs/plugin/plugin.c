/* Validates the descriptor of a user's program, and makes an Algorithm of it. */
#include "programs/plugin/plugin.h"

#include "base/lexer.h"
#include "programs/plugin/job.h"
#include "programs/plugin/shared_object.h"

#include <math.h>
#include <strings.h>

typedef struct Validation {
    Arena *arena;
    const shoal_program *program;
    VECTOR(Parameter) parameters;
    Names columns;
} Validation;

static bool require(const Validation *validation, bool holds, const char *name, const char *rule) {
    return holds ||
           fail(arena_context(validation->arena), ERROR_INVALID,
                "the program \"%s\" is refused: `%s` %s", validation->program->name, name, rule);
}

static bool check_word_type(const Validation *validation, const char *name, shoal_type type) {
    return require(validation, type == SHOAL_INTEGER || type == SHOAL_REAL || type == SHOAL_VERTEX,
                   name, "must be of type SHOAL_INTEGER, SHOAL_REAL or SHOAL_VERTEX");
}

static bool check_combiner(const Validation *validation, const shoal_combiner *combiner) {
    return require(validation,
                   combiner->operation <= SHOAL_OWN &&
                       (combiner->operation == SHOAL_OWN) == (combiner->combine != NULL),
                   "combiner", "must be built in, or be SHOAL_OWN and have `combine`");
}

static bool add_parameter(Validation *validation, Parameter parameter) {
    bool is_free = true;
    for (const Parameter *common = COMMON_PARAMETERS; common->name; common++) {
        is_free &= strcmp(common->name, parameter.name) != 0 &&
                   (!common->alias || strcmp(common->alias, parameter.name) != 0);
    }
    VECTOR_EACH(other, &validation->parameters) {
        is_free &= strcmp(other->name, parameter.name) != 0;
    }
    return require(validation, is_free, parameter.name, "is the name of another parameter") &&
           VECTOR_PUSH(validation->arena, &validation->parameters, parameter);
}

static bool validate_parameter(Validation *validation, const shoal_parameter *own) {
    static const ParameterType TYPES[] = {[SHOAL_BOOL] = PARAMETER_BOOL,
                                          [SHOAL_INTEGER] = PARAMETER_INTEGER,
                                          [SHOAL_REAL] = PARAMETER_REAL,
                                          [SHOAL_TEXT] = PARAMETER_TEXT,
                                          [SHOAL_VERTEX] = PARAMETER_IDS};
    TRY(require(validation, own->type >= SHOAL_BOOL && own->type <= SHOAL_VERTEX, own->name,
                "needs a type, from SHOAL_BOOL to SHOAL_VERTEX"));
    TRY(require(validation, own->least <= own->most, own->name,
                "has `least` above `most`, which may be INFINITY"));
    Parameter parameter = {
        own->name, TYPES[own->type],          own->fallback, own->help ? own->help : "", own->least,
        own->most, .required = !own->fallback};
    return require(validation,
                   !own->fallback || parameter_takes_default(validation->arena, &parameter),
                   own->name, "has a `fallback` that it does not take") &&
           add_parameter(validation, parameter);
}

static bool validate_parameters(Validation *validation) {
    const shoal_program *program = validation->program;
    for (const shoal_parameter *own = program->parameters; own && own->name; own++) {
        TRY(validate_parameter(validation, own));
    }
    shoal_operation operation = program->combiner.operation;
    TRY(require(validation,
                !program->weighted || operation == SHOAL_REAL_SUM || operation == SHOAL_REAL_MIN,
                "weighted", "needs the combiner SHOAL_REAL_SUM or SHOAL_REAL_MIN"));
    TRY(!program->weighted ||
        (add_parameter(validation, (Parameter)EDGE_PROPERTY_PARAMETER("the weights of edges")) &&
         add_parameter(validation,
                       (Parameter)DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"))));
    return add_parameter(validation,
                         (Parameter){"max_supersteps", PARAMETER_INTEGER, NULL,
                                     "stops it, with a warning, after so many", 1, INFINITY});
}

static bool validate_properties(Validation *validation) {
    const shoal_program *program = validation->program;
    TRY(require(validation, PLUGIN_COUNT(program->properties) <= MOST_PROPERTIES, "properties",
                "may have at most 48 entries"));
    for (const shoal_property *each = program->properties; each && each->name; each++) {
        TRY(check_word_type(validation, each->name, each->type));
        TRY(require(validation,
                    *each->name && strcmp(each->name, "_id") != 0 &&
                        strcmp(each->name, "_uuid") != 0 &&
                        names_find(&validation->columns, each->name) < 0,
                    each->name, "is empty, or the name of another column"));
        TRY(each->transient || VECTOR_PUSH(validation->arena, &validation->columns, each->name));
    }
    TRY(require(validation, PLUGIN_COUNT(program->globals) <= MOST_GLOBALS, "globals",
                "may have at most 48 entries"));
    for (const shoal_global *each = program->globals; each && each->name; each++) {
        TRY(check_combiner(validation, &each->combiner) &&
            require(validation, each->combiner.operation, each->name, "needs a combiner"));
    }
    return true;
}

static bool validate_map_reduces(Validation *validation) {
    const shoal_map_reduce *first = validation->program->map_reduces;
    Buffer names = {validation->arena};
    for (const shoal_map_reduce *each = first; each && each->name; each++) {
        TRY(require(validation,
                    lexer_is_name(each->name) && each->map && each->key_column &&
                        each->value_column,
                    each->name, "must be one word, with `map`, `key_column` and `value_column`"));
        TRY(require(validation, strcmp(each->key_column, each->value_column) != 0, each->name,
                    "has two columns of one name"));
        for (const shoal_map_reduce *other = first; other < each; other++) {
            TRY(require(validation, strcasecmp(other->name, each->name) != 0, each->name,
                        "is the name of another MapReduce"));
        }
        TRY(check_word_type(validation, each->name, each->type) &&
            check_combiner(validation, &each->combiner));
        TRY(buffer_format(&names, "%s%s", names.count ? " " : "", each->name));
    }
    return names.count == 0 ||
           (buffer_add_byte(&names, 0) &&
            add_parameter(validation, (Parameter){"map_reduce", PARAMETER_CHOICE, NULL,
                                                  "gives that table in place of the vertices",
                                                  .choices = names.items}));
}

static bool describe(const Validation *validation, Algorithm *algorithm) {
    const shoal_program *program = validation->program;
    Buffer columns = {validation->arena};
    VECTOR_EACH(name, &validation->columns) {
        TRY(buffer_format(&columns, "%s%s", columns.count ? ", " : "", *name));
    }
    TRY(buffer_add_byte(&columns, 0));
    *algorithm = (Algorithm){program->name, program->summary ? program->summary : "", columns.items,
                             validation->parameters.items, .plugin = program};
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
    Validation validation = {arena, program};
    TRY(program->name ||
        fail(arena_context(arena), ERROR_INVALID, "a program is refused: it has no `name`"));
    TRY(require(&validation, lexer_is_name(program->name), "name", "must be one word"));
    for (size_t i = 0; algorithm_at(added, i); i++) {
        TRY(require(&validation, strcmp(algorithm_at(added, i)->name, program->name) != 0, "name",
                    "is that of another algorithm"));
    }
    TRY(require(&validation, program->execute, "execute", "is missing") &&
        require(&validation, program->direction <= SHOAL_BOTH, "direction", "is out of range") &&
        check_combiner(&validation, &program->combiner));
    TRY(validate_parameters(&validation) && validate_properties(&validation) &&
        validate_map_reduces(&validation));

    Algorithm *algorithm;
    return VECTOR_PUSH(arena, &validation.parameters, (Parameter){NULL}) &&
           ALLOCATE(arena, algorithm, 1) && describe(&validation, algorithm) &&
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
