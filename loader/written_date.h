/* Dates as people and spreadsheets write them. Everything is local. */
#pragma once

#include "base/value.h"

/* Reads 2024-01-31, 31 Jan 2024, January 31, 2024 and 31.01.2024, and with the help of `day_first`
 * 31/01/2024 or 1/31/24; each with or without a time, which may end in AM or PM. */
bool date_read(Text text, bool day_first, Value *datetime);
