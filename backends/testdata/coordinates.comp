#version 450

layout(local_size_x = 4, local_size_y = 2, local_size_z = 2) in;
struct Plane { int width, height; };
layout(binding = 0) writeonly buffer Out { int values[]; };
layout(push_constant) uniform Scalars { Plane plane; };

void main() {
	ivec3 at = ivec3(gl_GlobalInvocationID);
	values[(at.z * plane.height + at.y) * plane.width + at.x] = at.x + 100 * at.y + 10000 * at.z;
}
