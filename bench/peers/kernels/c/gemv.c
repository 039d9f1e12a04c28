// OpenBLAS's product of a matrix of m rows and n columns with a vector, count times over.
#include <cblas.h>

#define GEMV(name, T, gemv)                                                        \
	void name(long count, T *dst, const T *a, const T *x, long m, long n) {        \
		while (count--)                                                            \
			gemv(CblasRowMajor, CblasNoTrans, m, n, 1, a, n, x, 1, 0, dst, 1);     \
	}

GEMV(MatVec_float32, float, cblas_sgemv)
GEMV(MatVec_float64, double, cblas_dgemv)
