// The twin of delays.go. An order is one line, "name repeats microseconds", and its answer is the median.
#include "harness.h"
#include <mpi.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { ISEND_BYTES = 256 << 10, COMPUTING_NS = 50000000, STALLED_BYTES = 4 << 20, ROUND_TRIPS = 20 };

static int rank;
static char *buffer;

static void compute(double ns) {
	for (double end = nanoseconds() + ns; nanoseconds() < end;) {}
}

static double processor_time(void) {
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

static double late(double ns) {
	double entered = 0, last;
	if (rank == 1) compute(ns), entered = nanoseconds();
	MPI_Allreduce(&entered, &last, 1, MPI_DOUBLE, MPI_MAX, WORLD);
	return nanoseconds() - last;
}

static double busySender(double ns) {
	if (rank == 0) {
		MPI_Request request;
		MPI_Isend(buffer, ISEND_BYTES, MPI_BYTE, 1, 0, WORLD, &request);
		compute(COMPUTING_NS);
		MPI_Wait(&request, IGNORE);
		return 0;
	}
	compute(ns);
	double posted = nanoseconds();
	MPI_Recv(buffer, ISEND_BYTES, MPI_BYTE, 0, 0, WORLD, IGNORE);
	return nanoseconds() - posted;
}

static double waiting(double ns) {
	if (rank == 1) usleep(ns / 1000);
	double before = processor_time();
	MPI_Barrier(WORLD);
	return processor_time() - before;
}

static long stalled_pid;
static void resume(int unused) { kill(stalled_pid, SIGCONT); }

static int is_stopped(long pid) {
	char path[64], text[512] = "";
	snprintf(path, sizeof path, "/proc/%ld/stat", pid);
	FILE *file = fopen(path, "r");
	if (!file || !fgets(text, sizeof text, file)) die(path);
	fclose(file);
	return strstr(text, ") T ") != NULL;
}

static double stalled(double ns) {
	MPI_Request request;
	long word = getpid();
	double slowest = 0;
	switch (rank) {
	case 2:
		MPI_Send(&word, 1, MPI_LONG, 1, 0, WORLD);
		MPI_Isend(buffer, STALLED_BYTES, MPI_BYTE, 0, 1, WORLD, &request);
		MPI_Send(&word, 1, MPI_LONG, 0, 0, WORLD), MPI_Recv(&word, 1, MPI_LONG, 0, 0, WORLD, IGNORE);
		raise(SIGSTOP);
		MPI_Wait(&request, IGNORE);
		break;
	case 0:
		MPI_Irecv(buffer, STALLED_BYTES, MPI_BYTE, 2, 1, WORLD, &request);
		for (int i = 0; i <= ROUND_TRIPS; i++) {
			int peer = i == 0 ? 2 : 1;
			MPI_Recv(&word, 1, MPI_LONG, peer, 0, WORLD, IGNORE), MPI_Send(&word, 1, MPI_LONG, peer, 0, WORLD);
		}
		MPI_Wait(&request, IGNORE);
		break;
	case 1:
		MPI_Recv(&stalled_pid, 1, MPI_LONG, 2, 0, WORLD, IGNORE);
		while (!is_stopped(stalled_pid)) usleep(1000);
		signal(SIGALRM, resume), ualarm(ns / 1000, 0);
		for (int i = 0; i < ROUND_TRIPS; i++) {
			double start = nanoseconds();
			MPI_Send(&word, 1, MPI_LONG, 0, 0, WORLD), MPI_Recv(&word, 1, MPI_LONG, 0, 0, WORLD, IGNORE);
			double took = nanoseconds() - start;
			if (took > slowest) slowest = took;
		}
		ualarm(0, 0), resume(0);
	}
	return slowest;
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	buffer = (char *)doubles(STALLED_BYTES / 8);
	struct { const char *name; double (*once)(double ns); } trials[] = {{"late", late}, {"busySender", busySender}, {"waiting", waiting}, {"stalled", stalled}};
	struct pipes pipes = open_pipes(argv[1], rank);
	char name[32];
	for (long repeats, us; fscanf(pipes.orders, "%31s%*[ ]%ld %ld", name, &repeats, &us) == 3;) {
		size_t k = 0;
		while (strcmp(trials[k].name, name)) if (++k == sizeof trials / sizeof *trials) fprintf(stderr, "delays.c has no %s\n", name), exit(1);
		double *times = doubles(repeats);
		for (long i = 0; i < repeats; i++) MPI_Barrier(WORLD), MPI_Barrier(WORLD), times[i] = trials[k].once(us * 1e3);
		qsort(times, repeats, sizeof *times, ascending);
		reply(&pipes, times[repeats / 2], 0);
		free(times);
	}
	return MPI_Finalize();
}
