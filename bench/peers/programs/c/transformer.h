// The twin of examples/transformer/llama. The threads write their parts of shared vectors,
// and have a barrier where that gathers.
#pragma once
#include "programs.h"

struct model {
	int width, heads, hidden, layers, vocabulary, tokens, head_width;
	uint64_t seed;
	float *x, *attended, *units; // shared
};

struct layer {
	float *attention_gain, *qkv, *output, *network_gain, *gate_up, *down;
	float *keys, *values; // by head. Keys have a row for each position, and values a column.
};

// A shard is one thread's weights and buffers.
struct shard {
	struct span features, heads, units, tokens;
	float *embedding, *gain, *classifier;
	struct layer *layers;
	float *normed, *turns, *scores, *product;
};

static int length(struct span s) { return s.hi - s.lo; }

static uint64_t hash(uint64_t x) {
	x *= 0x9e3779b97f4a7c15;
	return (x ^ x >> 32) * 0x9e3779b97f4a7c15;
}

// draw returns some rows of the next stream, each of so many elements.
static float *draw(uint64_t *stream, struct span rows, long each, float mean, float reach) {
	long n = length(rows) * each;
	uint64_t start = hash(++*stream) + rows.lo * each;
	float *x = NEW(float, n), scale = reach * 0x1p-31f;
	for (long i = 0; i < n; i++) x[i] = mean + scale * (int32_t)(hash(start + i) >> 32);
	return x;
}

static struct shard make_shard(const struct model *m) {
	struct shard s = {share(m->width), share(m->heads), share(m->hidden), share(m->vocabulary)};
	struct span whole = {0, m->width};
	uint64_t stream = m->seed << 32;
	float reach = sqrt(3.0 / m->width);
	s.embedding = draw(&stream, s.features, m->vocabulary, 0, 1);
	s.layers = NEW(struct layer, m->layers);
	for (struct layer *l = s.layers; l < s.layers + m->layers; l++) {
		l->attention_gain = draw(&stream, whole, 1, 1, 0.25);
		l->qkv = draw(&stream, s.heads, 3 * m->head_width * m->width, 0, reach);
		l->output = draw(&stream, s.features, m->width, 0, reach);
		l->network_gain = draw(&stream, whole, 1, 1, 0.25);
		l->gate_up = draw(&stream, s.units, 2 * m->width, 0, reach);
		l->down = draw(&stream, s.features, m->hidden, 0, sqrt(3.0 / m->hidden));
	}
	s.gain = draw(&stream, whole, 1, 1, 0.25);
	s.classifier = draw(&stream, s.tokens, m->width, 0, reach);
	return s;
}

static void make_buffers(const struct model *m, struct shard *s) {
	long cached = length(s->heads) * m->head_width * m->tokens;
	for (int l = 0; l < m->layers; l++) s->layers[l].keys = NEW(float, cached), s->layers[l].values = NEW(float, cached);
	s->normed = NEW(float, m->width), s->turns = NEW(float, m->head_width), s->scores = NEW(float, m->tokens);
	s->product = NEW(float, 3 * m->width + 2 * m->hidden + m->vocabulary);
}

// mat_vec takes four rows at a time, which share their loads of x and do not wait for each other.
static void mat_vec(float *restrict dst, int rows, const float *a, long stride, const float *x, int n) {
	int i = 0;
	for (; i + 3 < rows; i += 4, a += 4 * stride) {
		float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
		for (int k = 0; k < n; k++) s0 += a[k] * x[k], s1 += a[stride + k] * x[k], s2 += a[2 * stride + k] * x[k], s3 += a[3 * stride + k] * x[k];
		dst[i] = s0, dst[i + 1] = s1, dst[i + 2] = s2, dst[i + 3] = s3;
	}
	for (; i < rows; i++, a += stride) {
		float sum = 0;
#pragma omp simd reduction(+ : sum)
		for (int k = 0; k < n; k++) sum += a[k] * x[k];
		dst[i] = sum;
	}
}

// exponential is llama.Exps of one number. Unlike expf, it vectorises.
static inline float exponential(float v) {
	const float rounder = 3 << 22;
	union { float f; uint32_t bits; } size = {fabsf(v)}, most = {80}, rounded, series;
	size.bits = size.bits < most.bits ? size.bits : most.bits; // as floats, gcc would branch
	v = copysignf(size.f, v);
	rounded.f = v * (float)M_LOG2E + rounder;
	float r = v - (rounded.f - rounder) * (float)M_LN2, square = r * r;
	series.f = 1 + r + square * (1.f / 2 + r * (1.f / 6) + square * (1.f / 24 + r * (1.f / 120)));
	series.bits += rounded.bits << 23;
	return series.f;
}

static float greatest(const float *x, int n) {
	float best = -INFINITY;
#pragma omp simd reduction(max : best)
	for (int i = 0; i < n; i++) best = x[i] > best ? x[i] : best;
	return best;
}

// times_norm sets the product to a matrix times the norm of x, once every part of x is written.
static void times_norm(const struct model *m, struct shard *s, const float *matrix, int rows, const float *gain) {
#pragma omp barrier
	float squares;
	mat_vec(&squares, 1, m->x, 0, m->x, m->width);
	float scale = 1 / sqrt((double)squares / m->width + 1e-5);
	for (int i = 0; i < m->width; i++) s->normed[i] = scale * m->x[i] * gain[i];
	mat_vec(s->product, rows, matrix, m->width, s->normed, m->width);
}

// add_product adds a matrix times v to this thread's part of x, once every part of v is written.
static void add_product(const struct model *m, struct shard *s, const float *matrix, const float *v, int n) {
#pragma omp barrier
	mat_vec(s->product, length(s->features), matrix, n, v, n);
	for (int i = 0; i < length(s->features); i++) m->x[s->features.lo + i] += s->product[i];
}

static void rotate(float *restrict x, const float *turns, int n) {
	for (int i = 0; i < n; i += 2) {
		float a = x[i], b = x[i + 1];
		x[i] = a * turns[i] - b * turns[i + 1], x[i + 1] = a * turns[i + 1] + b * turns[i];
	}
}

static void attend(const struct model *m, struct shard *s, struct layer *l, int position) {
	int width = m->head_width, n = position + 1;
	float scale = 1 / sqrt(width), *scores = s->scores;
	times_norm(m, s, l->qkv, 3 * width * length(s->heads), l->attention_gain);
	for (int head = 0; head < length(s->heads); head++) {
		float *query = s->product + 3 * width * head, *key = query + width, *value = key + width;
		float *keys = l->keys + head * width * m->tokens, *values = l->values + head * width * m->tokens;
		float *out = m->attended + (s->heads.lo + head) * width;
		rotate(query, s->turns, width), rotate(key, s->turns, width);
		for (int i = 0; i < width; i++) keys[position * width + i] = key[i], values[i * m->tokens + position] = value[i];
		mat_vec(scores, n, keys, width, query, width);
		float shift = greatest(scores, n), sum = 0;
#pragma omp simd reduction(+ : sum)
		for (int i = 0; i < n; i++) sum += scores[i] = exponential(scale * (scores[i] - shift));
		mat_vec(out, width, values, m->tokens, scores, n);
		for (int i = 0; i < width; i++) out[i] /= sum;
	}
	add_product(m, s, l->output, m->attended, m->width);
}

static void feed_forward(const struct model *m, struct shard *s, struct layer *l) {
	int n = length(s->units);
	float *units = m->units + s->units.lo, *gate_up = s->product;
	times_norm(m, s, l->gate_up, 2 * n, l->network_gain);
#pragma omp simd
	for (int i = 0; i < n; i++) units[i] = gate_up[2 * i] * gate_up[2 * i + 1] / (1 + exponential(-gate_up[2 * i]));
	add_product(m, s, l->down, m->units, m->hidden);
}

static struct slot choose(const struct model *m, struct shard *s) {
	int n = length(s->tokens), at = 0;
	times_norm(m, s, s->classifier, n, s->gain);
	float logit = greatest(s->product, n);
	while (at < n && s->product[at] != logit) at++;
	const struct slot *all = publish(logit, s->tokens.lo + at), *best = all;
	for (int i = 1; i < omp_get_num_threads(); i++)
		if (all[i].value > best->value) best = all + i;
	return *best;
}

static void transformer(char **args) {
	struct model m = {atoi(args[0]), atoi(args[1]), atoi(args[2]), atoi(args[3]), atoi(args[4]), atoi(args[6])};
	int time_weights = atoi(args[7]);
	m.head_width = m.width / m.heads, m.seed = atoi(args[5]);
	m.x = NEW(float, m.width), m.attended = NEW(float, m.width), m.units = NEW(float, m.hidden);
	double *answer = NEW(double, 2 * m.tokens), ratio = pow(10000, -2.0 / m.head_width);
#pragma omp parallel
	{
		struct shard s = make_shard(&m);
#pragma omp barrier
#pragma omp master
		if (!time_weights) started = nanoseconds();
		make_buffers(&m, &s);
		for (int position = 0, token = 0; position < m.tokens; position++) {
			for (int i = 0; i < length(s.features); i++) m.x[s.features.lo + i] = s.embedding[i * m.vocabulary + token];
			double angle = position;
			for (int i = 0; i < m.head_width; i += 2, angle *= ratio) s.turns[i] = cos(angle), s.turns[i + 1] = sin(angle);
			for (struct layer *l = s.layers; l < s.layers + m.layers; l++) attend(&m, &s, l, position), feed_forward(&m, &s, l);
			struct slot best = choose(&m, &s);
			token = best.index;
#pragma omp master
			answer[2 * position] = token, answer[2 * position + 1] = best.value;
		}
	}
	finish(answer, 2 * m.tokens);
}
