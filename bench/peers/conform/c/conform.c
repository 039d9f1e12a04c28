// Answers the cases in a file through MPI, one line for each case and rank. The
// twin of each function is in answers.go or matching.go, which also give the format of a case.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 256, LONGEST = 20000 };
static FILE *in, *out;
static int rank, size;

static int next(void) {
	int v;
	if (fscanf(in, "%d", &v) != 1) return -1;
	return v;
}

static int list(int *x) {
	int n = next();
	for (int i = 0; i < n; i++) x[i] = next();
	return n;
}

static void put(int v) { fprintf(out, " %d", v); }
static void put_rank(int r) { put(r == MPI_UNDEFINED || r == MPI_PROC_NULL ? -1 : r); }

static void put_all(int n, int *x) {
	for (int i = 0; i < n; i++) put(x[i]);
}

static void put_group(MPI_Group g) {
	int n, member;
	MPI_Group world;
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_size(g, &n);
	put(n);
	for (int i = 0; i < n; i++) MPI_Group_translate_ranks(g, 1, &i, world, &member), put(member);
}

static void put_comm(MPI_Comm c) {
	int n = 0, members[MOST];
	if (c != MPI_COMM_NULL) MPI_Comm_size(c, &n), MPI_Allgather(&rank, 1, MPI_INT, members, 1, MPI_INT, c);
	put(n), put_all(n, members);
}

static void groups(void) {
	int x[MOST], y[MOST], range[1][3], nx = list(x), ny = list(y), relation, there;
	MPI_Group world, a, b, g;
	MPI_Comm c;
	list(range[0]);
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, nx, x, &a), put_group(a);
	MPI_Group_excl(world, ny, y, &b), put_group(b);
	MPI_Group_range_incl(world, 1, range, &g), put_group(g);
	MPI_Group_range_excl(world, 1, range, &g), put_group(g);
	MPI_Group_union(a, b, &g), put_group(g);
	MPI_Group_intersection(a, b, &g), put_group(g);
	MPI_Group_difference(a, b, &g), put_group(g);
	MPI_Group_compare(a, world, &relation), put(relation == MPI_IDENT ? 0 : relation == MPI_SIMILAR ? 1 : 2);
	for (int i = 0; i < nx; i++) MPI_Group_translate_ranks(a, 1, &i, b, &there), put_rank(there);
	MPI_Comm_create(MPI_COMM_WORLD, a, &c), put_comm(c);
}

static void split(void) {
	int colors[MOST], keys[MOST], values[MOST], sum = 0, before = -7;
	MPI_Comm c;
	list(colors), list(keys), list(values);
	MPI_Comm_split(MPI_COMM_WORLD, colors[rank] < 0 ? MPI_UNDEFINED : colors[rank], keys[rank], &c), put_comm(c);
	if (c == MPI_COMM_NULL) return;
	int me;
	MPI_Comm_rank(c, &me);
	MPI_Scan(&values[rank], &sum, 1, MPI_INT, MPI_SUM, c), put(sum);
	MPI_Exscan(&values[rank], &before, 1, MPI_INT, MPI_MAX, c), put(me ? before : -7); // undefined on rank 0
}

static void grid(void) {
	int dims[MOST], periodic[MOST], kept[MOST], x[MOST], got[MOST], n = list(dims), from, to;
	list(periodic), list(kept);
	int disp = next();
	MPI_Comm c, sub;
	MPI_Cart_create(MPI_COMM_WORLD, n, dims, periodic, 0, &c), put_comm(c);
	if (c == MPI_COMM_NULL) return;
	MPI_Cart_coords(c, rank, n, x), put_all(n, x);
	for (int d = 0; d < n; d++) MPI_Cart_shift(c, d, disp, &from, &to), put_rank(from), put_rank(to);
	MPI_Cart_sub(c, kept, &sub), put_comm(sub);
	for (int i = 0; i < 2 * n; i++) x[i] = 100 * rank + i, got[i] = -7;
	MPI_Neighbor_allgather(x, 1, MPI_INT, got, 1, MPI_INT, c), put_all(2 * n, got);
	MPI_Neighbor_alltoall(x, 1, MPI_INT, got, 1, MPI_INT, c), put_all(2 * n, got);
}

enum { SENDS_FIRST, RECEIVES_FIRST, TOGETHER };
static int sends[MOST], receives[MOST], data[2][MOST / 3][LONGEST];

static void put_status(MPI_Status *s) {
	int count;
	MPI_Get_count(s, MPI_INT, &count);
	put(s->MPI_SOURCE), put(s->MPI_TAG), put(count);
}

static void matching(void) {
	int ns = list(sends) / 4, nr = list(receives) / 3, order, cancelled;
	MPI_Request sent[MOST], got[MOST], withdrawn;
	MPI_Status s;
	list(&order);
	MPI_Irecv(data[1][0], LONGEST, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &withdrawn);
	MPI_Cancel(&withdrawn), MPI_Wait(&withdrawn, &s), MPI_Test_cancelled(&s, &cancelled), put(cancelled);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int turn = 0; turn < 2; turn++) {
		int sending = turn == (order == RECEIVES_FIRST);
		for (int i = 0, *m = sends; sending && i < ns; i++, m += 4) {
			sent[i] = MPI_REQUEST_NULL, data[0][i][0] = i;
			if (m[0] == rank) (i % 3 ? MPI_Isend : MPI_Issend)(data[0][i], m[3], MPI_INT, m[1], m[2], MPI_COMM_WORLD, &sent[i]);
		}
		for (int i = 0, *m = receives; !sending && i < nr; i++, m += 3) {
			int tag = m[2] < 0 ? MPI_ANY_TAG : m[2];
			if (m[0] != rank) continue;
			for (int found = order == RECEIVES_FIRST || i % 2; !found;) {
				MPI_Iprobe(m[1], tag, MPI_COMM_WORLD, &found, &s);
				if (found) put_status(&s);
			}
			MPI_Irecv(data[1][i], LONGEST, MPI_INT, m[1], tag, MPI_COMM_WORLD, &got[i]);
		}
		if (turn == 0 && order != TOGETHER) MPI_Barrier(MPI_COMM_WORLD);
	}
	for (int i = 0; i < nr; i++)
		if (receives[3 * i] == rank) MPI_Wait(&got[i], &s), put_status(&s), put(data[1][i][0]);
	MPI_Waitall(ns, sent, MPI_STATUSES_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
	char path[4096];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	snprintf(path, sizeof path, "%s.%d", argv[1], rank);
	if (!(in = fopen(argv[1], "r")) || !(out = fopen(path, "w"))) MPI_Abort(MPI_COMM_WORLD, 1);
	void (*kinds[])(void) = {groups, split, grid, matching};
	for (int kind; (kind = next()) >= 0; fputc('\n', out)) kinds[kind]();
	fclose(out);
	return MPI_Finalize();
}
