#ifndef FACTOR
#define FACTOR 1
#endif

__kernel void axpy(__global const float *x, __global float *y, float a, int n) {
	int i = get_global_id(0);
	if (i < n) y[i] += FACTOR * a * x[i];
}

typedef struct { int width, height; } Plane;

__kernel void coordinates(__global int *out, Plane plane) {
	int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
	out[(z * plane.height + y) * plane.width + x] = x + 100 * y + 10000 * z;
}

__kernel void reverse(__global int *data, __local int *tile) {
	int t = get_local_id(0);
	tile[t] = data[get_global_id(0)];
	barrier(CLK_LOCAL_MEM_FENCE);
	data[get_global_id(0)] = tile[get_local_size(0) - 1 - t];
}
