// The twin of timeAllreduce in across_test.go. Its arguments are the elements, the batches,
// and the steps in each.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// pin binds the process to a CPU of its own, as lockstep does.
static void pin(int rank) {
	cpu_set_t allowed, own;
	sched_getaffinity(0, sizeof allowed, &allowed);
	CPU_ZERO(&own);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && rank-- == 0) CPU_SET(cpu, &own);
	sched_setaffinity(0, sizeof own, &own);
}

int main(int argc, char **argv) {
	int rank, n = atoi(argv[1]), batches = atoi(argv[2]), steps = atoi(argv[3]);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	pin(rank);
	double *src = calloc(n, sizeof *src), *dst = calloc(n, sizeof *dst), *times = calloc(batches, sizeof *times), sum = 0;
	for (int batch = 0; batch < batches; batch++) {
		double start = MPI_Wtime();
		for (int step = 0; step < steps; step++) {
			for (int i = 0; i < n; i += 8) src[i] = step + rank;
			MPI_Allreduce(src, dst, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
			for (int i = 0; i < n; i += 8) sum += dst[i];
		}
		times[batch] = (MPI_Wtime() - start) * 1e9 / steps;
	}
	qsort(times, batches, sizeof *times, ascending);
	if (rank == 0) printf("result %.0f %.0f\n", times[batches / 2], sum);
	fflush(stdout);
	return MPI_Finalize();
}
