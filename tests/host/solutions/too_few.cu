void solve(const float *x, float *y) {}
