// The twin of examples/cg/nascg.
#pragma once
#include "cg.h"

struct entry {
	int at;
	double value;
};

static double next_random(uint64_t *state) {
	*state = *state * 1220703125 % (1ULL << 46);
	return (int64_t)*state * 0x1p-46;
}

// draw_vector sets v to vector i, and returns its length.
static int draw_vector(struct entry *v, uint64_t *random, int i, int n, int nonzeros) {
	int power = 1, length = 0, own = nonzeros;
	while (power < n) power *= 2;
	while (length < nonzeros) {
		double value = next_random(random);
		int at = power * next_random(random), k = 0;
		while (k < length && v[k].at != at) k++;
		if (at >= n || k < length) continue;
		if (at == i) own = length;
		v[length++] = (struct entry){at, value};
	}
	v[own] = (struct entry){i, 0.5};
	return nonzeros + (own == nonzeros);
}

static void make_rows(struct cg *s, struct span rows, int n, int nonzeros, double shift) {
	int room = nonzeros + 1, *lengths = NEW(int, n), *starts = NEW(int, s->n + 2);
	struct entry *vectors = NEW(struct entry, n * room);
	uint64_t random = 314159265;
	next_random(&random);
	for (int i = 0; i < n; i++) {
		struct entry *v = vectors + i * room;
		lengths[i] = draw_vector(v, &random, i, n, nonzeros);
		for (int k = 0; k < lengths[i]; k++)
			if (rows.lo <= v[k].at && v[k].at < rows.hi) starts[v[k].at - rows.lo + 2]++;
	}
	for (int row = 0; row < s->n; row++) starts[row + 2] += starts[row + 1];
	int n_terms = starts[s->n + 1];
	struct entry *terms = NEW(struct entry, n_terms); // by row: which vectors add to it, and by what factor
	double weight = 1, ratio = pow(0.1, 1.0 / n);
	for (int i = 0; i < n; i++, weight *= ratio)
		for (struct entry *e = vectors + i * room; e < vectors + i * room + lengths[i]; e++)
			if (rows.lo <= e->at && e->at < rows.hi) terms[starts[e->at - rows.lo + 1]++] = (struct entry){i, weight * e->value};

	s->col = NEW(int, n_terms * room), s->val = NEW(double, n_terms * room);
	double *dense = NEW(double, n);
	uint64_t *used = NEW(uint64_t, n / 64 + 1);
	for (int row = 0, end = 0; row < s->n; s->ptr[++row] = end) {
		for (struct entry *t = terms + starts[row]; t < terms + starts[row + 1]; t++)
			for (struct entry *e = vectors + t->at * room; e < vectors + t->at * room + lengths[t->at]; e++)
				dense[e->at] += t->value * e->value, used[e->at / 64] |= 1ULL << e->at % 64;
		dense[rows.lo + row] += 0.1 - shift;
		for (int i = 0; i <= n / 64; used[i++] = 0)
			for (uint64_t word = used[i]; word; word &= word - 1) {
				int at = 64 * i + __builtin_ctzll(word);
				s->col[end] = at, s->val[end++] = dense[at], dense[at] = 0;
			}
	}
}

static void nas(char **args) {
	int n = atoi(args[0]), nonzeros = atoi(args[1]), rounds = atoi(args[3]), steps = atoi(args[4]);
	double shift = atof(args[2]), *direction = NEW(double, n), zeta;
#pragma omp parallel
	{
		struct span rows = share(n);
		struct cg s = new_cg(rows, direction);
		make_rows(&s, rows, n, nonzeros, shift);
		double *b = NEW(double, s.n);
		for (int i = 0; i < s.n; i++) b[i] = 1;
		for (int round = 0; round < rounds; round++) {
			solve(&s, b, steps);
			double bx = dot(b, s.x, s.n), norm = sqrt(dot(s.x, s.x, s.n));
			for (int i = 0; i < s.n; i++) b[i] = s.x[i] / norm;
#pragma omp master
			zeta = shift + 1 / bx;
		}
	}
	finish(&zeta, 1);
}
