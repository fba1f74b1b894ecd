#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// As many kinds of type and instruction as a small shader can hold.
layout(local_size_x = 8, local_size_y = 2, local_size_z_id = 3) in;
layout(constant_id = 0) const int scale = 2;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; float value; };
struct Pair { double wide; uint narrow; };
layout(binding = 1) buffer Data { uint count; vec4 fixedPart[2]; float16_t rest[]; };
layout(push_constant) uniform Arguments {
	Node head; uint16_t small; vec3 direction; mat2x3 columns; layout(row_major) mat2x3 rows; Pair pair; float list[3];
};
shared vec2 tile[4][8];
shared bool flag;

float walk(Node n) {
	float sum = 0;
	for (int i = 0; i < scale * 2 && uint64_t(n) != 0; i++) {
		sum += n.value;
		n = n.next;
	}
	return sum;
}

void main() {
	uint i = gl_LocalInvocationIndex;
	tile[i % 4][i / 4] = (columns * (direction * rows)).zx;
	flag = isnan(list[1]);
	memoryBarrierShared();
	barrier();
	switch (atomicAdd(count, uint(small))) {
	case 0:
		fixedPart[1] = vec4(subgroupAdd(walk(head)), tile[0][1], float(pair.wide));
		break;
	default:
		rest[rest.length() - 1] = float16_t(flag ? exp(list[2]) : bitCount(pair.narrow));
	}
}
