// Multi-scale deformable attention in one pass: a block for each query, a thread for each channel.
// Maps and the result are `Value`s. Coordinates, weights and sums are always float32.
//
// deformable_kernel.py defines FOR_LEVELS(X) as X(0) X(1) ..., and HALF as 0 or 1. There are no includes, so NVRTC
// needs no toolkit, and with a few definitions any C compiler builds this file for the CPU, as the tests do.

#if HALF && defined(__CUDACC__)
typedef unsigned short Value;
static __device__ float widen(Value half) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(half));
    return wide;
}
static __device__ Value narrow(float wide) {
    Value half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(wide));
    return half;
}
#else
#if HALF
typedef _Float16 Value;
#else
typedef float Value;
#endif
#define widen(value) ((float)(value))
#define narrow(wide) ((Value)(wide))
#endif

// One channel of one image's map, whose cells are `stride` apart, summed over one head's points on that level.
static __device__ float sample(const Value* __restrict__ map, int rows, int columns, int stride,
                               const float* __restrict__ location, const float* __restrict__ weight, int points) {
    float sum = 0;
    for (int point = 0; point < points; point++) {
        float x = location[2 * point] * columns - 0.5f, y = location[2 * point + 1] * rows - 0.5f;
        // Tested as floats, so that no huge or NaN location ever becomes an index.
        if (!(x > -1 && x < columns && y > -1 && y < rows)) continue;
        int left = (int)floorf(x), top = (int)floorf(y);
        float across = x - left, down = y - top;
        for (int corner = 0; corner < 4; corner++) {
            int column = left + corner % 2, row = top + corner / 2;
            float share = (corner % 2 ? across : 1 - across) * (corner / 2 ? down : 1 - down);
            if (column >= 0 && column < columns && row >= 0 && row < rows)
                sum += weight[point] * share * widen(map[(long long)(row * columns + column) * stride]);
        }
    }
    return sum;
}

#define MAP(level) const Value* __restrict__ map##level,
#define SIZE(level) int rows##level, int columns##level,
#define COUNT(level) +1
#define ADD(level)                                                                                                \
    sum += sample(map##level + image * rows##level * columns##level * width + channel, rows##level, columns##level, \
                  width, location + 2 * (first + level * points), weight + first + level * points, points);

// Each map is [B, H, W, width], location [B, Q, M, L, P, 2], weight [B, Q, M, L, P] and result [B, Q, width].
extern "C" __global__ void deformable_attention(FOR_LEVELS(MAP) const float* __restrict__ location,
                                                const float* __restrict__ weight, Value* __restrict__ result,
                                                FOR_LEVELS(SIZE) int width, int queries, int heads, int points) {
    long long query = blockIdx.x, image = blockIdx.x / queries;
    for (int channel = threadIdx.x; channel < width; channel += blockDim.x) {
        long long first = (query * heads + channel / (width / heads)) * (0 FOR_LEVELS(COUNT)) * points;
        float sum = 0;
        FOR_LEVELS(ADD)
        result[query * width + channel] = narrow(sum);
    }
}
