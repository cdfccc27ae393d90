/* What creating a projection needs of the catalog's entries. For catalog.c alone. */
#pragma once

#include "projection/catalog.h"

enum {
    PIN_LENGTH = 16
};

/* What rank 0 holds while a projection is being created, and until its transaction ends. */
typedef struct Claim {
    const Database *database;
    CatalogEntry *entry;
    Arena *arena; /* Closing it withdraws the claim, unless that has been published. */
} Claim;

/* Takes the entry's name, and pins `selection` under the entry's pin. */
MUST_CHECK bool claim_name(Claim *claim, const Manifest *selection, bool replace);

/* Saves the entry as done: at once, or with the transaction if there is one. */
MUST_CHECK bool claim_publish(const Claim *claim);

/* Makes a claim that was published in a transaction last as long as that. */
void claim_prolong(Claim *claim);
