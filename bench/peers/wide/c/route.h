// Route as an MPI programmer would write it: a counting sort, an Alltoall of the counts, and an Alltoallv.
// Its buffers are kept from call to call, and it is told that dst has room.

#define SCATTER(T) for (int i = 0; i < n; i++) ((T *)sorted)[cursors[owners[i]]++] = ((T *)src)[i]

static void route(const struct turn *t, char *dst, char *src) {
	static int size, *tables;
	static char *kept;
	static long capacity;
	if (!tables) {
		MPI_Comm_size(comm, &size);
		if (!(tables = malloc(5 * size * sizeof *tables))) die("malloc");
	}
	if (capacity < (long)t->src * element.size) free(kept), capacity = 2L * t->src * element.size, kept = (char *)doubles(capacity / 8 + 1);

	const int n = t->src, *restrict owners = t->owners;
	int *restrict sends = tables, *restrict cursors = tables + size;
	int *send_starts = tables + 2 * size, *recvs = tables + 3 * size, *recv_starts = tables + 4 * size;
	char *restrict sorted = kept;
	memset(sends, 0, size * sizeof *sends);
	for (int i = 0; i < n; i++) sends[owners[i]]++;
	for (int r = 0, sum = 0; r < size; sum += sends[r++]) cursors[r] = send_starts[r] = sum;
	switch (element.size) {
	case 1: SCATTER(uint8_t); break;
	case 4: SCATTER(float); break;
	case 8: SCATTER(double); break;
	default: SCATTER(double complex);
	}
	MPI_Alltoall(sends, 1, MPI_INT, recvs, 1, MPI_INT, comm);
	for (int r = 0, sum = 0; r < size; sum += recvs[r++]) recv_starts[r] = sum;
	MPI_Alltoallv(sorted, sends, send_starts, element.type, dst, recvs, recv_starts, element.type, comm);
}
