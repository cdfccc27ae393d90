/* Steps that send each traverser into the branches that its choice picks. */
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/families.h"

typedef struct Condition {
    const Step *step;
    Lane holds;
    LaneSet temporaries; /* The temporary lanes that a branch still needs after its filter. */
} Condition;

static bool lower_outcome(Lowering *branch, size_t index, void *closure) {
    const Condition *condition = closure;
    const Operands *operands = &condition->step->operands;
    TRY(lower_require(branch, condition->holds, index == 0) && lower_note_parents(branch));
    branch->temporaries = condition->temporaries;
    return index + 1 == operands->count ||
           lower_steps(branch, operands->items[index + 1].traversal);
}

static bool lower_if(Lowering *lowering, Step *step) {
    Condition condition = {step, .temporaries = lowering->temporaries};
    return lower_holds(lowering, step->operands.items, lowering->object, &condition.holds) &&
           lower_fork(lowering, 2, lower_outcome, &condition, true);
}

typedef enum Pick {
    PICK_MATCH, /* By the option's predicate or traversal. */
    PICK_UNPRODUCTIVE,
    PICK_NONE,
    PICK_ANY,
    PICKS,
} Pick;

typedef struct Option {
    Pick pick;
    const Predicate *predicate;
    Lane holds;      /* Without a predicate: it has a value where the option matches. */
    Traversal *body; /* NULL lets traversers through as they are. */
} Option;

typedef struct Switch {
    VECTOR(Option) options;
    bool has[PICKS];
    Lane choice;
    Lane picked; /* For choose(), the number of an option. For branch(), a list of them. */
    LaneSet temporaries;
} Switch;

static bool option_matches(const Row *row, const Option *option, Value choice, bool *matches) {
    if (choice.type == VALUE_ABSENT || option->pick != PICK_MATCH) {
        *matches = choice.type == VALUE_ABSENT && option->pick == PICK_UNPRODUCTIVE;
        return true;
    }
    *matches = !option->predicate && row_lane(row, option->holds).type != VALUE_ABSENT;
    return !option->predicate || predicate_test(option->predicate, row->arena, choice, matches);
}

static bool pick_first(const Row *row, Value *picked) {
    const Switch *cases = row->settings;
    Value choice = row_lane(row, cases->choice);
    bool matches = false;
    for (size_t i = 0; i < cases->options.count && !matches; i++) {
        TRY(option_matches(row, &cases->options.items[i], choice, &matches));
        *picked = matches || cases->options.items[i].pick == PICK_NONE ? value_of_long((int64_t)i)
                                                                       : *picked;
    }
    return true;
}

/* Gives a bool for each option. */
static bool pick_all(const Row *row, Value *picked) {
    const Switch *cases = row->settings;
    const Option *options = cases->options.items;
    Value choice = row_lane(row, cases->choice);
    Value *taken;
    bool matched = false;
    TRY(ALLOCATE(row->arena, taken, cases->options.count));
    for (size_t i = 0; i < cases->options.count; i++) {
        bool matches;
        TRY(option_matches(row, &options[i], choice, &matches));
        taken[i] = value_of_bool(matches || options[i].pick == PICK_ANY);
        matched |= matches;
    }
    for (size_t i = 0; i < cases->options.count && !matched; i++) {
        taken[i].integer |= options[i].pick == PICK_NONE;
    }
    *picked = value_of_items(VALUE_LIST, taken, cases->options.count);
    return true;
}

typedef struct OptionTest {
    Lane picked;
    size_t option;
} OptionTest;

static bool is_picked(const Row *row, bool *passes) {
    const OptionTest *test = row->settings;
    Value picked = row_lane(row, test->picked);
    *passes = picked.type == VALUE_LIST ? picked.items[test->option].integer != 0
                                        : picked.word == test->option;
    return true;
}

static bool lower_option(Lowering *branch, size_t index, void *closure) {
    const Switch *cases = closure;
    Traversal *body = cases->options.items[index].body;
    OptionTest *test;
    TRY(ALLOCATE(branch->arena, test, 1));
    *test = (OptionTest){cases->picked, index};
    TRY(lower_filter(branch, is_picked, test, LANE(cases->picked)) && lower_note_parents(branch));
    branch->temporaries = cases->temporaries;
    return !body || lower_steps(branch, body);
}

static Pick pick_of(const Operands *operands) {
    Value key = operands->items[0].value;
    return operands->count == 1 || value_is_token(key, "Pick.any") ? PICK_ANY
           : value_is_token(key, "Pick.none")                      ? PICK_NONE
           : value_is_token(key, "Pick.unproductive")              ? PICK_UNPRODUCTIVE
                                                                   : PICK_MATCH;
}

static bool add_option(Lowering *lowering, const Modulator *modulator, Switch *cases,
                       LaneSet *reads) {
    const Operands *operands = &modulator->operands;
    const Operand *key = operands->items;
    bool chooses = step_is(lowering->step, "choose");
    Option option = {pick_of(operands), .body = operands->items[operands->count - 1].traversal};
    const char *fault =
        !option.body              ? "the last argument of option() must be a traversal"
        : !chooses                ? NULL
        : option.pick == PICK_ANY ? "choose() takes one option, so it has no Pick.any; use branch()"
        : key->traversal ? "an option of choose() takes a value, a predicate or a Pick; to test "
                           "with a traversal, use branch()"
                         : NULL;
    if (fault) {
        return syntax_fail(lowering->context, modulator->syntax, ERROR_INVALID, "%s", fault);
    }
    if (option.pick == PICK_MATCH && key->traversal) {
        TRY(lower_exists(lowering, key->traversal, cases->choice, &option.holds));
        *reads |= LANE(option.holds);
    } else if (option.pick == PICK_MATCH) {
        TRY(option.predicate = predicate_of_operand(lowering->arena, key));
    } else if (chooses && cases->has[option.pick]) {
        return true;
    }
    cases->has[option.pick] = true;
    return VECTOR_PUSH(lowering->arena, &cases->options, option);
}

static bool lower_selector(Lowering *lowering, const Step *step, Lane *choice) {
    Traversal *child = step->operands.items->traversal;
    TRY(child || (child = traversal_of_token(lowering->arena, step->syntax, step->operands.items)));
    return lower_first(lowering, child, lowering->object, choice);
}

static bool lower_switch(Lowering *lowering, Step *step) {
    bool chooses = step_is(step, "choose");
    Switch *cases;
    TRY(ALLOCATE_ZEROED(lowering->arena, cases, 1));
    cases->temporaries = lowering->temporaries;
    TRY(lower_selector(lowering, step, &cases->choice));

    LaneSet reads = LANE(cases->choice);
    VECTOR_EACH(modulator, &step->modulators) {
        TRY(strcmp(modulator->name, "option") != 0 ||
            add_option(lowering, modulator, cases, &reads));
    }
    for (Pick pick = PICK_UNPRODUCTIVE; chooses && pick <= PICK_NONE; pick++) {
        TRY(cases->has[pick] || VECTOR_PUSH(lowering->arena, &cases->options, (Option){pick}));
    }
    TRY(lowering_temporary(lowering, &cases->picked));
    TRY(lower_compute(lowering, chooses ? pick_first : pick_all, cases, reads, lowering->object,
                      cases->picked, chooses ? TYPE_BIT(LONG) : TYPE_BIT(LIST)));
    return lower_fork(lowering, cases->options.count, lower_option, cases, true);
}

const StepKind CHOOSE_STEPS[] = {
    {"choose", "traversal/predicate traversal traversal?", NULL,
     "sends a traverser through the second argument if the first holds, or else through the third",
     STEP_KEEPS, .lower = lower_if},
    {"choose", "traversal/T/Column", "option*",
     "sends it through the first option that matches the child's result, or else on as it is",
     STEP_KEEPS, .lower = lower_switch},
    {"branch", "traversal", "option*", "sends it through every option that matches", STEP_KEEPS,
     .lower = lower_switch},
    {NULL},
};
