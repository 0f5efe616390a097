void solve(float *y, const float *x, int n) {
    for (int i = 0; i < n; i++)
        y[i] = x[i] + (i > 0 ? y[i - 1] : 0);
}
