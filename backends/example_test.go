package backends_test

import (
	"fmt"
	"log"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/tensor"
)

func ExampleOpen() {
	dev, err := backends.Open("auto") // the best GPU whose back end is imported, or else the CPU
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()

	x := tensor.From([]float32{1, 2, 3}).To(dev)
	fmt.Println(x.Mul(x).Data())
	// Output: [1 4 9] <nil>
}
