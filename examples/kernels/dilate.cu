// A whole program: a kernel, its launcher, a version for the CPU, and a main that compares them at one size.
// Each pixel becomes the largest within RADIUS of it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                               \
    if (cudaError_t error = call) {                                               \
        std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorName(error)); \
        std::exit(1);                                                             \
    }

constexpr int RADIUS = 2;

__global__ void dilate_kernel(const float *in, float *out, int height, int width) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float top = in[y * width + x];
    for (int row = max(y - RADIUS, 0); row <= min(y + RADIUS, height - 1); row++)
        for (int column = max(x - RADIUS, 0); column <= min(x + RADIUS, width - 1); column++)
            top = fmaxf(top, in[row * width + column]);
    out[y * width + x] = top;
}

void dilate_on_gpu(const float *in, float *out, int height, int width) {
    const dim3 block(32, 8), grid((width + 31) / 32, (height + 7) / 8);
    dilate_kernel<<<grid, block>>>(in, out, height, width);
    CHECK(cudaDeviceSynchronize());
}

void dilate_on_cpu(const float *in, float *out, int height, int width) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float top = in[y * width + x];
            for (int row = std::max(y - RADIUS, 0); row < std::min(y + RADIUS + 1, height); row++)
                for (int column = std::max(x - RADIUS, 0); column < std::min(x + RADIUS + 1, width); column++)
                    top = std::max(top, in[row * width + column]);
            out[y * width + x] = top;
        }
}

int main() {
    const int side = 256, count = side * side;
    std::vector<float> image(count), want(count), got(count);
    std::generate(image.begin(), image.end(), std::rand);
    float *in, *out;
    CHECK(cudaMalloc(&in, count * sizeof *in));
    CHECK(cudaMalloc(&out, count * sizeof *out));
    CHECK(cudaMemcpy(in, image.data(), count * sizeof *in, cudaMemcpyHostToDevice));
    dilate_on_gpu(in, out, side, side);
    CHECK(cudaMemcpy(got.data(), out, count * sizeof *out, cudaMemcpyDeviceToHost));
    dilate_on_cpu(image.data(), want.data(), side, side);
    std::puts(got == want ? "ok" : "wrong");
}
