// The twin of mesh.go and assemble.go.
#pragma once
#include "cg.h"

struct mesh {
	double *xy;
	char *boundary;
	int *corners;
	long n_corners;
};

static struct mesh read_mesh(const char *path, int nodes) {
	struct mesh m = {NEW(double, 2 * nodes), NEW(char, nodes), NEW(int, 6 * nodes)}; // under two triangles a node
	FILE *file = fopen(path, "rb");
	if (!file || fread(m.xy, 16, nodes, file) != nodes || fread(m.boundary, 1, nodes, file) != nodes) die(path);
	m.n_corners = fread(m.corners, sizeof(int), 6 * nodes, file);
	fclose(file);
	return m;
}

static inline int inside(const struct mesh *m, struct span rows, int node) {
	return node >= rows.lo && node < rows.hi && !m->boundary[node];
}

static inline void add_entry(struct cg *s, int *ends, int row, int node, double v) {
	int k = s->ptr[row] + 1;
	while (k < ends[row] && s->col[k] != node) k++;
	if (k == ends[row]) s->col[ends[row]++] = node;
	s->val[k] += v, s->val[s->ptr[row]] -= v;
}

static void assemble(struct cg *s, const struct mesh *m, struct span rows, double *b) {
	int *ptr = s->ptr, *ends = NEW(int, s->n);
	for (long i = 0; i < m->n_corners; i++)
		if (inside(m, rows, m->corners[i])) ptr[m->corners[i] - rows.lo + 1]++;
	for (int row = 0; row < s->n; row++) ptr[row + 1] += ptr[row] + 1;
	s->col = NEW(int, ptr[s->n]), s->val = NEW(double, ptr[s->n]);
	for (int row = 0; row < s->n; row++) s->col[ptr[row]] = rows.lo + row, ends[row] = ptr[row] + 1;
	for (const int *t = m->corners; t < m->corners + m->n_corners; t += 3)
		for (int i = 0; i < 3; i++) {
			int p = t[i], q = t[(i + 1) % 3], r = t[(i + 2) % 3], row = p - rows.lo;
			if (!inside(m, rows, p)) continue;
			double qx = m->xy[2 * q] - m->xy[2 * p], qy = m->xy[2 * q + 1] - m->xy[2 * p + 1];
			double rx = m->xy[2 * r] - m->xy[2 * p], ry = m->xy[2 * r + 1] - m->xy[2 * p + 1];
			double twice_area = qx * ry - qy * rx, qr = qx * rx + qy * ry;
			add_entry(s, ends, row, q, (qr - rx * rx - ry * ry) / (2 * twice_area));
			add_entry(s, ends, row, r, (qr - qx * qx - qy * qy) / (2 * twice_area));
			b[row] += twice_area / 6;
		}
}

static void mesh(char **args) {
	int nodes = atoi(args[1]), steps = atoi(args[2]);
	struct mesh m = read_mesh(args[0], nodes);
	started = nanoseconds();
	double *direction = NEW(double, nodes), answer[2];
#pragma omp parallel
	{
		struct span rows = share(nodes);
		struct cg s = new_cg(rows, direction);
		double *b = NEW(double, s.n);
		assemble(&s, &m, rows, b);
		solve(&s, b, steps);
		double bx = dot(b, s.x, s.n), xx = dot(s.x, s.x, s.n);
#pragma omp master
		answer[0] = bx, answer[1] = xx;
	}
	finish(answer, 2);
}
