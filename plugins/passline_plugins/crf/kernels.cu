// The dense CRF of mean_field.py and lattice.py, with a thread for each pixel or lattice point.
// A lattice point is known by its slot in a hash table. Sums are in fixed point, so their order cannot change a result.

typedef unsigned long long Key;
typedef long long Sum;

const int FEATURES = 5, CORNERS = 6, MOST_PROBES = 64;
const Key VACANT = ~0ull;
const float UNIT = 1 << 28;

struct Axes { Key mix[CORNERS], steps[CORNERS]; float scales[CORNERS]; };
struct Status { int points, overfull, improper; };

#define THREAD(name, count) const int name = blockIdx.x * blockDim.x + threadIdx.x; if (name >= (count)) return;

__device__ int first_slot(Key key, int slots) { return (key * 0x9E3779B97F4A7C15ull >> 32) & (slots - 1); }

__device__ int inserted(Key key, Key *table, int slots, Status *status) {
    for (int slot = first_slot(key, slots), probe = 0; probe < MOST_PROBES; slot = (slot + 1) & (slots - 1), probe++) {
        Key held = table[slot];
        if (held == VACANT && (held = atomicCAS(table + slot, VACANT, key)) == VACANT) {
            atomicAdd(&status->points, 1);
            return slot;
        }
        if (held == key) return slot;
    }
    status->overfull = 1;
    return 0;
}

// Each pixel's simplex, as the slots of its corners, and its barycentric weights.
extern "C" __global__ void enclose(const unsigned char *image, int depth, int width, int pixels, const Axes *axes,
                                   Key *table, int slots, int *corners, float *weights, Status *status) {
    THREAD(pixel, pixels)
    const unsigned char *colour = image + (size_t)pixel * depth;
    const int features[FEATURES] = {pixel % width, pixel / width, colour[0], colour[depth / 2], colour[depth - 1]};
    float rest[CORNERS], total = 0;
    for (int j = FEATURES; j > 0; j--) {
        const float scaled = axes->scales[j - 1] / CORNERS * features[j - 1];
        rest[j] = total - j * scaled;
        total += scaled;
    }
    rest[0] = total;

    int nearest[CORNERS], ranks[CORNERS] = {}, excess = 0;
    for (int i = 0; i < CORNERS; i++) {
        excess += nearest[i] = rintf(rest[i]);
        rest[i] -= nearest[i];
    }
    for (int i = 0; i < CORNERS; i++)
        for (int j = i + 1; j < CORNERS; j++) {
            ranks[i] += rest[i] < rest[j];
            ranks[j] += rest[i] >= rest[j];
        }
    Key key = 0;
    for (int i = 0; i < CORNERS; i++) {  // the nearest point may be off the lattice's plane
        const int shift = (ranks[i] + excess < 0) - (ranks[i] + excess >= CORNERS);
        ranks[i] += excess + CORNERS * shift;
        rest[i] -= shift;
        key += (Key)(Sum)(nearest[i] + shift) * CORNERS * axes->mix[i];
    }

    float below = 0;
    for (int i = 0; i < CORNERS; i++)
        if (ranks[i] == 0) below = rest[i] - 1;
    for (int corner = 0; corner < CORNERS; corner++) {
        corners[(size_t)corner * pixels + pixel] = inserted(key, table, slots, status);
        for (int i = 0; i < CORNERS; i++)
            if (ranks[i] == CORNERS - 1 - corner) {
                weights[(size_t)corner * pixels + pixel] = rest[i] - below;
                below = rest[i];
                key += axes->steps[i];
            }
    }
}

// Each point's two neighbours along the axis blockIdx.y, or -1 where no pixel touches one.
extern "C" __global__ void link(const Axes *axes, const Key *table, int slots, int *beside) {
    THREAD(point, slots)
    if (table[point] == VACANT) return;
    for (int side = 0; side < 2; side++) {
        const Key key = side ? table[point] + axes->steps[blockIdx.y] : table[point] - axes->steps[blockIdx.y];
        int slot = first_slot(key, slots);
        while (table[slot] != key && table[slot] != VACANT) slot = (slot + 1) & (slots - 1);
        beside[2 * ((size_t)blockIdx.y * slots + point) + side] = table[slot] == key ? slot : -1;
    }
}

// The plane blockIdx.y of `values` onto the lattice, or ones without them. A thread takes a short run of pixels, and
// adds to a point only when the next pixel has another.
extern "C" __global__ void splat(const float *values, const int *corners, const float *weights, int pixels, int run,
                                 Sum *sums, int slots) {
    THREAD(number, (pixels + run - 1) / run)
    const int first = number * run, last = min(first + run, pixels);
    for (size_t corner = 0; corner < CORNERS; corner++) {
        float total = 0;
        for (int pixel = first; pixel < last; pixel++) {
            const size_t place = corner * pixels + pixel;
            total += weights[place] * (values ? values[(size_t)blockIdx.y * pixels + pixel] : 1);
            if (pixel + 1 == last || corners[place + 1] != corners[place]) {
                atomicAdd((Key *)sums + (size_t)blockIdx.y * slots + corners[place], (Key)llrintf(total * UNIT));
                total = 0;
            }
        }
    }
}

extern "C" __global__ void blur(const Key *table, int slots, const int *beside, int axis, const Sum *sums, Sum *out) {
    THREAD(point, slots)
    if (table[point] == VACANT) return;
    const int *pair = beside + 2 * ((size_t)axis * slots + point);
    const Sum *plane = sums + (size_t)blockIdx.y * slots;
    const Sum around = (pair[0] < 0 ? 0 : plane[pair[0]]) + (pair[1] < 0 ? 0 : plane[pair[1]]);
    out[(size_t)blockIdx.y * slots + point] = plane[point] + around / 2;
}

__device__ float sliced(const Sum *sums, const int *corners, const float *weights, size_t pixels, int pixel) {
    float total = 0;
    for (size_t place = pixel; place < CORNERS * pixels; place += pixels) total += weights[place] * sums[corners[place]];
    return total / UNIT;
}

extern "C" __global__ void normalise(const Sum *density, const int *corners, float *weights, int pixels) {
    THREAD(pixel, pixels)
    const float factor = 1 / sqrtf(sliced(density, corners, weights, pixels, pixel));
    for (size_t corner = 0; corner < CORNERS; corner++) weights[corner * pixels + pixel] *= factor;
}

// From the gain of each label but the first, which lies in its plane of `beliefs`, to the beliefs and their leads.
__device__ void believe(const float *chances, int labels, size_t pixels, int pixel, float *beliefs, float *leads) {
    float first = fmaxf(chances[pixel], LEAST), total = first;
    for (size_t place = pixels + pixel; place < labels * pixels; place += pixels)
        total += beliefs[place] *= fmaxf(chances[place], LEAST);
    beliefs[pixel] = first /= total;
    for (size_t place = pixels + pixel; place < labels * pixels; place += pixels)
        leads[place - pixels] = (beliefs[place] /= total) - first;
}

extern "C" __global__ void begin(const float *chances, int labels, int pixels, float *beliefs, float *leads,
                                 Status *status) {
    THREAD(pixel, pixels)
    float total = 0;
    for (size_t place = pixel; place < (size_t)labels * pixels; place += pixels) {
        total += chances[place];
        beliefs[place] = 1;
        if (chances[place] < 0) status->improper = 1;
    }
    if (!(fabsf(total - 1) < 0.01f)) status->improper = 1;
    believe(chances, labels, pixels, pixel, beliefs, leads);
}

// A Gaussian along one axis, whose norms follow its 2 * reach + 1 taps.
__device__ float smoothed(const float *here, int step, int at, int length, const float *taps, int reach) {
    const float *norms = taps + 2 * reach + 1;
    float total = 0;
    for (int offset = max(-reach, -at); offset <= min(reach, length - 1 - at); offset++)
        total += taps[reach + offset] * norms[at + offset] * here[offset * step];
    return total * norms[at];
}

extern "C" __global__ void smooth_rows(const float *leads, int width, int values, const float *taps, int reach,
                                       float *out) {
    THREAD(place, values)
    out[place] = smoothed(leads + place, 1, place % width, width, taps, reach);
}

extern "C" __global__ void update(const float *chances, int labels, int width, int pixels, const float *rows,
                                  const float *taps, int reach, float spatial_weight, const Sum *sums, int slots,
                                  const int *corners, const float *weights, float bilateral_weight, float *beliefs,
                                  float *leads) {
    THREAD(pixel, pixels)
    for (size_t lead = 0; lead < labels - 1; lead++) {
        const float near = smoothed(rows + lead * pixels + pixel, width, pixel / width, pixels / width, taps, reach);
        const float alike = sliced(sums + lead * slots, corners, weights, pixels, pixel);
        const float pull = spatial_weight * near + bilateral_weight * alike;
        beliefs[(lead + 1) * pixels + pixel] = expf(fminf(fmaxf(pull, -STRONGEST), STRONGEST));
    }
    believe(chances, labels, pixels, pixel, beliefs, leads);
}
