// Ghosts packed by hand, with Irecv, Isend and Waitall. ghosts.go says which elements go where.
// One run is sent or filled in place, and the loops know their type and which side is consecutive.

// EACH_PAIR does a statement on the elements d and s of each pair of the move m, from src to dst.
#define EACH_PAIR(T, statement) { \
	T *restrict out = (T *)dst; \
	const T *restrict in = (const T *)src; \
	const int n = m->n, run = m->run, *restrict to = m->to, *restrict from = m->from; \
	if (run > 1) \
		for (int first = 0; first < n; first += run) \
			PAIRS(T, statement, n - first < run ? n - first : run, to[first] + i, from[first] + i) \
	else if (m->to_run == n) PAIRS(T, statement, n, to[0] + i, from[i]) \
	else if (m->from_run == n) PAIRS(T, statement, n, to[i], from[0] + i) \
	else PAIRS(T, statement, n, to[i], from[i]) \
}
#define PAIRS(T, statement, count, into, outof) \
	for (long i = 0, end = count; i < end; i++) { T *d = out + (into), s = in[outof]; statement; }

static void copy_move(const struct move *m, char *dst, const char *src) {
	switch (element.size) {
	case 1: EACH_PAIR(uint8_t, *d = s) break;
	case 4: EACH_PAIR(float, *d = s) break;
	case 8: EACH_PAIR(double, *d = s) break;
	default: EACH_PAIR(double complex, *d = s)
	}
}

static void fold_move(const struct move *m, char *dst, const char *src) {
#define FOLD(T, datatype) \
	if (element.type == datatype && op == MPI_SUM) EACH_PAIR(T, *d += s) \
	else if (element.type == datatype) EACH_PAIR(T, *d = *d > s ? *d : s) else
	FOLD(double, MPI_DOUBLE) FOLD(float, MPI_FLOAT) FOLD(int64_t, MPI_INT64_T) FOLD(int32_t, MPI_INT32_T) FOLD(uint8_t, MPI_UINT8_T)
	EACH_PAIR(double complex, *d += s)
}

// trade_buffer returns room for n elements of a trade, to send (0) or to receive (1).
static char *trade_buffer(int trade, int receives, long n) {
	static struct { char *data; long bytes; } buffers[MOST_TRADES][2], *b;
	b = &buffers[trade][receives];
	if (b->bytes < n * element.size) free(b->data), b->bytes = n * element.size, b->data = (char *)doubles(b->bytes / 8 + 1);
	return b->data;
}

static void ghosts(char *dst, char *src, int reduces) {
	MPI_Request requests[2 * MOST_TRADES], *request = requests;
	char *arrived[MOST_TRADES]; // or NULL, if it comes in place
	for (int i = 0; i < ntrades; i++) {
		const struct trade *t = &trades[i];
		arrived[i] = t->peer == rank ? src : !reduces && t->unpack.run == t->unpack.n ? NULL : trade_buffer(i, 1, t->received);
		if (t->peer != rank) MPI_Irecv(arrived[i] ?: dst + (long)t->unpack.to[0] * element.size, t->received, element.type, t->peer, 0, comm, request++);
	}
	for (int i = 0; i < ntrades; i++) {
		const struct trade *t = &trades[i];
		if (t->peer == rank) continue;
		char *message = src + (long)t->pack.from[0] * element.size;
		if (t->pack.run != t->pack.n) copy_move(&t->pack, message = trade_buffer(i, 0, t->pack.n), src);
		MPI_Isend(message, t->pack.n, element.type, t->peer, 0, comm, request++);
	}
	MPI_Waitall(request - requests, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < ntrades; i++)
		if (arrived[i]) (reduces ? fold_move : copy_move)(&trades[i].unpack, dst, arrived[i]);
}
