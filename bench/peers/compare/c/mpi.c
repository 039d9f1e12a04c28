// The MPI contestant: each case as an MPI programmer would write it.
#include "driver.h"
#include <mpi.h>

static MPI_Datatype column = MPI_DATATYPE_NULL;

// The forms of OVERLAP. An MPI that has no persistent collectives starts each afresh.
enum { BLOCKING, STARTED, PERSISTENT };
static MPI_Request persistent = MPI_REQUEST_NULL;

static void barrier(struct job *j) { MPI_Barrier(MPI_COMM_WORLD); }

static void prepare(struct job *j) {
	if (j->call == HALO) {
		if (column != MPI_DATATYPE_NULL) MPI_Type_free(&column);
		MPI_Type_vector(j->n, 1, j->n + 2, MPI_DOUBLE, &column);
		MPI_Type_commit(&column);
	}
	if (persistent != MPI_REQUEST_NULL) MPI_Request_free(&persistent);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
	if (j->call == OVERLAP && j->way == PERSISTENT)
		MPI_Allreduce_init(j->src, j->dst, j->n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
#endif
	barrier(j);
}

static void overlap(struct job *j) {
	MPI_Request request = persistent;
	if (request != MPI_REQUEST_NULL) MPI_Start(&request);
	else if (j->way == BLOCKING) MPI_Allreduce(j->src, j->dst, j->n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	else MPI_Iallreduce(j->src, j->dst, j->n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
	work(j);
	if (j->way != BLOCKING) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void call(struct job *j, int root) {
	MPI_Comm w = MPI_COMM_WORLD;
	MPI_Datatype d = MPI_DOUBLE;
	MPI_Status *none = MPI_STATUS_IGNORE;
	int n = j->n, next = j->rank + 1 == j->size ? 0 : j->rank + 1, prev = (j->rank ? j->rank : j->size) - 1;
	switch (j->call) {
	case BARRIER: MPI_Barrier(w); break;
	case ALLREDUCE: case VALUE: MPI_Allreduce(j->src, j->dst, n, d, MPI_SUM, w); break;
	case IN_PLACE: MPI_Allreduce(MPI_IN_PLACE, j->src, n, d, MPI_SUM, w); break;
	case REDUCE: MPI_Reduce(j->src, j->dst, n, d, MPI_SUM, root, w); break;
	case BCAST: MPI_Bcast(j->src, n, d, root, w); break;
	case ALLGATHER: MPI_Allgather(j->src, n, d, j->dst, n, d, w); break;
	case ALLTOALL: MPI_Alltoall(j->src, n, d, j->dst, n, d, w); break;
	case SENDRECV: MPI_Sendrecv(j->src, n, d, next, 0, j->dst, n, d, prev, 0, w, none); break;
	case PING_PONG: {
		int peer = j->rank ^ 1;
		if (peer >= j->size) break;
		if (j->rank & 1) MPI_Recv(j->dst, n, d, peer, 0, w, none);
		MPI_Send(j->src, n, d, peer, 0, w);
		if (!(j->rank & 1)) MPI_Recv(j->dst, n, d, peer, 0, w, none);
		break;
	}
	case HALO: { // a ring of square blocks, side by side
		double *row = j->src + n + 2;
		MPI_Sendrecv(row + 1, 1, column, prev, 0, row + n + 1, 1, column, next, 0, w, none);
		MPI_Sendrecv(row + n, 1, column, next, 1, row, 1, column, prev, 1, w, none);
		break;
	}
	case OVERLAP: overlap(j); break;
	case LOCAL: MPI_Reduce_local(j->src, j->dst, n, d, MPI_SUM); break;
	}
}

int main(int argc, char **argv) {
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	serve(argv[1], rank, size);
	return MPI_Finalize();
}
