// Package audio mixes, filters, resamples and analyses sound.
//
// Audio is a float32 tensor of [channels, frames], whose full scale is ±1. Nothing is clipped unless
// that is asked for. The ops are as lazy as those of package ops, fuse with them, and run on any device.
package audio
