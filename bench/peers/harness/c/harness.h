// What every C contestant does around its calls. It is the twin of step.go.
//
// Rank r sleeps on the pipe DIR/orders.r. It answers each order on DIR/replies with
// "nanoseconds checksum", and ends at an order that it cannot read.
#pragma once
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LINE = 8 }; // doubles in a cache line

static void die(const char *what) {
	perror(what);
	exit(1);
}

static double *doubles(long n) {
	double *p;
	if (posix_memalign((void **)&p, 4096, (n + LINE) * sizeof *p)) die("posix_memalign");
	return memset(p, 0, n * sizeof *p);
}

static double nanoseconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

static __attribute__((noinline)) unsigned long chain(unsigned long x, long links) {
	for (; links > 0; links--) x = x * x + 3;
	return x;
}

static long warm_up(long count) { return count / 3 + 2; }

static void write_lines(double *in, long n, long stride, double v) {
	long i = 0;
	for (; i + 3 * stride < n; i += 4 * stride) in[i] = v, in[i + stride] = v, in[i + 2 * stride] = v, in[i + 3 * stride] = v;
	for (; i < n; i += stride) in[i] = v;
}

static unsigned long read_lines(const double *doubles, long n, long stride) {
	typedef unsigned long __attribute__((may_alias)) bits;
	const bits *out = (const bits *)doubles;
	unsigned long sum = 0;
	long i = 0;
	for (; i + 3 * stride < n; i += 4 * stride)
		sum += (out[i] >> 44) + (out[i + stride] >> 44) + (out[i + 2 * stride] >> 44) + (out[i + 3 * stride] >> 44);
	for (; i < n; i += stride) sum += out[i] >> 44;
	return sum;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// TIME_IN_BATCHES is the twin of TimeInBatches in step.go. steps is an expression of each.
#define TIME_IN_BATCHES(took, sum, count, steps)                                \
	do {                                                                        \
		double times[63];                                                       \
		long batches = (count) < 8 ? 1 : (count) / 8 < 63 ? (count) / 8 : 63;   \
		long each = (count) / batches & ~1L;                                    \
		for (long i = 0; i < batches; i++) {                                    \
			double start = nanoseconds();                                       \
			sum += (steps);                                                     \
			times[i] = nanoseconds() - start;                                   \
		}                                                                       \
		qsort(times, batches, sizeof *times, ascending);                        \
		took = times[batches / 2] * (count) / each;                             \
	} while (0)

struct pipes {
	FILE *orders, *replies;
};

static struct pipes open_pipes(const char *dir, int rank) {
	struct pipes p;
	char path[4096];
	snprintf(path, sizeof path, "%s/orders.%d", dir, rank);
	if (!(p.orders = fopen(path, "r"))) die(path);
	snprintf(path, sizeof path, "%s/replies", dir);
	if (!(p.replies = fopen(path, "w"))) die(path);
	return p;
}

static void reply(struct pipes *p, double took, double sum) {
	fprintf(p->replies, "%.0f %.0f\n", took, sum);
	fflush(p->replies);
}
