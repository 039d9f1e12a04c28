// One rank of an MPI. It is the twin of worker.go, and follows the plan that plan.go encodes.
#include "harness.h"
#include <complex.h>
#include <mpi.h>
#include <stdint.h>

struct blocks {
	int *lengths, *starts;
};

struct turn {
	int n, root, src, dst, written, read;
	struct blocks sends, recvs;
	int *owners;
};

// A transfer's boxes have so many planes, rows and columns. Places and strides are in elements.
struct transfer {
	int phase, peer, send_tag, recv_tag, send_at, recv_at, planes, rows, columns, plane_stride, row_stride;
};

// A move takes element from[i] to to[i], in runs of so many. The first to_run of to are consecutive, and the first from_run of from.
struct move {
	int n, run, to_run, from_run, *to, *from;
};

// A trade is a rank's part in an exchange of ghosts with one peer, which may be itself.
struct trade {
	int peer, received;
	struct move pack, unpack;
};
enum { MOST_TRADES = 3 };

typedef void call(const struct turn *t, char *dst, char *src);

struct element {
	const char *name;
	MPI_Datatype type;
	int size;
	void (*set)(void *data, long i, int v);
	int (*get)(const void *data, long i);
	MPI_User_function *plus;
};

// The order in hand.
static int rank, at, hopped, dst_at, room, hop, lap, links, spread, window, next, prev, peer;
static int dims, *sides, *periodic, nturns, turn, nwritten, *written, nread, *read_words, ntransfers, ntrades;
static struct trade trades[MOST_TRADES];
static struct turn *turns;
static struct transfer *transfers;
static struct element element;
static union { unsigned long bits; double value; } values[2];
static call *the_call;
static MPI_Comm comm; // the world, laid out as the case's grid if it has one
static MPI_Op op;
static double *arena;

static int *unread; // the rest of the order's numbers
static int *take(int n) { return (unread += n) - n; }

static struct blocks take_blocks(void) {
	int n = *take(1), *lengths = take(n);
	return (struct blocks){lengths, take(n)};
}

static struct move take_move(void) {
	int *f = take(4), *to = take(f[0]);
	return (struct move){f[0], f[1], f[2], f[3], to, take(f[0])};
}

static void take_trades(void) {
	int numbers = *take(1), *end = unread + numbers;
	for (ntrades = 0; unread < end;) {
		struct trade *t = &trades[ntrades++];
		t->peer = *take(1), t->received = *take(1), t->pack = take_move(), t->unpack = take_move();
	}
}

static void take_plan(void) {
	int *fields[] = {&at, &dst_at, &room, &hop, &lap, &links, &spread, &window, &next, &prev, &peer, &dims};
	for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) *fields[i] = *take(1);
	hopped = at;
	sides = take(dims), periodic = take(dims);
	nturns = *take(1), turn = 0;
	if (!(turns = realloc(turns, nturns * sizeof *turns))) die("realloc");
	for (struct turn *t = turns; t < turns + nturns; t++) {
		int *f = take(6);
		*t = (struct turn){f[0], f[1], f[2], f[3], f[4], f[5]};
		t->sends = take_blocks(), t->recvs = take_blocks();
		int routed = *take(1);
		t->owners = take(routed);
	}
	nwritten = *take(1), written = take(nwritten);
	nread = *take(1), read_words = take(nread);
	take_trades();
	ntransfers = *take(1), transfers = (struct transfer *)unread;
	static long lines;
	if (lines < lap + room) free(arena), lines = lap + 2 * room, arena = doubles(lines * LINE);
}

static void wipe(void) {
	MPI_Barrier(MPI_COMM_WORLD);
	memset(arena + at * LINE, 0, room * LINE * sizeof *arena);
	MPI_Barrier(MPI_COMM_WORLD);
}

// scatter is the twin of plan.go's.
static int scatter(int line) {
	unsigned page = line / 64;
	return line ^ (page * page * 0x9e3779b1u >> 27) * 2;
}

static double steps(long count) {
	static volatile unsigned long link;
	unsigned long bits = 0;
	for (; count > 0; count--) {
		const struct turn *t = &turns[turn];
		double v = values[count & 1].value, *src = arena + at * LINE, *dst = src + dst_at * LINE;
		write_lines(src, t->written, LINE, v);
		for (int i = 0; i < nwritten; i++) src[written[i]] = v;
		if (links) link = chain(count, links);
		the_call(t, (char *)dst, (char *)src);
		bits += read_lines(dst, t->read, LINE);
		for (int i = 0; i < nread; i++) bits += read_lines(src + read_words[i], 1, LINE);
		if (hop) hopped = (hopped + hop) & (lap - 1), at = scatter(hopped);
		if (++turn == nturns) turn = 0;
	}
	return bits;
}

static void measure(struct pipes *pipes, long count) {
	double took, sum = 0;
	wipe();
	steps(2 * count);
	MPI_Barrier(MPI_COMM_WORLD);
	TIME_IN_BATCHES(took, sum, count, steps(each));
	wipe();
	reply(pipes, took, sum);
}

// The inputs and the digest are those of model.go.
static void check(struct pipes *pipes) {
	enum { CHECKED_CALLS = 2 };
	uint64_t digest = rank;
	steps(4);
	for (int k = 0; k < CHECKED_CALLS; k++) {
		wipe();
		const struct turn *t = &turns[k % nturns];
		double *src = arena + at * LINE, *dst = src + dst_at * LINE;
		uint32_t factor = 0x9e3779b1u + (CHECKED_CALLS * rank + k) * 0x85ebca6au;
		for (int i = 0; i < t->src; i++) element.set(src, i, 1 + (((i + 1) * factor >> 16) * spread >> 16));
		the_call(t, (char *)dst, (char *)src);
		for (int i = 0; i < t->dst; i++) digest = (digest + (uint8_t)element.get(dst, i) + 1) * 0x9e3779b97f4a7c15u;
	}
	wipe();
	reply(pipes, 0, digest >> 28);
}
