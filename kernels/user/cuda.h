// Stands in for the driver's header in users' kernels, which want only this type from it.
#pragma once

typedef struct CUtensorMap_st {
    alignas(128) unsigned long long opaque[16];
} CUtensorMap;
