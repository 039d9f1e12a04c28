// A halo exchange with faces packed by hand. halo.go says which boxes go where.

static inline __attribute__((always_inline)) void copy_rows(const struct transfer *t, char *to, long to_plane, long to_row,
		const char *from, long from_plane, long from_row, size_t bytes) {
	for (long plane = 0, planes = t->planes, rows = t->rows; plane < planes; plane++)
		for (long row = 0; row < rows; row++) memcpy(to + plane * to_plane + row * to_row, from + plane * from_plane + row * from_row, bytes);
}

// copy_box copies a box, each end of which lies in the block or is packed. A program knows its
// type and its width as it is compiled, so short rows are copied with no call.
static void copy_box(const struct transfer *t, char *to, int to_packed, const char *from, int from_packed) {
	long bytes = t->columns * element.size;
	long row[] = {t->row_stride * element.size, bytes}, plane[] = {(long)t->plane_stride * element.size, t->rows * bytes};
#define COPY(n) copy_rows(t, to, plane[to_packed], row[to_packed], from, plane[from_packed], row[from_packed], n)
#define SHORT(n) case n: COPY(n); break;
	switch (bytes) {
	SHORT(1) SHORT(2) SHORT(3) SHORT(4) SHORT(8) SHORT(12) SHORT(16) SHORT(24) SHORT(32) SHORT(48)
	default: COPY(bytes);
	}
}

enum { MOST_TRANSFERS = 26 };

// packed returns a buffer for a transfer's box, to send (0) or to receive (1). It is NULL if the box is one run of memory.
static char *packed(const struct transfer *t, int receives) {
	static struct { char *data; long bytes; } buffers[MOST_TRANSFERS][2], *b;
	long bytes = (long)t->planes * t->rows * t->columns * element.size;
	if (t->planes == 1 && t->rows == 1) return NULL;
	b = &buffers[t - transfers][receives];
	if (b->bytes < bytes) free(b->data), b->data = (char *)doubles(bytes / 8), b->bytes = bytes;
	return b->data;
}

static void halo(char *block) {
	for (const struct transfer *first = transfers, *end = transfers + ntransfers, *last, *t; first < end; first = last) {
		for (last = first; last < end && last->phase == first->phase;) last++;
		if (first->peer == rank) {
			for (t = first; t < last; t++) // the ghosts on one side are the cells on the other
				copy_box(t, block + t->recv_at * element.size, 0, block + last[first - t - 1].send_at * element.size, 0);
			continue;
		}
		MPI_Request requests[2 * MOST_TRANSFERS], *request = requests;
		for (t = first; t < last; t++)
			MPI_Irecv(packed(t, 1) ?: block + t->recv_at * element.size, t->planes * t->rows * t->columns, element.type, t->peer, t->recv_tag, comm, request++);
		for (t = first; t < last; t++) {
			char *face = block + t->send_at * element.size, *buffer = packed(t, 0);
			if (buffer) copy_box(t, buffer, 1, face, 0);
			MPI_Isend(buffer ?: face, t->planes * t->rows * t->columns, element.type, t->peer, t->send_tag, comm, request++);
		}
		MPI_Waitall(request - requests, requests, MPI_STATUSES_IGNORE);
		for (t = first; t < last; t++)
			if (packed(t, 1)) copy_box(t, block + t->recv_at * element.size, 0, packed(t, 1), 1);
	}
}
