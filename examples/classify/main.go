// Classify says what a photo shows, with ResNet-18. The first run downloads 47 MB.
//
//	go run ./examples/classify cat.jpg
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all" // the GPUs; the CPU needs no import
	"github.com/weft/weft/examples/internal/program"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/ops/video/picture"
	"github.com/weft/weft/tensor"
)

type settings struct {
	device, model, labels string
	top                   int
}

func main() {
	var s settings
	flag.StringVar(&s.device, "device", "auto", program.DeviceHelp)
	flag.StringVar(&s.model, "model", "timm/resnet18.a1_in1k", "a `folder` with model.safetensors, or a name at huggingface.co")
	flag.StringVar(&s.labels, "labels", "microsoft/resnet-50", "a `folder` or name whose config.json names the classes; \"\" numbers them")
	flag.IntVar(&s.top, "top", 5, "how many classes to list")
	program.Main("classify", "PHOTO...", func(photos []string) error { return s.run(os.Stdout, photos) })
}

func (s settings) run(out io.Writer, photos []string) error {
	switch {
	case len(photos) == 0:
		return program.ErrUsage
	case s.top < 1:
		return errors.New("-top is 1 or more")
	}
	dev, err := backends.Open(s.device)
	if err != nil {
		return err
	}
	defer dev.Close()
	weights, err := program.Weights(s.model)
	if err != nil {
		return err
	}
	model := models.NewResNet18[float32]()
	if err := cmp.Or(nn.Load(model, weights), nn.Move(model, dev)); err != nil {
		return err
	}
	forward := tensor.Compile(model.Forward)
	names, err := classNames(s.labels)
	if err != nil {
		return err
	}

	for _, path := range photos {
		x, err := load(path, dev)
		if err != nil {
			return err
		}
		logits := forward(x)
		best, positions := ops.TopK(ops.Softmax(logits), min(s.top, logits.Dim(1)))
		chances, chancesErr := best.Data()
		classes, classesErr := positions.Data()
		if err := cmp.Or(chancesErr, classesErr); err != nil {
			return err
		}
		fmt.Fprintln(out, path)
		for i, class := range classes {
			fmt.Fprintf(out, "%7.2f%%  %s\n", 100*chances[i], cmp.Or(names[class], fmt.Sprint("class ", class)))
		}
	}
	return nil
}

// classNames reads the names from another model for ImageNet, since timm's come without them.
func classNames(source string) (map[int64]string, error) {
	if source == "" {
		return nil, nil
	}
	config, err := program.Config[struct{ ID2Label map[int64]string }](source)
	if err != nil {
		return nil, fmt.Errorf("the names of the classes, which -labels= does without: %w", err)
	}
	return config.ID2Label, nil
}

// load prepares a photo as timm does, as [1, 3, 224, 224]: it scales the shorter side to 235, and
// normalises the middle.
func load(path string, dev *backends.Device) (tensor.Tensor[float32], error) {
	const side, scaled, narrowest = 224, 235, 100
	x, err := picture.Load[uint8](path)
	if err != nil {
		return tensor.Tensor[float32]{}, err
	}
	short := min(x.Dim(0), x.Dim(1))
	if short == 0 || max(x.Dim(0), x.Dim(1)) > narrowest*short {
		return tensor.Tensor[float32]{}, fmt.Errorf("%s is too narrow for a photo, at %d×%d", path, x.Dim(1), x.Dim(0))
	}
	height, width := x.Dim(0)*scaled/short, x.Dim(1)*scaled/short
	x = x.To(dev).Slice(tensor.Ellipsis, tensor.Stop(3)) // without alpha; grey is broadcast below

	// Pillow rounds to bytes after each axis.
	x = video.Scale(x, width, x.Dim(0), video.Antialias)
	x = video.Scale(x, width, height, video.Antialias)
	margin := func(length int) int { return int(math.RoundToEven(float64(length-side) / 2)) }
	x = video.Crop(x, margin(width), margin(height), side, side)

	mean, deviation := tensor.From([]float32{0.485, 0.456, 0.406}), tensor.From([]float32{0.229, 0.224, 0.225})
	y := tensor.Cast[float32](x).DivScalar(255).Sub(mean).Div(deviation).Transpose(2, 0, 1).Unsqueeze(0)
	return y, y.Err()
}
