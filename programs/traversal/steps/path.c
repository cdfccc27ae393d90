/* Steps that read a traverser's path. */
#include "programs/traversal/operators/path.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"

/* The labels of from() and to(); absent for an end that is left open. */
typedef struct Bounds {
    Value from;
    Value to;
} Bounds;

/* Sets `*index` to the last place that has the label, unless that is absent. */
static bool find_label(const Row *row, Value label, size_t *index) {
    for (size_t end = row->object.length; end > 0 && label.type != VALUE_ABSENT; end -= 2) {
        if (path_has_label(row->object, end - 2, label)) {
            *index = end - 2;
            return true;
        }
    }
    return label.type == VALUE_ABSENT ||
           row_fail(row, "the path has no label \"%.*s\"; give it by as() before",
                    TEXT_ARGUMENTS(value_text(label)));
}

static bool give_stretch(const Row *row, Value *stretch) {
    const Bounds *bounds = row->settings;
    size_t first = 0;
    size_t last = row->object.length - 2;
    TRY(find_label(row, bounds->from, &first) && find_label(row, bounds->to, &last));
    *stretch = value_of_items(VALUE_PATH, row->object.items + first, last + 2 - first);
    return first <= last ||
           row_fail(row, "\"%.*s\" comes after \"%.*s\" in the path; swap from() and to()",
                    TEXT_ARGUMENTS(value_text(bounds->from)),
                    TEXT_ARGUMENTS(value_text(bounds->to)));
}

static bool read_bound(Lowering *lowering, const char *name, Value *label) {
    const Modulator *bound = step_modulator(lowering->step, name, 0);
    *label = bound ? bound->operands.items->value : ABSENT_VALUE;
    return !bound || label->type == VALUE_STRING ||
           syntax_fail(lowering->context, bound->syntax, ERROR_INVALID,
                       "%s() of a path takes a label", name);
}

static bool give_objects(const Row *row, Value *objects) {
    Value *items;
    TRY(ALLOCATE(row->arena, items, row->object.length / 2));
    for (size_t i = 0; i < row->object.length / 2; i++) {
        items[i] = row->object.items[2 * i];
    }
    *objects = value_of_items(VALUE_LIST, items, row->object.length / 2);
    return true;
}

/* The settings are the lane of the new objects. If one is absent, so is the result. */
static bool replace_objects(const Row *row, Value *path) {
    Value objects = row_lane(row, *(const Lane *)row->settings);
    TRY(value_collect(row->arena, VALUE_PATH, row->object.items, row->object.length, path));
    for (size_t i = 0; i < objects.length; i++) {
        ((Value *)path->items)[2 * i] = objects.items[i];
        path->type = objects.items[i].type == VALUE_ABSENT ? VALUE_ABSENT : path->type;
    }
    return true;
}

/* Gives a temporary lane with the path as the step's modulators show it, and drops the rows for
 * which a by() has no result. */
static bool lower_view(Lowering *lowering, Lane *path) {
    Bounds *bounds;
    TRY(ALLOCATE(lowering->arena, bounds, 1) && read_bound(lowering, "from", &bounds->from) &&
        read_bound(lowering, "to", &bounds->to) && lowering_temporary(lowering, path));
    TRY(bounds->from.type == VALUE_ABSENT && bounds->to.type == VALUE_ABSENT
            ? lower_copy(lowering, LANE_PATH, *path)
            : lower_compute(lowering, give_stretch, bounds, 0, LANE_PATH, *path, TYPE_BIT(PATH)));
    lowering_assign(lowering, *path, TYPE_BIT(PATH));
    if (!step_modulator(lowering->step, "by", 0)) {
        return true;
    }

    Lane objects;
    Lane *modulated;
    TRY(ALLOCATE(lowering->arena, modulated, 1) && lowering_temporary(lowering, &objects));
    TRY(lower_compute(lowering, give_objects, NULL, 0, *path, objects, TYPE_BIT(LIST)) &&
        lower_by_each(lowering, lowering->step, objects, modulated));
    return lower_compute(lowering, replace_objects, modulated, LANE(*modulated), *path, *path,
                         TYPE_BIT(PATH)) &&
           lower_require(lowering, *path, true);
}

static bool lower_path(Lowering *lowering, Step *step) {
    (void)step;
    Lane path;
    return lower_view(lowering, &path) && lower_copy(lowering, path, lowering->object);
}

typedef struct Simplicity {
    Lane path;
    bool wanted;
} Simplicity;

static bool test_simplicity(const Row *row, bool *passes) {
    const Simplicity *simplicity = row->settings;
    TRY(path_is_simple(row->arena, row_lane(row, simplicity->path), passes));
    *passes = *passes == simplicity->wanted;
    return true;
}

static bool lower_path_filter(Lowering *lowering, Step *step) {
    bool simple = step_is(step, "simplePath");
    if (simple && step->modulators.count == 0) {
        return lower_simple_paths(lowering);
    }
    Simplicity *simplicity;
    TRY(ALLOCATE(lowering->arena, simplicity, 1) && lower_view(lowering, &simplicity->path));
    simplicity->wanted = simple;
    return lower_filter(lowering, test_simplicity, simplicity, LANE(simplicity->path));
}

const StepKind PATH_STEPS[] = {
    {"path", "", "by* from to", "the objects that the traverser has been", .lower = lower_path},
    {"simplePath", "", "by* from to", "keeps traversers whose paths repeat no object", STEP_KEEPS,
     .lower = lower_path_filter},
    {"cyclicPath", "", "by* from to", "keeps the others", STEP_KEEPS, .lower = lower_path_filter},
    {NULL},
};
