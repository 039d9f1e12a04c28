// The OpenMP contestant. Its threads stay in one parallel region, but for REGION.
//
// A reduction adds to a shared variable, which the threads then read in place.
// Three take turns, so that the next is cleared with no barrier of its own.
#include "driver.h"
#include <omp.h>

// The variables are static inside their functions, since clang does not make a
// global private in a loop that lies outside its parallel region's text.
static _Thread_local int turn;
enum { FRESH = -1 };

static void barrier(struct job *j) {
#pragma omp barrier
}

static void prepare(struct job *j) {
	turn = FRESH;
	barrier(j);
}

#define PRAGMA(text) _Pragma(#text)

#define REDUCE_VALUE(sum, next)                         \
	if (j->rank == 0) next = 0;                         \
	PRAGMA(omp for schedule(static) reduction(+ : sum)) \
	for (int t = 0; t < j->size; t++) sum += j->src[0]; \
	j->dst[0] = sum;

static void reduce_value(struct job *j) {
	static _Alignas(128) double a, b, c;
	if (turn == FRESH) {
#pragma omp single
		a = 0;
		turn = 0;
	}
	if (turn == 0) { REDUCE_VALUE(a, b) }
	if (turn == 1) { REDUCE_VALUE(b, c) }
	if (turn == 2) { REDUCE_VALUE(c, a) }
}

#define REDUCE_ARRAY(sum, next)                             \
	j->result = sum;                                        \
	memset(next + lo, 0, (hi - lo) * sizeof *next);         \
	PRAGMA(omp for schedule(static) reduction(+ : sum[:n])) \
	for (int t = 0; t < j->size; t++)                       \
		for (long i = 0; i < n; i++) sum[i] += src[i];

// Its return gives back the stack on which the private copy lies.
static __attribute__((noinline)) void reduce_array(struct job *j) {
	static double *a, *b, *c;
	long n = j->n, lo = n * j->rank / j->size, hi = n * (j->rank + 1) / j->size;
	const double *src = j->src;
	if (turn == FRESH) {
#pragma omp single
		free(a), free(b), free(c), a = doubles(n), b = doubles(n), c = doubles(n);
		turn = 0;
	}
	if (turn == 0) { REDUCE_ARRAY(a, b) }
	if (turn == 1) { REDUCE_ARRAY(b, c) }
	if (turn == 2) { REDUCE_ARRAY(c, a) }
}

static void call(struct job *j, int root) {
	switch (j->call) {
	case BARRIER: barrier(j); return;
	case VALUE: reduce_value(j); break;
	case ALLREDUCE: reduce_array(j); break;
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
		regions(warm_up(servers->count), size);
		double took, total = 0;
		TIME_IN_BATCHES(took, total, servers->count, regions(each, size));
		for (int rank = 0; rank < size; rank++) reply(&servers[rank].pipes, took, rank ? 0 : total);
	}
}
