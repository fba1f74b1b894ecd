extern "C" __global__ void naive(float *c, const float *a, const float *b, int m, int k, int n) {
	int row = blockIdx.y*blockDim.y + threadIdx.y, column = blockIdx.x*blockDim.x + threadIdx.x;
	if (row >= m || column >= n) return;
	float sum = 0;
	for (int i = 0; i < k; i++) sum = fmaf(a[row*k + i], b[i*n + column], sum);
	c[row*n + column] = sum;
}

extern "C" __global__ void tiled(float *c, const float *a, const float *b, int m, int k, int n) {
	__shared__ float left[SIDE][SIDE], right[SIDE][SIDE];
	int x = threadIdx.x, y = threadIdx.y;
	int row = blockIdx.y*SIDE + y, column = blockIdx.x*SIDE + x;
	float sum = 0;
	for (int start = 0; start < k; start += SIDE) {
		left[y][x] = row < m && start + x < k ? a[row*k + start + x] : 0;
		right[y][x] = start + y < k && column < n ? b[(start + y)*n + column] : 0;
		__syncthreads();
		for (int i = 0; i < SIDE; i++) sum = fmaf(left[y][i], right[i][x], sum);
		__syncthreads();
	}
	if (row < m && column < n) c[row*n + column] = sum;
}
