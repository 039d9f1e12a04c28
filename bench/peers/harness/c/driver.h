// The timing loop of the bare threads, and of compare's other C contestants. It is the twin of compare/step.go:
// both do the same work around a call and must reach the same checksum.
// An order is one line, "call bytes steps still fixed way links".
#include "harness.h"

// In the order of the call constants in compare/cases.go.
enum { BARRIER, ALLREDUCE, IN_PLACE, REDUCE, BCAST, ALLGATHER, ALLTOALL, SENDRECV, PING_PONG, HALO, LOCAL, OVERLAP, VALUE, REGION, EMPTY };

struct job {
	int rank, size, call, way;
	long n; // doubles in one rank's contribution; for HALO, in one edge
	double *src, *dst;
	double *result; // where a call leaves it, which one may change
	long links; // in a microsecond of work
	unsigned long link;
	int alone; // OVERLAP leaves its call out
	int in_place; // the call reads its result where it lies, and leaves the sum in read
	unsigned long read;
	int tuned; // the bare threads spin and reduce as lockstep does on Zen 5
	int passes; // and also pass their staging on
};

// What a contestant supplies.
static void prepare(struct job *j); // collective, and ends with a barrier
static void call(struct job *j, int root);
static void barrier(struct job *j);

static void work(struct job *j) { j->link = chain(j->link, j->links); }

static double steps(struct job *j, long count, long nsrc, long ndst, int still, int fixed) {
	double sum = 0;
	int root = 0, one_buffer = j->call == IN_PLACE || j->call == BCAST || j->call == HALO;
	j->result = one_buffer ? j->src : j->dst;
	long stride = j->call == HALO ? j->n + 2 : LINE; // a halo's faces touch one line in each row
	long first_in = j->call == HALO, first_out = j->call == HALO ? stride - 1 : 0;
	for (long s = 0; s < count; s++) {
		int writes = !still && (j->call != BCAST || j->rank == root);
		int reads = !still && (j->call == BCAST ? j->rank != root : j->call != REDUCE || j->rank == root);
		double v = (s & 63) + j->rank;
		if (writes) write_lines(j->src + first_in, nsrc - first_in, stride, v);
		if (j->alone) work(j);
		else call(j, root);
		if (j->in_place) sum += j->read;
		else if (reads) sum += read_lines(j->result + first_out, ndst - first_out, stride);
		if (!fixed && ++root == j->size) root = 0;
	}
	return sum;
}

// added is the twin of measureAdded in compare/overlap.go.
static double added(struct job *j, long count, double *sum) {
	enum { BATCH = 100 };
	long batches = count / BATCH + 1;
	double *extra = doubles(batches);
	for (long i = 0; i < batches; i++)
		for (j->alone = 0; j->alone < 2; j->alone++) {
			barrier(j);
			double start = nanoseconds(), read = steps(j, BATCH, j->n, j->n, 0, 0);
			barrier(j);
			double took = nanoseconds() - start;
			if (j->alone) extra[i] -= took;
			else extra[i] = took, *sum = read;
		}
	j->alone = 0;
	qsort(extra, batches, sizeof *extra, ascending);
	double each = extra[batches / 2] / BATCH;
	free(extra);
	return (each < 1 ? 1 : each) * count;
}

// A server is one rank's pipes, and its last order.
struct server {
	struct pipes pipes;
	struct job job;
	long count;
	int still, fixed;
};

static struct server open_server(const char *dir, int rank, int size) {
	return (struct server){open_pipes(dir, rank), {.rank = rank, .size = size}};
}

// next_order returns 0 if it is the order to stop.
static int next_order(struct server *s) {
	struct job *j = &s->job;
	long bytes = 0;
	int fields = fscanf(s->pipes.orders, "%d %ld %ld %d %d %d %ld", &j->call, &bytes, &s->count, &s->still, &s->fixed, &j->way, &j->links);
	j->n = bytes / 8;
	return fields == 7;
}

static void obey(struct server *s) {
	_Alignas(128) struct job j = s->job; // on this thread's stack, away from the others'
	long nsrc = j.call == ALLTOALL ? j.n * j.size : j.call == HALO ? (j.n + 2) * (j.n + 2) : j.n;
	long ndst = j.call == ALLGATHER ? j.n * j.size : nsrc;
	j.src = doubles(nsrc), j.dst = doubles(ndst);
	prepare(&j);
	steps(&j, warm_up(s->count), nsrc, ndst, s->still, s->fixed);
	barrier(&j);
	double took, sum = 0;
	if (j.call == OVERLAP) took = added(&j, s->count, &sum);
	else TIME_IN_BATCHES(took, sum, s->count, steps(&j, each, nsrc, ndst, s->still, s->fixed));
	barrier(&j);
	free(j.src), free(j.dst);
	reply(&s->pipes, took, sum);
}

static inline void serve(const char *dir, int rank, int size) {
	for (struct server s = open_server(dir, rank, size); next_order(&s);) obey(&s);
}
