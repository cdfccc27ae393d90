#include "compute/vector/encoding.h"

#include "base/compare.h"
#include "base/datetime.h"
#include "base/number.h"

#include "base/sort.h"
#include <math.h>

bool encoding_set_dictionary(Encoding *encoding, Arena *arena, Arena *scratch, const Text *texts,
                             size_t count, uint32_t **codes) {
    uint32_t *order;
    Value *values;
    TRY((order = sort_identity(scratch, count)) && ALLOCATE(scratch, *codes, count) &&
        ALLOCATE_ZEROED(arena, values, count + 1));
    sort_indexes(order, count, sort_order_of_texts, texts);
    for (uint32_t i = 0; i < count; i++) {
        values[i + 1] = value_of_text(VALUE_STRING, texts[order[i]]);
        values[i + 1].variant = encoding->variant;
        TRY(value_keep(arena, &values[i + 1]));
        (*codes)[order[i]] = i + 1;
    }
    encoding->type = VALUE_STRING;
    encoding->dictionary = values;
    encoding->most = count;
    return true;
}

Value encoding_decode(const Encoding *encoding, Code code) {
    if (code == NO_CODE) {
        return ABSENT_VALUE;
    }
    if (encoding->dictionary) {
        return encoding->dictionary[code];
    }
    if (encoding_is_real(encoding)) {
        return (encoding->type == VALUE_FLOAT ? value_of_float : value_of_double)(code_real(code));
    }

    int64_t integer = code_integer(encoding, code);
    Value value = encoding->type == VALUE_DATETIME ? datetime_of_milliseconds(integer)
                                                   : value_of_integer(encoding->type, integer);
    while (encoding->widens && !integer_fits(integer, value.type)) {
        value.type++;
    }
    value.variant = encoding->variant;
    return value;
}

void encoding_ordered_codes(const Encoding *encoding, Code *first, Code *last) {
    *first = encoding_is_real(encoding) ? code_of_real(-INFINITY) : 1;
    *last = encoding_is_real(encoding) ? code_of_real(INFINITY) : encoding->most;
}

Code encoding_seek(const Encoding *encoding, Value value, bool beyond) {
    Code low;
    Code last;
    encoding_ordered_codes(encoding, &low, &last);
    for (uint64_t count = last - low + 1; count > 0;) {
        uint64_t half = count / 2;
        bool before = value_compare(encoding_decode(encoding, low + half), value) < beyond;
        low += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return low;
}

Code encoding_find_number(const Encoding *encoding, Value number) {
    if (!encoding_is_number(encoding) || !(value_is_integer(number) || value_is_real(number))) {
        return NO_CODE;
    }
    Code code = encoding_is_real(encoding)
                    ? code_of_real(value_is_real(number) ? number.real : (double)number.integer)
                    : encoding_seek(encoding, number, false);
    return code <= encoding->most && value_equal(encoding_decode(encoding, code), number) ? code
                                                                                          : NO_CODE;
}
