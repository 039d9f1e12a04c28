// Two pinned threads with no checks and no matching: what the hardware allows.
// Every race measures the distance between the cores with them. Command compare also races
// them: each case can cross in several ways, and it keeps the fastest.
#include "driver.h"
#include <pthread.h>
#include <sched.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { PULL, PUSH, STREAM, STAGE, BORROW, BORROW_ADOPT, BORROW_COPY, TUNED_PUSH, TUNED_STAGE, TUNED_PASS };
enum { STAGED = 8192, TILE = 1024, PIECE = 2048 }; // doubles

static struct {
	_Alignas(128) long seq;
	double data[STAGED];
} slots[2][2];
static struct { _Alignas(4096) double data[STAGED + 512]; } passed[2]; // with a page between
static struct { _Alignas(128) struct job *job; } jobs[2];
static _Thread_local long seq;
static _Thread_local double *their_src, *their_dst;

static void barrier(struct job *j) {
	seq++;
	__atomic_store_n(&slots[j->rank][seq & 1].seq, seq, __ATOMIC_RELEASE);
	while (__atomic_load_n(&slots[!j->rank][seq & 1].seq, __ATOMIC_ACQUIRE) != seq) {
#ifdef __x86_64__
		int word;
		if (j->tuned) __asm__ volatile("xchg %%eax, %0" : "=m"(word) : : "eax");
		else _mm_pause();
#endif
	}
}

static void prepare(struct job *j) {
	jobs[j->rank].job = j;
	j->in_place = j->way >= BORROW && j->way <= BORROW_COPY;
	j->tuned = j->way >= TUNED_PUSH;
	j->passes = j->way == TUNED_PASS || j->way == BORROW_COPY;
	if (j->tuned) j->way = j->way == TUNED_PUSH ? PUSH : STAGE;
	barrier(j);
	their_src = jobs[!j->rank].job->src, their_dst = jobs[!j->rank].job->dst;
	barrier(j);
}

static void add(double *dst, const double *a, const double *b, long n) {
#pragma GCC ivdep
	for (long i = 0; i < n; i++) dst[i] = a[i] + b[i];
}

static void push(int way, double *dst, const double *src, long n) {
#ifdef __x86_64__
	if (way == STREAM && n % LINE == 0) {
		for (long i = 0; i < n; i += 2) _mm_stream_pd(dst + i, _mm_load_pd(src + i));
		_mm_sfence();
		return;
	}
	if (way == PUSH) {
		n *= 8;
		__asm__ volatile("rep movsb" : "+D"(dst), "+S"(src), "+c"(n) : : "memory");
		return;
	}
#endif
	memcpy(dst, src, n * 8);
}

// staged sends n doubles through the slots, and returns what the peer sent.
static double *staged(struct job *j, const double *src, long n) {
	if (j->passes) { // each sends in the buffer that it last read
		memcpy(passed[(j->rank ^ (seq + 1)) & 1].data, src, n * 8);
		barrier(j);
		return passed[(!j->rank ^ seq) & 1].data;
	}
	memcpy(slots[j->rank][(seq + 1) & 1].data, src, n * 8);
	barrier(j);
	return slots[!j->rank][seq & 1].data;
}

static void reduce(struct job *j, int root) {
	long n = j->n, me = j->rank, lo = me ? n / 2 : 0, hi = me ? n : n / 2;
	int all = j->call != REDUCE;
	double *mine = j->call == IN_PLACE ? j->src : j->dst, *theirs = j->call == IN_PLACE ? their_src : their_dst;
	if (j->way == STAGE) {
		double *got = staged(j, j->src, all || me != root ? n : 0);
		if (all || me == root) add(mine, j->src, got, n);
		return;
	}
	double *operand = their_src;
	barrier(j);
	if (j->tuned) { // each sets out the other's operands where the result is first needed
		long other = me ? 0 : hi;
		double *set_out = all || me == root ? mine : theirs, *first = all || me != root ? theirs : mine;
		if (set_out != j->src) {
			push(PUSH, set_out + other, j->src + other, n - (hi - lo));
			barrier(j);
		}
		for (long i = lo; i < hi; i += TILE) {
			long m = hi - i < TILE ? hi - i : TILE;
			add(first + i, j->src + i, first + i, m);
			if (all) memcpy(mine + i, first + i, m * 8);
		}
		barrier(j);
		return;
	}
	if (j->way != PULL && j->call == ALLREDUCE) { // the operands go to the slice's owner first
		push(j->way, theirs + (me ? 0 : hi), j->src + (me ? 0 : hi), n - (hi - lo));
		barrier(j);
		operand = mine;
	}
	_Alignas(64) double tile[TILE];
	for (long i = lo; i < hi; i += TILE) {
		long m = hi - i < TILE ? hi - i : TILE;
		double *out = all || me == root ? mine + i : j->way == PULL ? theirs + i : tile;
		add(out, j->src + i, operand + i, m);
		if (all || out == tile) push(j->way, theirs + i, out, m);
	}
	barrier(j);
}

static void bcast(struct job *j, int root) {
	long n = j->n, half = n / 2 / LINE * LINE;
	if (j->way == STAGE) {
		double *got = staged(j, j->src, j->rank == root ? n : 0);
		if (j->rank != root) memcpy(j->src, got, n * 8);
		return;
	}
	barrier(j);
	if (j->rank == root) push(j->way, their_src, j->src, half);
	else memcpy(j->src + half, their_src + half, (n - half) * 8);
	barrier(j);
}

static void exchange(struct job *j) {
	long n = j->n, me = j->rank, other = !me;
	long from = j->call == ALLTOALL ? n : 0, to = j->call == SENDRECV ? 0 : n; // strides between blocks
	if (j->way == STAGE) {
		memcpy(j->dst + other * to, staged(j, j->src + other * from, n), n * 8);
	} else {
		barrier(j);
		if (j->way == PULL) memcpy(j->dst + other * to, their_src + me * from, n * 8);
		else push(j->way, their_dst + me * to, j->src + other * from, n);
	}
	if (to) push(j->way == STREAM ? STREAM : PULL, j->dst + me * to, j->src + me * from, n);
	if (j->way != STAGE) barrier(j);
}

// adopt takes each line as a writer would, by a store whose mask is empty. On Zen 5 the
// owner gets such a line back sooner than one that was only read.
static void adopt(const double *lines, long n) {
#ifdef __AVX__
	for (long i = 0; i < n; i += LINE)
		__asm__ volatile("vxorpd %%xmm0, %%xmm0, %%xmm0; vmaskmovpd %%xmm0, %%xmm0, (%0)" : : "r"(lines + i) : "xmm0");
#endif
}

static unsigned long read_peers(struct job *j, const double *lines, long n) {
	if (j->way != BORROW_ADOPT) return read_lines(lines, n, LINE);
	unsigned long sum = 0;
	for (long i = 0; i < n; i += PIECE) {
		long m = n - i < PIECE ? n - i : PIECE;
		adopt(lines + i, m);
		sum += read_lines(lines + i, m, LINE);
	}
	return sum;
}

// borrow is the twin of compare/inplace.go. A copy is of all of src, since Borrow cannot know what will be read.
static void borrow(struct job *j, int root) {
	long n = j->n, me = j->rank, start = j->call == ALLTOALL ? me * n : 0;
	long own = -me * n & (LINE - 1), theirs = -!me * n & (LINE - 1);
	int own_first = j->way == BORROW_ADOPT && j->call != BCAST;
	const double *peers = their_src;
	if (own_first) j->read = read_lines(j->src + start + own, n - own, LINE);
	if (j->way == BORROW_COPY) peers = staged(j, j->src, j->call == ALLTOALL ? 2 * n : j->call == BCAST && me != root ? 0 : n);
	else barrier(j);
	if (j->call == BCAST) j->read = me == root ? 0 : read_peers(j, peers, n);
	else {
		if (!own_first) j->read = read_lines(j->src + start + own, n - own, LINE);
		j->read += read_peers(j, peers + start + theirs, n - theirs);
	}
	if (j->way != BORROW_COPY) barrier(j);
}

static void call(struct job *j, int root) {
	if (j->in_place) return borrow(j, root);
	switch (j->call) {
	case BARRIER: barrier(j); break;
	case ALLREDUCE: case IN_PLACE: case REDUCE: case VALUE: reduce(j, root); break;
	case BCAST: bcast(j, root); break;
	case OVERLAP: reduce(j, root), work(j); break;
	case EMPTY: break;
	default: exchange(j);
	}
}

static char **args; // DIR, and the two CPUs

static void *thread(void *arg) {
	long rank = (long)arg;
	cpu_set_t set;
	CPU_ZERO(&set);
	CPU_SET(atoi(args[1 + rank]), &set);
	if (sched_setaffinity(0, sizeof set, &set)) die("sched_setaffinity");
	serve(args[0], rank, 2);
	return NULL;
}

int main(int argc, char **argv) {
	pthread_t other;
	args = argv + 1;
	if (pthread_create(&other, NULL, thread, (void *)1)) die("pthread_create");
	thread(0);
	return pthread_join(other, NULL);
}
