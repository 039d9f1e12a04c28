// The OpenMP contestant. Its threads stay in one parallel region, but for REGION.
//
// A reduction adds to a shared variable, which the threads then read in place.
// Three take turns, so that the next is cleared with no barrier of its own.
#include "driver.h"
#include <omp.h>

static _Alignas(128) double value0, value1, value2; // each on lines of its own
static _Alignas(128) double *array0, *array1, *array2;
static _Thread_local int turn;

static void barrier(struct job *j) {
#pragma omp barrier
}

static void prepare(struct job *j) {
	turn = 0;
#pragma omp single
	{
		free(array0), free(array1), free(array2);
		array0 = doubles(j->n), array1 = doubles(j->n), array2 = doubles(j->n);
		value0 = value1 = value2 = 0;
	}
}

#define PRAGMA(text) _Pragma(#text)

#define REDUCE_VALUE(sum, next)                         \
	if (j->rank == 0) next = 0;                         \
	PRAGMA(omp for schedule(static) reduction(+ : sum)) \
	for (int t = 0; t < j->size; t++) sum += j->src[0]; \
	j->dst[0] = sum

#define REDUCE_ARRAY(sum, next)                             \
	memset(next + lo, 0, (hi - lo) * sizeof *next);         \
	PRAGMA(omp for schedule(static) reduction(+ : sum[:n])) \
	for (int t = 0; t < j->size; t++)                       \
		for (long i = 0; i < n; i++) sum[i] += src[i];      \
	j->result = sum

static void reduce_value(struct job *j) {
	switch (turn) {
	case 0: { REDUCE_VALUE(value0, value1); break; }
	case 1: { REDUCE_VALUE(value1, value2); break; }
	default: { REDUCE_VALUE(value2, value0); }
	}
}

// Each has a function of its own, whose return gives back the private copy's stack.
#define ARRAY_TURN(name, sum, next)                                                   \
	static __attribute__((noinline)) void name(struct job *j) {                       \
		long n = j->n, lo = n * j->rank / j->size, hi = n * (j->rank + 1) / j->size; \
		const double *src = j->src;                                                   \
		REDUCE_ARRAY(sum, next);                                                      \
	}
ARRAY_TURN(reduce_array0, array0, array1)
ARRAY_TURN(reduce_array1, array1, array2)
ARRAY_TURN(reduce_array2, array2, array0)

static void call(struct job *j, int root) {
	switch (j->call) {
	case BARRIER: barrier(j); break;
	case VALUE: reduce_value(j); break;
	case ALLREDUCE: (turn == 0 ? reduce_array0 : turn == 1 ? reduce_array1 : reduce_array2)(j); break;
	}
	turn = turn == 2 ? 0 : turn + 1;
}

// regions is the twin of timeRuns in ours.go.
static double regions(long count, int size) {
	double total = 0;
	for (long i = 0; i < count; i++) {
		double sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum)
		for (int t = 0; t < size; t++) sum += t + 1;
		total += sum;
	}
	return total;
}

int main(int argc, char **argv) {
	int size = omp_get_max_threads();
	struct server *servers = calloc(size, sizeof *servers);
	if (!servers) die("calloc");
	for (int rank = 0; rank < size; rank++) servers[rank] = open_server(argv[1], rank, size);
	for (int serving = 1;;) {
		// Between orders every thread must sleep on its pipe, and not spin in the runtime.
#pragma omp parallel reduction(&& : serving)
		{
			struct server *s = &servers[omp_get_thread_num()];
			while ((serving = next_order(s)) && s->job.call != REGION) obey(s);
		}
		if (!serving) return 0;
		regions(servers->count / 8 + 2, size);
		double start = nanoseconds(), total = regions(servers->count, size), took = nanoseconds() - start;
		for (int rank = 0; rank < size; rank++) reply(&servers[rank], took, rank ? 0 : total);
	}
}
