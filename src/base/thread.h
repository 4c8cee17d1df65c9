/* Starting a thread so that it runs at once. */
#ifndef PDX_BASE_THREAD_H
#define PDX_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The thread may use the same CPUs as its creator. False if the system has no more threads. */
bool pdx_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
