// Conjugate gradients on compressed sparse rows, with plain dots and three barriers a step.
#pragma once
#include "programs.h"

// A cg is one thread's side of a solver. Only the direction is shared.
struct cg {
	int n; // rows of this thread
	int *ptr, *col;
	double *val, *x, *r, *q;
	double *direction, *p; // all of it, and this thread's part
};

// new_cg leaves col and val to the caller.
static struct cg new_cg(struct span rows, double *direction) {
	int n = rows.hi - rows.lo;
	return (struct cg){n, NEW(int, n + 1), NULL, NULL, NEW(double, n), NEW(double, n), NEW(double, n), direction, direction + rows.lo};
}

static double total(double mine) {
	const struct slot *all = publish(mine, 0);
	double sum = 0;
	for (int i = 0; i < omp_get_num_threads(); i++) sum += all[i].value;
	return sum;
}

static double dot(const double *x, const double *y, int n) {
	double sum = 0;
#pragma omp simd reduction(+ : sum)
	for (int i = 0; i < n; i++) sum += x[i] * y[i];
	return total(sum);
}

// times sets q to the rows times the direction, and returns this thread's part of p·q.
static double times(const struct cg *s) {
	enum { LONG_ROW = 32 };
	const int *ptr = s->ptr, *col = s->col, n = s->n;
	const double *val = s->val, *x = s->direction, *p = s->p;
	double *restrict q = s->q, pq = 0;
	if (ptr[n] < LONG_ROW * n) {
		for (int i = 0; i < n; i++) {
			double sum = 0;
			for (int k = ptr[i]; k < ptr[i + 1]; k++) sum += val[k] * x[col[k]];
			q[i] = sum, pq += p[i] * sum;
		}
		return pq;
	}
	for (int i = 0; i < n; i++) { // four sums, so that no addition waits for the last
		double a = 0, b = 0, c = 0, d = 0;
		int k = ptr[i];
		for (; k + 3 < ptr[i + 1]; k += 4)
			a += val[k] * x[col[k]], b += val[k + 1] * x[col[k + 1]], c += val[k + 2] * x[col[k + 2]], d += val[k + 3] * x[col[k + 3]];
		for (; k < ptr[i + 1]; k++) a += val[k] * x[col[k]];
		q[i] = a + b + (c + d), pq += p[i] * q[i];
	}
	return pq;
}

// solve sets x to so many steps towards A⁻¹b.
static void solve(const struct cg *s, const double *b, int steps) {
	double *x = s->x, *r = s->r, *p = s->p, *q = s->q;
	int n = s->n;
	for (int i = 0; i < n; i++) x[i] = 0, r[i] = p[i] = b[i];
	double rho = dot(r, r, n);
	for (int step = 0; step < steps; step++) {
#pragma omp barrier
		double alpha = rho / total(times(s)), rr = 0;
#pragma omp simd reduction(+ : rr)
		for (int i = 0; i < n; i++) {
			r[i] -= alpha * q[i];
			rr += r[i] * r[i];
		}
		double next = total(rr), beta = next / rho;
#pragma omp simd
		for (int i = 0; i < n; i++) {
			x[i] += alpha * p[i];
			p[i] = r[i] + beta * p[i];
		}
		rho = next;
	}
}
