// These stand in front of an MPI's functions. They end the process if a message lies outside
// what MPI_Alloc_mem has given, and keep the bytes that are allocated in the file AUDIT.<pid>:
// now, and at most. A handle is a word here, which holds any ABI's.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef uintptr_t handle;
int PMPI_Alloc_mem(intptr_t, handle, void *);
int PMPI_Free_mem(void *);
int PMPI_Isend(void *, int, handle, int, int, handle, void *);
int PMPI_Irecv(void *, int, handle, int, int, handle, void *);

static struct block { char *start; long bytes; } blocks[1 << 16];
static long count, now, most;

static void fail(const char *what) {
	fprintf(stderr, "%s: the memory is not from MPI_Alloc_mem\n", what);
	_exit(70);
}

static struct block *find(const char *what, char *start, long bytes) {
	for (struct block *b = blocks; b < blocks + count; b++)
		if (b->start <= start && start + bytes <= b->start + b->bytes) return b;
	fail(what);
	return 0;
}

static void add(long bytes) {
	static int file;
	if (!file) {
		char path[4096];
		snprintf(path, sizeof path, "%s.%d", getenv("AUDIT"), getpid());
		file = open(path, O_WRONLY | O_CREAT, 0600);
	}
	now += bytes;
	if (now > most) most = now;
	lseek(file, 0, SEEK_SET);
	dprintf(file, "%20ld %20ld\n", now, most);
}

int MPI_Alloc_mem(intptr_t bytes, handle info, void *result) {
	if (count == sizeof blocks / sizeof *blocks) abort();
	int code = PMPI_Alloc_mem(bytes, info, result);
	blocks[count++] = (struct block){*(char **)result, bytes};
	add(bytes);
	return code;
}

int MPI_Free_mem(void *start) {
	struct block *b = find("MPI_Free_mem", start, 1);
	add(-b->bytes);
	*b = blocks[--count];
	return PMPI_Free_mem(start);
}

int MPI_Isend(void *data, int bytes, handle type, int to, int tag, handle comm, void *request) {
	if (bytes) find("MPI_Isend", data, bytes);
	return PMPI_Isend(data, bytes, type, to, tag, comm, request);
}

int MPI_Irecv(void *data, int bytes, handle type, int from, int tag, handle comm, void *request) {
	if (bytes) find("MPI_Irecv", data, bytes);
	return PMPI_Irecv(data, bytes, type, from, tag, comm, request);
}
