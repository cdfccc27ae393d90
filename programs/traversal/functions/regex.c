#include "programs/traversal/functions/regex.h"

#include "programs/traversal/functions/regex_translation.h"
#include "programs/traversal/functions/unicode.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <utf8proc.h>

enum {
    MOST_HEAP_KILOBYTES = 64 * 1024,
    LONGEST_CAUSE = 256,
};

struct Regex {
    Context *context;
    const Syntax *syntax;
    pcre2_code *code;
    pcre2_match_context *limits;
};

static void free_regex(void *resource) {
    Regex *regex = resource;
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
}

static bool refuse(const Regex *regex, ErrorKind kind, const char *what, int error) {
    PCRE2_UCHAR cause[LONGEST_CAUSE];
    pcre2_get_error_message(error, cause, sizeof cause);
    return syntax_fail(regex->context, regex->syntax, kind, "%s: %s", what, cause);
}

/* The character that ends at `*offset`, which moves to its start; or -1 if there is none. */
static int32_t character_before(Text text, size_t *offset) {
    int32_t character = -1;
    size_t end = *offset;
    while (*offset && utf8_continues(text.data[--*offset])) {
    }
    utf8proc_iterate((const uint8_t *)text.data + *offset, (utf8proc_ssize_t)(end - *offset),
                     &character);
    return character;
}

static bool is_mark(int32_t character) {
    return utf8proc_category(character) == UTF8PROC_CATEGORY_MN;
}

/* For Java's \b, unlike its \w, a word has the letters and digits of all scripts, with the
 * non-spacing marks that follow them, and underscores. */
static bool is_word_boundary(Text text, size_t offset) {
    int32_t after = -1;
    utf8proc_iterate((const uint8_t *)text.data + offset, (utf8proc_ssize_t)(text.length - offset),
                     &after);
    int32_t before = character_before(text, &offset);
    if (is_mark(after)) {
        return before == '_';
    }
    int32_t base = before;
    while (is_mark(base)) {
        base = character_before(text, &offset);
    }
    return (before == '_' || unicode_is_letter_or_digit(base)) !=
           (after == '_' || unicode_is_letter_or_digit(after));
}

static bool ends_with_any_case(Text text, Text end) {
    if (text.length < end.length) {
        return false;
    }
    text = text_from(text, text.length - end.length);
    for (size_t i = 0; i < end.length; i++) {
        if (tolower((unsigned char)text.data[i]) != tolower((unsigned char)end.data[i])) {
            return false;
        }
    }
    return true;
}

/* 0 lets the match go on, and 1 makes it backtrack. */
static int answer_callout(pcre2_callout_block *block, void *code) {
    Text subject = {(const char *)block->subject, block->subject_length};
    size_t position = block->current_position;
    RegexCallout callout = block->callout_string[0];
    if (callout == CALLOUT_WORD_BOUNDARY || callout == CALLOUT_NO_WORD_BOUNDARY) {
        return is_word_boundary(subject, position) != (callout == CALLOUT_WORD_BOUNDARY);
    }
    size_t number = (size_t)pcre2_substring_number_from_name(code, block->callout_string + 1);
    const size_t *group = &block->offset_vector[2 * number];
    if (callout == CALLOUT_AT_GROUP) {
        return position != group[0];
    }
    return !ends_with_any_case((Text){subject.data, position},
                               (Text){subject.data + group[0], group[1] - group[0]});
}

static bool compile(Arena *arena, const Syntax *syntax, Text pattern, uint32_t options,
                    const Regex **compiled) {
    Regex *regex;
    TRY(*compiled = ALLOCATE(arena, regex, 1));
    *regex = (Regex){arena_context(arena), syntax};
    TRY(arena_defer(arena, free_regex, regex));

    Arena *scratch = arena_child(arena);
    RegexTranslation translation;
    TRY(scratch && regex_translate(scratch, syntax, pattern, &translation));

    /* PCRE2 overlooks callouts when it decides that a repeat need never give anything back. */
    options |= PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
               (translation.has_callouts ? PCRE2_NO_AUTO_POSSESS : 0);
    Text text = translation.pattern;
    int error;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)(text.length ? text.data : ""), text.length, options,
                                &error, &offset, NULL);
    arena_close(scratch);
    TRY(regex->code || refuse(regex, ERROR_LIMIT, "cannot compile this pattern", error));
    TRY((regex->limits = pcre2_match_context_create(NULL)) ||
        refuse(regex, ERROR_LIMIT, "cannot compile this pattern", PCRE2_ERROR_NOMEMORY));
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KILOBYTES);
    pcre2_set_callout(regex->limits, answer_callout, regex->code);
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    return true;
}

bool regex_compile(Arena *arena, const Syntax *syntax, Text pattern, const Regex **compiled) {
    return compile(arena, syntax, pattern, 0, compiled);
}

bool regex_compile_whole(Arena *arena, const Syntax *syntax, Text pattern, const Regex **compiled) {
    return compile(arena, syntax, pattern, PCRE2_ANCHORED | PCRE2_ENDANCHORED, compiled);
}

bool regex_search(const Regex *regex, Text text, bool *found) {
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.length ? text.data : "");
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int outcome = match ? pcre2_match(regex->code, subject, text.length, 0, 0, match, regex->limits)
                        : PCRE2_ERROR_NOMEMORY;

    /* Compiled code has a small stack, which a group that repeats over a long text outgrows. */
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT) {
        outcome =
            pcre2_match(regex->code, subject, text.length, 0, PCRE2_NO_JIT, match, regex->limits);
    }
    pcre2_match_data_free(match);
    *found = outcome >= 0;
    return outcome >= PCRE2_ERROR_NOMATCH ||
           refuse(regex, ERROR_LIMIT,
                  "this pattern backtracks too much; avoid repeats within repeats", outcome);
}
