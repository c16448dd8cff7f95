// The dictator game with one run for each block of threads, which keeps its agents in shared memory.
// Blocks are cells (x) by replications (y). A replication's draws come ready made, and its cells share them.

__device__ float clip(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }

__device__ void learn(float *aspiration, float *susceptibility, float signal, const float *w) {
    float a = *aspiration, stimulus = signal - a;
    float level = fminf(*susceptibility * (1 + (stimulus >= 0 ? w[0] : w[1]) * stimulus), 0.5f);
    *susceptibility = level;
    *aspiration = a + (stimulus >= 0 ? 1 - a : a) * level * stimulus;
}

extern __shared__ float memory[];  // 3.5 floats an agent

// starts is [replications][2][agents]; orders and normals are [replications][rounds][agents].
// totals is [cells][replications][2], zeroed: the sum of the last donations, and their number.
extern "C" __global__ void play(const float *impacts, const float *starts, const int *orders,
                                const float *normals, int agents, int rounds, float *totals) {
    float *aspiration = memory, *susceptibility = memory + agents, *donation = memory + 2 * agents;
    float *stated = memory + 3 * agents, w[4];
    int pairs = agents / 2;
    long long replication = blockIdx.y;
    for (int k = 0; k < 4; k++) w[k] = impacts[4 * blockIdx.x + k];
    for (int i = threadIdx.x; i < agents; i += blockDim.x) {
        aspiration[i] = starts[2 * replication * agents + i];
        susceptibility[i] = starts[(2 * replication + 1) * agents + i];
        donation[i] = -1;
    }
    __syncthreads();
    for (int round = 0; round < rounds; round++) {
        const int *order = orders + (replication * rounds + round) * agents;
        const float *normal = normals + (replication * rounds + round) * agents;
        for (int i = threadIdx.x; i < pairs; i += blockDim.x)
            stated[i] = clip(aspiration[order[i]] * (1 + 0.05f * normal[i]));
        __syncthreads();
        for (int i = threadIdx.x; i < pairs; i += blockDim.x) {
            int giver = order[i], taker = order[pairs + i];
            int next = i + 1 < pairs ? i + 1 : 0, after = next + 1 < pairs ? next + 1 : 0;
            learn(aspiration + giver, susceptibility + giver, (stated[next] + stated[after]) / 2, w);
            donation[giver] = clip((1 - aspiration[giver]) * (1 + 0.1f * normal[pairs + i]));
            learn(aspiration + taker, susceptibility + taker, donation[giver], w + 2);
        }
        __syncthreads();
    }
    float sum = 0, givers = 0;
    for (int i = threadIdx.x; i < agents; i += blockDim.x)
        if (donation[i] >= 0) sum += donation[i], givers++;
    float *total = totals + 2 * (blockIdx.x * gridDim.y + replication);
    atomicAdd(total, sum), atomicAdd(total + 1, givers);
}
