/* Shoal loads this module into a namespace of its own (dlmopen), where it has a second copy of the
 * C library. It is called on threads that the first copy made. This bridges the two. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* To be called before a thread does anything else in the module. */
void thread_enter_module(void);

#ifdef __cplusplus
}
#endif
