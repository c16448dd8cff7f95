// The dictator grid at the CPU's limit: a replication's draws are made once, and 16 cells fill one vector.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#define LANES 16
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t mask __attribute__((vector_size(4 * LANES)));
typedef struct { vec aspiration, susceptibility; } agent;

static inline vec pick(mask m, vec yes, vec no) { return (vec)((m & (mask)yes) | (~m & (mask)no)); }
static inline vec at_most(vec x, float top) { return pick(x > top, (vec){0} + top, x); }
static inline vec clip(vec x) { return at_most(pick(x < 0, (vec){0}, x), 1); }

static inline double uniform(uint64_t *state) {  // SplitMix64
    uint64_t z = *state += 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return (int64_t)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static inline void learn(agent *self, vec signal, vec positive, vec negative) {
    vec a = self->aspiration, stimulus = signal - a;
    mask up = stimulus >= 0;
    vec level = at_most(self->susceptibility * (1 + pick(up, positive, negative) * stimulus), 0.5f);
    *self = (agent){a + pick(up, 1 - a, a) * level * stimulus, level};
}

// impacts is [cells][4], with cells a multiple of LANES. Writes each cell's mean donation.
void replicate(const float *impacts, int cells, int agents, int rounds, uint64_t seed, float *means) {
    int pairs = agents / 2, *orders = malloc(sizeof(int) * rounds * agents);
    float *blurs = malloc(sizeof(float) * rounds * agents), *starts = malloc(sizeof(float) * 2 * agents);
    agent *people = aligned_alloc(sizeof(vec), sizeof(agent) * agents);
    vec *stated = aligned_alloc(sizeof(vec), sizeof(vec) * (pairs + 2));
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
    for (int first = 0; first < cells; first += LANES) {
        vec w[4], total = {0};
        for (int k = 0; k < 4; k++)
            for (int lane = 0; lane < LANES; lane++) w[k][lane] = impacts[4 * (first + lane) + k];
        for (int i = 0; i < agents; i++) people[i] = (agent){total + 0.5f + starts[i], total + starts[agents + i]};
        for (int round = 0; round < rounds; round++) {
            const int *order = orders + round * agents;
            const float *blur = blurs + round * agents;
            for (int i = 0; i < pairs; i++) stated[i] = clip(people[order[i]].aspiration * blur[i]);
            stated[pairs] = stated[0], stated[pairs + 1] = stated[1];
            for (int i = 0; i < pairs; i++) {
                agent *dictator = people + order[i];
                learn(dictator, (stated[i + 1] + stated[i + 2]) * 0.5f, w[0], w[1]);
                stated[i] = clip((1 - dictator->aspiration) * blur[pairs + i]);  // from here on, its gift
                donations[order[i]] = stated[i];
            }
            for (int i = 0; i < pairs; i++) learn(people + order[pairs + i], stated[i], w[2], w[3]);
        }
        float givers = 0;
        for (int i = 0; i < agents; i++)
            if (last_gave[i]) total += donations[i], givers++;
        for (int lane = 0; lane < LANES; lane++) means[first + lane] = total[lane] / givers;
    }
#ifdef __SSE__
    _mm_setcsr(flags);
#endif
    free(orders), free(blurs), free(starts), free(people), free(stated), free(donations), free(last_gave);
}
