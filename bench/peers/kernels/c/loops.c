// Into and Fold as a C programmer would write them, for gcc to vectorise where it may. Each runs
// count times over. Fold starts from b[0], and leaves its answer in dst[0].
#include <stdint.h>
#include <string.h>

// The compiler must not see that one pass repeats another.
#define AGAIN() __asm__ volatile("" ::: "memory")

// Elements of type T are combined as W, by an expression in x and y.
#define WIDE_LOOPS(name, T, W, widen, narrow, ...)                                                       \
	static inline W name(W x, W y) { return __VA_ARGS__; }                                               \
	void Into_##name(long count, T *restrict dst, const T *a, const T *b, long m, long n) {              \
		while (count--) {                                                                                \
			for (long i = 0; i < n; i++) dst[i] = narrow(name(widen(a[i]), widen(b[i])));                \
			AGAIN();                                                                                     \
		}                                                                                                \
	}                                                                                                    \
	void Fold_##name(long count, T *restrict dst, const T *a, const T *b, long m, long n) {              \
		while (count--) {                                                                                \
			W acc = widen(b[0]);                                                                         \
			for (long i = 0; i < n; i++) acc = name(acc, widen(a[i]));                                   \
			dst[0] = narrow(acc);                                                                        \
			AGAIN();                                                                                     \
		}                                                                                                \
	}
#define LOOPS(name, T, ...) WIDE_LOOPS(name, T, T, , , __VA_ARGS__)

#define NUMBER(name, T) \
	LOOPS(Sum_##name, T, x + y) \
	LOOPS(Prod_##name, T, x * y)

// Unlike ours, these minima and maxima spend nothing on NaN or the sign of zero.
#define REAL(name, T) \
	NUMBER(name, T) \
	LOOPS(Min_##name, T, y < x ? y : x) \
	LOOPS(Max_##name, T, y > x ? y : x) \
	typedef struct { T value; long index; } loc_##name; \
	LOOPS(MinLoc_##name, loc_##name, y.value < x.value || (y.value == x.value && y.index < x.index) ? y : x) \
	LOOPS(MaxLoc_##name, loc_##name, y.value > x.value || (y.value == x.value && y.index < x.index) ? y : x)

#define INTEGER(name) \
	REAL(name, name##_t) \
	LOOPS(BitAnd_##name, name##_t, x & y) \
	LOOPS(BitOr_##name, name##_t, x | y) \
	LOOPS(BitXor_##name, name##_t, x ^ y)

#define HALF(name, T, widen, narrow) \
	WIDE_LOOPS(Sum_##name, T, float, widen, narrow, x + y) \
	WIDE_LOOPS(Min_##name, T, float, widen, narrow, y < x ? y : x) \
	WIDE_LOOPS(Max_##name, T, float, widen, narrow, y > x ? y : x)

static inline float from_bfloat16(uint16_t half) {
	uint32_t bits = (uint32_t)half << 16;
	float value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

static inline uint16_t to_bfloat16(float value) {
	uint32_t bits;
	memcpy(&bits, &value, sizeof bits);
	return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INTEGER(int8) INTEGER(int16) INTEGER(int32) INTEGER(int64)
INTEGER(uint8) INTEGER(uint16) INTEGER(uint32) INTEGER(uint64)
REAL(float32, float) REAL(float64, double)
NUMBER(complex64, float _Complex) NUMBER(complex128, double _Complex)
LOOPS(And_bool, uint8_t, x & y) LOOPS(Or_bool, uint8_t, x | y) LOOPS(Xor_bool, uint8_t, x ^ y)
HALF(float16, _Float16, , ) HALF(bfloat16, uint16_t, from_bfloat16, to_bfloat16)
