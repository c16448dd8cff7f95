// The dictator grid at the CPU's limit: a replication's draws are made once, cells fill the CPU's widest vector,
// and a round is one pass over the pairs, in place.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef __SSE__
#include <immintrin.h>
#endif

// A vector wider than the CPU's own would be compared one lane at a time.
#if defined __AVX512F__
#define LANES 16
#elif defined __AVX__
#define LANES 8
#else
#define LANES 4
#endif
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef struct { vec aspiration, susceptibility; } agent;

// by_sign(x, a, b) is a where x ≥ 0, and b elsewhere.
#if defined __AVX512F__
#define least _mm512_min_ps
#define most _mm512_max_ps
#define by_sign(x, a, b) _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, (vec){0}, _CMP_LT_OQ), a, b)
#elif defined __AVX__
#define least _mm256_min_ps
#define most _mm256_max_ps
#define by_sign(x, a, b) _mm256_blendv_ps(a, b, x)
#else
typedef int32_t mask __attribute__((vector_size(4 * LANES)));
static inline vec pick(mask m, vec yes, vec no) { return (vec)((m & (mask)yes) | (~m & (mask)no)); }
static inline vec least(vec a, vec b) { return pick(a < b, a, b); }
static inline vec most(vec a, vec b) { return pick(a > b, a, b); }
#define by_sign(x, a, b) pick((x) >= 0, a, b)
#endif

static inline vec clip(vec x) { return least(most(x, (vec){0}), (vec){0} + 1); }

static inline double uniform(uint64_t *state) {  // SplitMix64
    uint64_t z = *state += 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return (int64_t)((z ^ z >> 31) >> 11) * 0x1p-53;
}

// Returns the new aspiration.
static inline vec learn(agent *self, vec signal, vec positive, vec negative) {
    vec a = self->aspiration, stimulus = signal - a;
    vec level = self->susceptibility * (1 + by_sign(stimulus, positive, negative) * stimulus);
    self->susceptibility = level = least(level, (vec){0} + 0.5f);
    return self->aspiration = a + by_sign(stimulus, 1 - a, a) * stimulus * level;
}

// Dictators and recipients take turns in short stretches, which keeps chains of dependent steps short.
static void play(agent *restrict people, const int *order, const float *blur, int pairs, const vec *impacts,
                 vec *restrict donations) {
    enum { STRETCH = 32 };
    vec w0 = impacts[0], w1 = impacts[1], w2 = impacts[2], w3 = impacts[3], wrapped[2], gifts[STRETCH];
    for (int i = 0; i < 2; i++) wrapped[i] = clip(people[order[i]].aspiration * blur[i]);
    vec next = wrapped[1];
    for (int from = 0; from < pairs; from += STRETCH) {
        int to = from + STRETCH < pairs ? from + STRETCH : pairs;
        for (int i = from; i < to; i++) {
            vec after = i + 2 < pairs ? clip(people[order[i + 2]].aspiration * blur[i + 2]) : wrapped[i + 2 - pairs];
            vec aspiration = learn(people + order[i], (next + after) * 0.5f, w0, w1);
            gifts[i - from] = clip((1 - aspiration) * blur[pairs + i]);
            next = after;
        }
        for (int i = from; i < to; i++) learn(people + order[pairs + i], gifts[i - from], w2, w3);
        if (donations)
            for (int i = from; i < to; i++) donations[order[i]] = gifts[i - from];
    }
}

// impacts is [cells][4], with cells a multiple of 16. Writes each cell's mean donation.
void replicate(const float *impacts, int cells, int agents, int rounds, uint64_t seed, float *means) {
    int pairs = agents / 2, *orders = malloc(sizeof(int) * rounds * agents);
    float *blurs = malloc(sizeof(float) * rounds * agents), *starts = malloc(sizeof(float) * 2 * agents);
    agent *people = aligned_alloc(sizeof(vec), sizeof(agent) * agents);
    vec *donations = aligned_alloc(sizeof(vec), sizeof(vec) * agents);
    int *last_gave = calloc(agents, sizeof(int));
#ifdef __SSE__
    unsigned flags = _mm_getcsr();
    _mm_setcsr(flags | 0x8040);  // susceptibilities decay into subnormals, which are slow
#endif
    for (int i = 0; i < 2 * agents; i++) starts[i] = uniform(&seed) / 2;
    for (int round = 0; round < rounds; round++) {
        int *order = orders + round * agents;
        for (int i = 0; i < agents; i++) {
            int j = uniform(&seed) * (i + 1);
            order[i] = order[j], order[j] = i;
        }
        for (int i = 0; i < pairs; i++) {
            float x, y, radius;
            do x = 2 * uniform(&seed) - 1, y = 2 * uniform(&seed) - 1, radius = x * x + y * y;
            while (radius >= 1 || radius == 0);
            float scale = sqrtf(-2 * logf(radius) / radius);
            blurs[round * agents + i] = 1 + 0.05f * x * scale;
            blurs[round * agents + pairs + i] = 1 + 0.1f * y * scale;
            last_gave[order[i]] = round + 1;
        }
    }
    int first_kept = rounds;  // every earlier donation is followed by another
    for (int i = 0; i < agents; i++)
        if (last_gave[i] && last_gave[i] <= first_kept) first_kept = last_gave[i] - 1;
    for (int first = 0; first < cells; first += LANES) {
        vec w[4], total = {0};
        for (int k = 0; k < 4; k++)
            for (int lane = 0; lane < LANES; lane++) w[k][lane] = impacts[4 * (first + lane) + k];
        for (int i = 0; i < agents; i++) people[i] = (agent){total + 0.5f + starts[i], total + starts[agents + i]};
        for (int round = 0; round < rounds; round++)
            play(people, orders + round * agents, blurs + round * agents, pairs, w, round < first_kept ? 0 : donations);
        float givers = 0;
        for (int i = 0; i < agents; i++)
            if (last_gave[i]) total += donations[i], givers++;
        for (int lane = 0; lane < LANES; lane++) means[first + lane] = total[lane] / givers;
    }
#ifdef __SSE__
    _mm_setcsr(flags);
#endif
    free(orders), free(blurs), free(starts), free(people), free(donations), free(last_gave);
}
