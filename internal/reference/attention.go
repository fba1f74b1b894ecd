package reference

import (
	"math"

	"github.com/weft/weft/graph"
)

func attention(out Array, in []Array, a graph.Attend) {
	q, k, v := in[0], in[1], in[2]
	each(q.Shape[:3], func(row int, at []int) {
		batch, head, query := at[0], at[1], at[2]
		shared, keys := head/(q.Shape[1]/k.Shape[1]), k.Shape[2]
		if a.Causal {
			last := query
			if a.HasOffset {
				last += int(int64(in[len(in)-1].Bits[0]))
			}
			keys = max(0, min(keys, last+1))
		}
		scores, peak := make([]float64, keys), math.Inf(-1)
		for key := range scores {
			for d := range q.Shape[3] {
				scores[key] += q.Float(q.index(batch, head, query, d)) * k.Float(k.index(batch, shared, key, d))
			}
			scores[key] *= a.Scale
			if a.HasBias {
				scores[key] += in[3].Float(in[3].index(batch, head, query, key))
			}
			peak = max(peak, scores[key])
		}
		if math.IsInf(peak, -1) {
			return
		}
		total, sums := 0.0, make([]float64, v.Shape[3])
		for key, score := range scores {
			weight := math.Exp(score - peak)
			total += weight
			for e := range sums {
				sums[e] += weight * v.Float(v.index(batch, shared, key, e))
			}
		}
		for e, sum := range sums {
			out.Bits[row*len(sums)+e] = round(out.DType, sum/total)
		}
	})
}
