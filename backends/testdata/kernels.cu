#ifndef FACTOR
#define FACTOR 1
#endif

extern "C" __global__ void axpy(const float *x, float *y, float a, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += FACTOR * a * x[i];
}

struct Plane { int width, height; };

extern "C" __global__ void coordinates(int *out, Plane plane) {
	int x = blockIdx.x * blockDim.x + threadIdx.x;
	int y = blockIdx.y * blockDim.y + threadIdx.y;
	int z = blockIdx.z * blockDim.z + threadIdx.z;
	out[(z * plane.height + y) * plane.width + x] = x + 100 * y + 10000 * z;
}

extern "C" __global__ void reverse(int *data) {
	extern __shared__ int tile[];
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	tile[threadIdx.x] = data[i];
	__syncthreads();
	data[i] = tile[blockDim.x - 1 - threadIdx.x];
}
