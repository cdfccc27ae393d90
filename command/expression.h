/* Statements that are Groovy's expressions: assignments, arithmetic, and the methods of results. */
#pragma once

#include "command/statement.h"

/* The one link of such a statement is the expression. */
extern const StatementKind EXPRESSION_STATEMENT;

/* Local. Whether a tree is one, once its variables are substituted, and no chain of UQL or Gremlin.
 */
bool expression_is_statement(const Syntax *node);
