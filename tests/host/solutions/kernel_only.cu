__global__ void running_sum(const float *x, float *y, int n) {}
