/* A map from host addresses that is read with no lock, since every launch by address reads it. Zero is empty. */
#pragma once

#include <stdbool.h>

typedef struct {
    struct AddressTable *_Atomic table;
} AddressMap;

void *address_map_get(AddressMap *map, const void *key);

/* One writer at a time. A NULL value removes the key. False if memory ran out. */
bool address_map_set(AddressMap *map, const void *key, void *value);
