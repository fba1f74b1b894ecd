// Package audio mixes, filters, resamples and analyses sound.
//
// Audio is a float32 tensor of [channels, frames], whose full scale is ±1. Nothing is clipped unless
// that is asked for. The ops are as lazy as those of package ops, fuse with them, and run on any device.
// [STFT] and [LogMel] take any axes before the frames.
//
// An op with a memory returns a [State] with its result. Passing that to the next call with [Resume]
// continues a stream, and any chunking gives what one call would.
//
// Importing the package adds these kernels to those of ops.Run. Parameters with no default are
// required, but for state.
//
//	Kernel             Inputs   Parameters
//	pcm_mix            track…   gains=ones, clip=false
//	pcm_normalize      x        target_db=0, mode=peak (or rms)
//	biquad_filter      x        b0, b1, b2, a1 and a2, or bands and sample_rate; state
//	fft_convolve       x, h     mode=full (or same, valid, causal), wet=1, state
//	resample_linear    x        from=48000, to=48000, state, flush=true unless there is a state
//	dynamics_compress  x        sample_rate, threshold=-18, ratio=4, attack_ms=10, release_ms=100,
//	                            knee_db=0, makeup_db=0, state
//
// The bands are a slice of [Band], or text such as "high_pass:80,peaking:1000:-3:2", in which each is
// type:frequency:gain:Q. A kernel that takes a state, which is a tensor, returns the next as its second
// result; fft_convolve does so only in the mode causal. resample_linear reads its state's value, so
// only [Resample] can continue a stream under [tensor.Compile].
package audio
