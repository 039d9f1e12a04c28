// The MPI contestant: each call of calls.go, and each type of elements.go, as an MPI programmer would write it.
#include "worker.h"
#include "ghosts.h"
#include "halo.h"
#include "route.h"

#define N t->n
#define TYPE element.type
#define IGNORE MPI_STATUS_IGNORE
#define COUNTS(blocks) t->blocks.lengths, t->blocks.starts, TYPE

static MPI_Request pair[2], *requests;
static MPI_Status status;
static MPI_Group everyone;

#define STARTED(name, ...) name(__VA_ARGS__, pair), MPI_Wait(pair, IGNORE)
#define RING(send) MPI_Irecv(dst, N, TYPE, prev, 0, comm, pair), send(src, N, TYPE, next, 0, comm, pair + 1), MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)
#define MAKING(name, ...) MPI_Comm made; name(__VA_ARGS__, &made), MPI_Allreduce(src, dst, 1, TYPE, op, made), MPI_Comm_free(&made)
#define PING_PONG(receive)                                        \
	if (peer < 0) return;                                         \
	if (rank % 2 == 0) MPI_Send(src, N, TYPE, peer, 0, comm);     \
	receive;                                                      \
	if (rank % 2 == 1) MPI_Send(src, N, TYPE, peer, 0, comm)

static void receive_probed(char *dst) {
	int n;
	MPI_Get_count(&status, TYPE, &n);
	MPI_Recv(dst, n, TYPE, peer, 0, comm, IGNORE);
}

static void start_window(long n, char *dst, char *src) {
	for (int i = 0; i < window; i++) MPI_Irecv(dst + i * n * element.size, n, TYPE, prev, i, comm, requests + i);
	for (int i = 0; i < window; i++) MPI_Isend(src + i * n * element.size, n, TYPE, next, i, comm, requests + window + i);
}

#define CALLS(X) \
	X(Barrier, MPI_Barrier(comm)) \
	X(Bcast, MPI_Bcast(src, N, TYPE, t->root, comm)) \
	X(Reduce, MPI_Reduce(src, dst, N, TYPE, op, t->root, comm)) \
	X(Allreduce, MPI_Allreduce(src, dst, N, TYPE, op, comm)) \
	X(AllreduceInPlace, MPI_Allreduce(MPI_IN_PLACE, dst, N, TYPE, op, comm)) \
	X(ReduceScatter, MPI_Reduce_scatter(src, dst, t->sends.lengths, TYPE, op, comm)) \
	X(Scan, MPI_Scan(src, dst, N, TYPE, op, comm)) \
	X(Exscan, MPI_Exscan(src, dst, N, TYPE, op, comm)) \
	X(Gather, MPI_Gather(src, N, TYPE, dst, N, TYPE, t->root, comm)) \
	X(Scatter, MPI_Scatter(src, N, TYPE, dst, N, TYPE, t->root, comm)) \
	X(Allgather, MPI_Allgather(src, N, TYPE, dst, N, TYPE, comm)) \
	X(Alltoall, MPI_Alltoall(src, N, TYPE, dst, N, TYPE, comm)) \
	X(NeighborAllgather, MPI_Neighbor_allgather(src, N, TYPE, dst, N, TYPE, comm)) \
	X(NeighborAlltoall, MPI_Neighbor_alltoall(src, N, TYPE, dst, N, TYPE, comm)) \
	X(BcastValue, Bcast(t, dst, src)) \
	X(AllreduceValue, Allreduce(t, dst, src)) \
	X(ExscanValue, Exscan(t, dst, src)) \
	X(AllgatherValue, Allgather(t, dst, src)) \
	X(Ibarrier, STARTED(MPI_Ibarrier, comm)) \
	X(Ibcast, STARTED(MPI_Ibcast, src, N, TYPE, t->root, comm)) \
	X(Iallreduce, STARTED(MPI_Iallreduce, src, dst, N, TYPE, op, comm)) \
	X(Iallgather, STARTED(MPI_Iallgather, src, N, TYPE, dst, N, TYPE, comm)) \
	X(Ialltoall, STARTED(MPI_Ialltoall, src, N, TYPE, dst, N, TYPE, comm)) \
	X(Gatherv, MPI_Gatherv(src, t->src, TYPE, dst, COUNTS(recvs), t->root, comm)) \
	X(Allgatherv, MPI_Allgatherv(src, t->src, TYPE, dst, COUNTS(recvs), comm)) \
	X(Scatterv, MPI_Scatterv(src, COUNTS(sends), dst, t->dst, TYPE, t->root, comm)) \
	X(Alltoallv, MPI_Alltoallv(src, COUNTS(sends), dst, COUNTS(recvs), comm)) \
	X(Route, route(t, dst, src)) \
	X(ExchangeHalo2D, halo(src)) \
	X(ExchangeHalo3D, halo(src)) \
	X(IexchangeHalo2D, halo(src)) \
	X(IexchangeHalo3D, halo(src)) \
	X(FillGhosts, ghosts(dst, src, 0)) \
	X(IfillGhosts, ghosts(dst, src, 0)) \
	X(ReduceGhosts, ghosts(dst, src, 1)) \
	X(PingPong, PING_PONG(MPI_Recv(dst, N, TYPE, peer, 0, comm, IGNORE))) \
	X(Wildcards, PING_PONG(MPI_Recv(dst, N, TYPE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status))) \
	X(Probe, PING_PONG(MPI_Probe(peer, 0, comm, &status); receive_probed(dst))) \
	X(Iprobe, PING_PONG(for (int found = 0; !found;) MPI_Iprobe(peer, 0, comm, &found, &status); receive_probed(dst))) \
	X(Sendrecv, MPI_Sendrecv(src, N, TYPE, next, 0, dst, N, TYPE, prev, 0, comm, IGNORE)) \
	X(Isend, RING(MPI_Isend)) \
	X(Issend, RING(MPI_Issend)) \
	X(Window, start_window(N, dst, src), MPI_Waitall(2 * window, requests, MPI_STATUSES_IGNORE)) \
	X(WindowWaitAny, start_window(N, dst, src); for (int i = 0, which; i < 2 * window; i++) MPI_Waitany(2 * window, requests, &which, IGNORE)) \
	X(Dup, MAKING(MPI_Comm_dup, comm)) \
	X(Split, MAKING(MPI_Comm_split, comm, 0, -rank)) \
	X(Create, MAKING(MPI_Comm_create, comm, everyone)) \
	X(Local, MAKING(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL)) \
	X(Cart, MAKING(MPI_Cart_create, MPI_COMM_WORLD, dims, sides, periodic, 0)) \
	X(Along, MAKING(MPI_Cart_sub, comm, (int[]){1})) \
	X(NoCall, )

#define DEFINE_CALL(name, ...) static void name(const struct turn *t, char *dst, char *src) { __VA_ARGS__; }
CALLS(DEFINE_CALL)

#define NUMBERS(X) \
	X(float64, double, MPI_DOUBLE) X(float32, float, MPI_FLOAT) X(int64, int64_t, MPI_INT64_T) X(int32, int32_t, MPI_INT32_T) \
	X(uint8, uint8_t, MPI_UINT8_T) X(complex128, double complex, MPI_C_DOUBLE_COMPLEX)

// The loop of a user's operator is vectorised, as it would be in a program that cares.
#define DEFINE_NUMBER(name, T, type) \
	static void set_##name(void *data, long i, int v) { ((T *)data)[i] = v; } \
	static int get_##name(const void *data, long i) { return creal(((T *)data)[i]) + cimag(((T *)data)[i]); } \
	static __attribute__((optimize("O3"))) void plus_##name(void *restrict in, void *restrict inout, int *n, MPI_Datatype *unused) { \
		for (long i = 0, end = *n; i < end; i++) ((T *)inout)[i] += ((T *)in)[i]; \
	}
NUMBERS(DEFINE_NUMBER)

struct loc {
	double value;
	int index;
};
static void set_loc(void *data, long i, int v) { ((struct loc *)data)[i].value = ((struct loc *)data)[i].index = v; }
static int get_loc(const void *data, long i) { return 2 * (int)((struct loc *)data)[i].value - ((struct loc *)data)[i].index; }

// FIND returns the row of a table that has a name.
#define FIND(table, wanted) ({ \
	size_t i = 0; \
	while (strcmp(table[i].name, wanted)) if (++i == sizeof table / sizeof *table) fprintf(stderr, "mpi.c has no %s\n", wanted), exit(1); \
	table[i]; \
})

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_group(MPI_COMM_WORLD, &everyone);
#define CALL_ROW(name, ...) {#name, name},
#define NUMBER_ROW(name, T, type) {#name, type, sizeof(T), set_##name, get_##name, plus_##name},
	struct { const char *name; call *call; } calls[] = {CALLS(CALL_ROW)};
	struct element elements[] = {NUMBERS(NUMBER_ROW) {"loc", MPI_DOUBLE_INT, sizeof(struct loc), set_loc, get_loc}};
	struct { const char *name; MPI_Op op; } ops[] = {
		{"Sum", MPI_SUM}, {"Prod", MPI_PROD}, {"Min", MPI_MIN}, {"Max", MPI_MAX}, {"MinLoc", MPI_MINLOC}, {"MaxLoc", MPI_MAXLOC},
		{"BitAnd", MPI_BAND}, {"BitOr", MPI_BOR}, {"BitXor", MPI_BXOR}, {"Func", MPI_OP_NULL},
	};
	struct pipes pipes = open_pipes(argv[1], rank);
	char call_name[32], element_name[32], op_name[32];
	long count, length;
	while (fscanf(pipes.orders, "%31s%*[ ]%31s %31s %ld %lu %lu %ld%*c", call_name, element_name, op_name, &count, &values[0].bits, &values[1].bits, &length) == 7) {
		int *numbers = unread = malloc(length * sizeof *numbers);
		if (!numbers || fread(numbers, sizeof *numbers, length, pipes.orders) != (size_t)length) die("an order");
		take_plan();
		the_call = FIND(calls, call_name).call, element = FIND(elements, element_name), op = FIND(ops, op_name).op;
		int own_op = op == MPI_OP_NULL;
		if (own_op) MPI_Op_create(element.plus, 1, &op);
		if (!(requests = realloc(requests, 2 * window * sizeof *requests))) die("realloc");
		comm = MPI_COMM_WORLD;
		if (dims) MPI_Cart_create(MPI_COMM_WORLD, dims, sides, periodic, 0, &comm);
		if (count) measure(&pipes, count);
		else check(&pipes);
		if (dims) MPI_Comm_free(&comm);
		if (own_op) MPI_Op_free(&op);
		free(numbers);
	}
	return MPI_Finalize();
}
