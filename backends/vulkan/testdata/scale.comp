#version 450
// Bindings with a gap, push constants with padding, and a workgroup whose width is chosen at launch.
layout(local_size_x = 4, local_size_x_id = 7, local_size_y = 1) in;
layout(binding = 0) readonly buffer In { uint bias; uint x[]; };
layout(binding = 2) writeonly buffer Out { uint y[]; };
layout(push_constant) uniform Arguments { uint n; uvec2 factors; };
shared uint width[16];

void main() {
	uint i = gl_GlobalInvocationID.x;
	if (gl_LocalInvocationIndex == 0) {
		width[0] = gl_WorkGroupSize.x;
	}
	barrier();
	if (i < n) {
		y[i] = x[i] * factors.x + width[0] * factors.y + bias;
	}
}
