/* Imports files, and tables in memory, into an open database. The calls are collective. */
#ifndef SHOAL_IMPORT_H
#define SHOAL_IMPORT_H

#include "shoal/arrow_files.h"
#include "shoal/embed.h"

/* Does what `shoal import` does with these arguments, without the flags that all commands share.
 * Within a transaction it is one of its statements. All ranks give the same flags; the files are
 * those that any of them names, and every rank must be able to read them.
 *
 * Once it has succeeded, `reader` gets the account on every rank, unless it is NULL. That has a row
 * for each label, with the columns kind, label, read, loaded, updated, rejected and created. */
SHOAL_API bool shoal_import(shoal_database *database, const char *const *arguments, size_t count,
                            const shoal_table *tables, size_t table_count, shoal_reader *reader,
                            void *data);

/* Local. From now on these functions read and write Parquet and Arrow files, in place of the
 * optional module. They must outlive the database. */
SHOAL_API void shoal_use_arrow_files(shoal_database *database, const shoal_arrow_files *files);

#endif
