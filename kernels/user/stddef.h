// Stands in for the C library's header in users' kernels. NVRTC has NULL, size_t and ptrdiff_t built in.
#pragma once

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif

// From sys/types.h, which stdlib.h and stdio.h bring along on Linux.
typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;
