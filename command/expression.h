/* Statements that are Groovy's expressions: assignments, arithmetic, and the methods of results. */
#pragma once

#include "command/statement.h"

/* The one link of such a statement is the expression. */
extern const StatementKind EXPRESSION_STATEMENT;

/* Local. Whether a tree, with its variables substituted, is such a statement rather than a chain of
 * UQL or Gremlin. */
bool expression_is_statement(const Syntax *node);
