package video_test

import (
	"fmt"
	"image/color"
	"log"
	"strings"

	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/tensor"
)

// A decoder's frame becomes a model's input, and is never stored as RGB at its full size.
func Example() {
	const width, height = 640, 360
	frame := tensor.Wrap(make([]uint8, width*height*3/2))

	rgb := video.YUVToRGB[float32](video.NV12(frame, width, height), video.BT709)
	small := video.Scale(rgb, 224, 224, video.Antialias)
	input := small.SubScalar(0.5).MulScalar(2).Transpose(2, 0, 1)
	fmt.Println(input.Shape())
	// Output: (3, 224, 224)
}

func ExampleRGBToYUV() {
	red := tensor.From([]uint8{255, 0, 0}, 1, 1, 3).Broadcast(2, 2, 3)
	fmt.Println(video.RGBToYUV[uint8](red).Flatten().Data())
	fmt.Println(video.RGBToYUV[uint16](red, video.BT709).Flatten().Data())
	// Output:
	// [81 81 81 81 90 240] <nil>
	// [250 250 250 250 409 960] <nil>
}

func ExampleScale() {
	line := tensor.From([]uint8{0, 100}, 1, 2, 1)
	fmt.Println(video.Scale(line, 4, 1, video.Nearest).Data())
	fmt.Println(video.Scale(line, 4, 1, video.Bilinear).Data())
	// Output:
	// [0 0 100 100] <nil>
	// [0 25 75 100] <nil>
}

func ExampleChromaKey() {
	screen := tensor.From([]uint8{5, 170, 70}, 1, 1, 3)
	sky := tensor.From([]uint8{120, 180, 250}, 1, 1, 3)

	keyed := video.ChromaKey(screen, color.RGBA{0, 177, 64, 255}, 0.1, video.Blend(0.05))
	fmt.Println(keyed.Data())
	fmt.Println(video.Overlay(sky, keyed, 0, 0).Data())
	// Output:
	// [5 170 70 0] <nil>
	// [120 180 250] <nil>
}

func ExampleDenoise() {
	speckled := tensor.From([]uint8{10, 10, 255, 10, 90, 90, 90}, 1, 7, 1)
	fmt.Println(video.Denoise(speckled, 1, video.Median, video.Radius(1)).Data())
	// Output: [10 10 10 90 90 90 90] <nil>
}

func ExampleReadCube() {
	negative, err := video.ReadCube(strings.NewReader("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(video.ApplyLUT(tensor.From([]uint8{0, 100, 255}, 1, 1, 3), negative).Data())
	// Output: [255 155 0] <nil>
}
