package loops

import "github.com/weft/weft/internal/ir"

// pattern returns the source of each lane.
func pattern(lanes int, source func(lane int) int) []int {
	sources := make([]int, lanes)
	for lane := range sources {
		sources[lane] = source(lane)
	}
	return sources
}

// pick returns the vector whose lanes come from the given positions in vectors, laid end to end.
func pick(vectors []*ir.Value, position func(lane int) int) *ir.Value {
	picked, lanes := vectors[0], vectors[0].Type.Lanes
	for i := 1; i < len(vectors); i++ {
		picked = picked.Shuffle(vectors[i], pattern(lanes, func(lane int) int {
			switch at := position(lane); {
			case at/lanes == i:
				return lanes + at%lanes
			case at < lanes && i == 1:
				return at
			}
			return lane
		}))
	}
	return picked
}

// deinterleave turns records of len(vectors) fields, laid end to end, into a vector for each field.
func deinterleave(vectors []*ir.Value) []*ir.Value {
	return regroup(vectors, func(field, record int) int { return record*len(vectors) + field })
}

// interleave is the reverse of deinterleave.
func interleave(fields []*ir.Value) []*ir.Value {
	lanes := fields[0].Type.Lanes
	return regroup(fields, func(i, lane int) int {
		at := i*lanes + lane
		return at%len(fields)*lanes + at/len(fields)
	})
}

func regroup(vectors []*ir.Value, position func(i, lane int) int) []*ir.Value {
	if len(vectors) == vectors[0].Type.Lanes {
		return Transpose(vectors)
	}
	regrouped := make([]*ir.Value, len(vectors))
	for i := range regrouped {
		regrouped[i] = pick(vectors, func(lane int) int { return position(i, lane) })
	}
	return regrouped
}

// Transpose transposes a square of vectors: first within blocks of 128 bits, then the blocks
// themselves. Processors have one instruction for each of those shuffles.
func Transpose(rows []*ir.Value) []*ir.Value {
	lanes := len(rows)
	block := min(lanes, 16/rows[0].Type.Elem.Size())
	blocks := lanes / block
	for range log2(block) {
		next := make([]*ir.Value, lanes)
		for i := range next {
			first, half := i-i%block+i%block/2, i%2*block/2
			next[i] = rows[first].Shuffle(rows[first+block/2], pattern(lanes, func(lane int) int {
				return lane%2*lanes + lane - lane%block + half + lane%block/2
			}))
		}
		rows = next
	}
	for range log2(blocks) {
		next := make([]*ir.Value, lanes)
		for i := range next {
			first, odd := 2*(i/block)%blocks*block+i%block, 2*i/lanes
			next[i] = rows[first].Shuffle(rows[first+block], pattern(lanes, func(lane int) int {
				return (2*(lane/block)+odd)*block + lane%block
			}))
		}
		rows = next
	}
	return rows
}
