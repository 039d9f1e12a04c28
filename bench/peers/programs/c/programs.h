// What the programs share.
#pragma once
#include "harness.h"
#include <math.h>
#include <omp.h>
#include <stdint.h>

static double started; // a program sets it again, after work that is not to count

// finish stops the clock, and prints the time and the answer.
static void finish(const double *answer, int n) {
	printf("%.0f", nanoseconds() - started);
	for (int i = 0; i < n; i++) printf(" %.17g", answer[i]);
	puts("");
}

// NEW returns n zeros that start a cache line, and whose pages are not yet touched. They are never freed.
#define NEW(type, n) ((type *)zeros((n) * sizeof(type)))

static void *zeros(size_t bytes) {
	char *p = calloc(bytes + 64, 1);
	if (!p) die("calloc");
	return p + (-(uintptr_t)p & 63);
}

struct span {
	int lo, hi;
};

// share returns the calling thread's block of n, as topo.Block cuts them.
static struct span share(int n) {
	int i = omp_get_thread_num(), each = n / omp_get_num_threads(), more = n % omp_get_num_threads();
	int lo = i * each + (i < more ? i : more);
	return (struct span){lo, lo + each + (i < more)};
}

// A thread publishes a number in its own cache line. Two sets take turns, so one barrier is enough.
struct slot {
	_Alignas(128) double value;
	int index;
};
static struct slot *slots;

static void make_slots(void) { slots = aligned_alloc(128, 2 * omp_get_max_threads() * sizeof *slots); }

// publish returns all the threads' slots, once each has filled its own.
static const struct slot *publish(double value, int index) {
	static _Thread_local int turn;
	struct slot *all = slots + (turn ^= 1) * omp_get_num_threads();
	all[omp_get_thread_num()].value = value, all[omp_get_thread_num()].index = index;
#pragma omp barrier
	return all;
}
