package models

import (
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// ResNetConfig is the size of a [ResNet], which has four stages.
type ResNetConfig struct {
	Blocks, Channels [4]int
	Classes          int
}

// ResNet is a residual network of basic blocks, with the weights of timm and torchvision.
type ResNet[T tensor.Float] struct {
	Conv1  nn.Conv2D[T]
	BN1    nn.BatchNorm[T]
	Layer1 nn.Sequential[T]
	Layer2 nn.Sequential[T]
	Layer3 nn.Sequential[T]
	Layer4 nn.Sequential[T]
	FC     nn.Linear[T]
}

// NewResNet18 returns ResNet-18 for the classes of ImageNet, ready for [nn.Load].
func NewResNet18[T tensor.Float]() *ResNet[T] {
	return NewResNet[T](ResNetConfig{Blocks: [4]int{2, 2, 2, 2}, Channels: [4]int{64, 128, 256, 512}, Classes: 1000})
}

// NewResNet returns a network that is ready for [nn.Load].
func NewResNet[T tensor.Float](c ResNetConfig) *ResNet[T] {
	const stem = 64
	return &ResNet[T]{
		Conv1:  newConv[T](3, stem, 7, 2),
		BN1:    nn.NewBatchNorm[T](stem),
		Layer1: newStage[T](c.Blocks[0], stem, c.Channels[0], 1),
		Layer2: newStage[T](c.Blocks[1], c.Channels[0], c.Channels[1], 2),
		Layer3: newStage[T](c.Blocks[2], c.Channels[1], c.Channels[2], 2),
		Layer4: newStage[T](c.Blocks[3], c.Channels[2], c.Channels[3], 2),
		FC:     nn.NewLinear[T](c.Channels[3], c.Classes),
	}
}

// Forward turns normalised images, [batch, 3, height, width], into logits, [batch, classes].
func (m *ResNet[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	x = ops.Relu(m.BN1.Forward(m.Conv1.Forward(x)))
	x = ops.MaxPool(x, []int{3, 3}, ops.Stride(2), ops.Padding(1))
	for _, stage := range []nn.Sequential[T]{m.Layer1, m.Layer2, m.Layer3, m.Layer4} {
		x = stage.Forward(x)
	}
	return m.FC.Forward(ops.Mean(x, ops.Axes(2, 3)))
}

type basicBlock[T tensor.Float] struct {
	Conv1, Conv2 nn.Conv2D[T]
	BN1, BN2     nn.BatchNorm[T]
	Downsample   nn.Sequential[T] // empty where the block keeps the shape
}

func newStage[T tensor.Float](blocks, in, out, stride int) (stage nn.Sequential[T]) {
	for range blocks {
		b := &basicBlock[T]{
			Conv1: newConv[T](in, out, 3, stride), BN1: nn.NewBatchNorm[T](out),
			Conv2: newConv[T](out, out, 3, 1), BN2: nn.NewBatchNorm[T](out),
		}
		if in != out || stride != 1 {
			b.Downsample = nn.Sequential[T]{newConv[T](in, out, 1, stride), nn.NewBatchNorm[T](out)}
		}
		stage, in, stride = append(stage, b), out, 1
	}
	return stage
}

func (b *basicBlock[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	y := ops.Relu(b.BN1.Forward(b.Conv1.Forward(x)))
	y = b.BN2.Forward(b.Conv2.Forward(y))
	return ops.Relu(y.Add(b.Downsample.Forward(x)))
}

func newConv[T tensor.Float](in, out, size, stride int) nn.Conv2D[T] {
	return nn.NewConv2D[T](in, out, size, ops.Stride(stride), ops.Padding(size/2), nn.NoBias)
}
