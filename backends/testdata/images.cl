__kernel void sample(__read_only image2d_t image, sampler_t sampler, __global const float2 *at, __global float *out) {
	int i = get_global_id(0);
	out[i] = read_imagef(image, sampler, at[i]).x;
}

__kernel void paint(__write_only image2d_t image, float4 base) {
	int2 at = (int2)(get_global_id(0), get_global_id(1));
	write_imagef(image, at, base + (float4)(at.x, at.y, 0, 0));
}
