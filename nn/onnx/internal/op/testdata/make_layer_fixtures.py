"""Write layers.jsonl: forms of the neural-network operators that Debian's node tests lack.

The results are ONNX Runtime's, or those of ONNX's reference evaluator where a case says so.
"""

from typing import Any

import numpy as np
from cases import Array, case, draw, floats, octets, positive, write


def activations() -> None:
    x = floats(-100, -2.5, -0.25, 0, 0.5, 3.5, 100)
    case("Gelu", 20, x)
    case("Gelu", 20, x, approximate="tanh")
    case("Mish", 18, x)
    case("Celu", 12, x, alpha=2.0)
    case("Swish", 24, x[1:], alpha=0.5, reference=True)
    case("SwiGLU", 28, x[1:], draw(6), reference=True)
    case("GeGLU", 29, x, draw(7), approximate="tanh", reference=True)
    case("Shrink", 9, np.array([-9, -1, 0, 2, 9], np.int32), lambd=1.5, bias=2.0)
    case("PRelu", 16, draw(2, 3, 2), draw(3, 1))
    for op in ["Softmax", "LogSoftmax", "Hardmax"]:
        case(op, 11, draw(2, 2, 3))
        case(op, 13, draw(2, 2, 3), axis=1)


def convolutions() -> None:
    case("Conv", 22, draw(2, 4, 7), draw(2, 2, 3), draw(2), group=2, pads=[2, 0], dilations=[2])
    for pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]:
        case("Conv", 11, draw(1, 1, 4, 5), draw(2, 1, 3, 2), auto_pad=pad, strides=[2, 1])
        case("ConvTranspose", 11, draw(1, 1, 2, 3), draw(1, 1, 3, 2), auto_pad=pad, strides=[2, 1])
    solid: dict[str, Any] = {"group": 2, "strides": [2, 1, 2], "dilations": [2, 1, 1], "pads": [1, 0, 1, 2, 1, 0]}
    case("Conv", 22, draw(2, 4, 3, 2, 2), draw(2, 2, 2, 2, 2), draw(2), **solid)
    case("ConvTranspose", 22, draw(2, 4, 3, 2, 1), draw(4, 1, 2, 2, 2), draw(2), output_padding=[1, 0, 1], **solid)
    case("ConvTranspose", 22, draw(1, 1, 4, 1, 1), draw(1, 1, 2, 1, 1), strides=[3, 1, 1], pads=[4, 0, 0, 3, 0, 0])
    case("ConvTranspose", 11, draw(1, 2, 4), draw(2, 1, 3), strides=[2], output_shape=[8])
    case("ConvTranspose", 11, draw(1, 2, 4), draw(2, 1, 3), strides=[3], pads=[1, 1], output_padding=[2])
    case("CausalConvWithState", 27, draw(1, 2, 4), draw(2, 1, 3), draw(2), outputs=2, activation="silu", reference=True)
    case(
        "CausalConvWithState",
        29,
        draw(1, 2, 1),
        draw(2, 1, 3),
        None,
        draw(1, 2, 4),
        outputs=2,
        dilation=2,
        reference=True,
    )


def pools() -> None:
    spaced: dict[str, Any] = {"kernel_shape": [3], "dilations": [2], "strides": [3], "pads": [2, 1], "ceil_mode": 1}
    case("AveragePool", 19, draw(1, 2, 10), **spaced)
    case("AveragePool", 19, draw(1, 2, 10), count_include_pad=1, **spaced)
    case("LpPool", 18, draw(1, 2, 10), p=3, **spaced)
    case("MaxPool", 12, draw(1, 2, 10), outputs=2, **spaced)
    case("GlobalLpPool", 7, draw(1, 2, 3, 2))
    for order in [0, 1]:
        case("MaxPool", 12, draw(2, 2, 3, 4), outputs=2, kernel_shape=[2, 3], strides=[2, 1], storage_order=order)
    case(
        "MaxUnpool", 22, draw(1, 2, 2), np.array([[[1, 2], [5, 8]]]), np.array([1, 2, 5]), kernel_shape=[2], strides=[2]
    )


def norms() -> None:
    case("BatchNormalization", 15, draw(3, 2), draw(2), draw(2), draw(2), positive(2), epsilon=0.5)
    case("BatchNormalization", 7, draw(2, 2, 3), draw(2, 3), draw(2, 3), draw(2, 3), positive(2, 3), spatial=0)
    case("GroupNormalization", 18, draw(2, 4, 3), draw(2), draw(2), num_groups=2)
    case("GroupNormalization", 21, draw(2, 4, 3), draw(4), draw(4), num_groups=2)
    case("LayerNormalization", 17, (draw(2, 8) * 200).astype(np.float16), draw(8).astype(np.float16))
    case("RMSNormalization", 23, draw(2, 2, 3), draw(3), axis=1, epsilon=0.5)
    for p in [1, 2]:
        case("LpNormalization", 22, floats(0, 0, 3e30, -4e30, 1, 2).reshape(3, 2), p=p, reference=True)
    case("MeanVarianceNormalization", 29, draw(2, 3), axes=[-1], epsilon=0.5, reference=True)
    case("LRN", 13, draw(1, 5, 1, 2), size=3, alpha=0.5, beta=0.5, bias=2.0)


def losses() -> None:
    target = np.array([[0, -100], [2, 1]])
    case("NegativeLogLikelihoodLoss", 22, draw(2, 3, 2), target, positive(3), ignore_index=-100)
    case(
        "SoftmaxCrossEntropyLoss",
        13,
        floats(1, 1, 0, 3, -2, 0.5).reshape(2, 3),
        np.array([1, 2]),
        outputs=2,
        reduction="sum",
    )


def attention() -> None:
    def attend(*more: Array | None, **attributes: Any) -> None:
        case("Attention", 25, draw(2, 4, 2, 2), draw(2, 2, 3, 2), draw(2, 2, 3, 1), *more, reference=True, **attributes)

    blind = np.array([[True, False, True], [False, False, False]])
    attend(blind)
    attend(draw(2, 2), scale=0.5)
    attend(None, draw(2, 2, 1, 2), draw(2, 2, 1, 1), is_causal=1, outputs=3)
    attend(None, None, None, np.array([1, 3]), is_causal=1)
    attend(left_window_size=0, right_window_size=1)
    attend(outputs=4)
    for mode in [1, 2, 3]:  # in mode 0 the reference evaluator caps the scores, against the specification
        attend(blind, softcap=1.5, is_causal=1, qk_matmul_output_mode=mode, outputs=4)
    case("Attention", 23, draw(1, 3, 4), draw(1, 3, 2), draw(1, 3, 3), q_num_heads=2, kv_num_heads=1, is_causal=1)
    linear: dict[str, Any] = {"q_num_heads": 2, "kv_num_heads": 1, "reference": True}
    q, k, v = draw(2, 3, 4), draw(2, 3, 2), draw(2, 3, 1)
    case("LinearAttention", 27, q, k, v, update_rule="linear", outputs=2, **linear)
    case("LinearAttention", 29, q, k, v, draw(2, 1, 2, 1), -positive(2, 3, 2), positive(2, 3, 1), outputs=3, **linear)
    case("RotaryEmbedding", 23, draw(2, 2, 2, 4), draw(5, 2), draw(5, 2), np.array([[4, 0], [1, 2]]))
    partial: dict[str, Any] = {"num_heads": 2, "rotary_embedding_dim": 4, "interleaved": 1}
    case("RotaryEmbedding", 23, draw(1, 2, 12), draw(1, 2, 2), draw(1, 2, 2), **partial)


def resizing() -> None:
    image, line = draw(1, 1, 3, 4), draw(1, 1, 1, 10)
    for mode in ["nearest", "linear"]:
        case("Upsample", 7, image, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
        case("Resize", 10, line, floats(1, 1, 1, 0.7), mode=mode)
    case(
        "Resize",
        13,
        line,
        None,
        floats(1, 1, 1, 0.6),
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    case("Resize", 19, line, None, floats(1, 1, 1, 0.55), mode="linear", coordinate_transformation_mode="align_corners")
    case(
        "Resize",
        19,
        line,
        None,
        floats(1, 1, 1, 1.25),
        mode="linear",
        coordinate_transformation_mode="half_pixel_symmetric",
    )
    for mode in ["linear", "cubic"]:
        case("Resize", 18, line, None, None, np.array([3]), axes=[-1], mode=mode, antialias=1, reference=True)
    for policy in ["not_larger", "not_smaller"]:
        case("Resize", 18, image, None, None, np.array([6, 2]), axes=[3, 2], keep_aspect_ratio_policy=policy)
    crop: dict[str, Any] = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    case(
        "Resize",
        19,
        image,
        floats(0.25, -0.5, 1.5, 1),
        None,
        np.array([3, 3]),
        axes=[2, 3],
        mode="linear",
        reference=True,
        **crop,
    )
    case("Resize", 19, octets("uint8", 1, 4), None, None, np.array([1, 7]), mode="cubic", reference=True)
    for padding in ["zeros", "border", "reflection"]:
        for corners in [0, 1]:
            points = draw(2, 1, 2, 2, 3) * np.float32(0.75)
            case("GridSample", 20, draw(2, 1, 2, 3, 2), points, padding_mode=padding, align_corners=corners)
    case("GridSample", 20, image, draw(1, 2, 3, 2), mode="cubic", padding_mode="reflection")


def regions() -> None:
    boxes, images = floats(0, 1, 11, 6, -4, -1, 3, 2, 3, 3, 3, 3).reshape(3, 4), np.array([1, 0, 1])
    bins: dict[str, Any] = {"output_height": 2, "output_width": 2, "spatial_scale": 0.5}
    case("RoiAlign", 10, draw(2, 2, 3, 4), boxes, images, sampling_ratio=2, **bins)
    for mode in ["avg", "max"]:
        case("RoiAlign", 16, draw(2, 1, 3, 4), boxes, images, mode=mode, reference=True, **bins)
    for corners in [0, 1]:
        case("AffineGrid", 20, draw(2, 2, 3), np.array([2, 1, 2, 3]), align_corners=corners)


def recurrent() -> None:
    def weights(gates: int) -> list[Array]:
        return [draw(2, gates * 2, 3), draw(2, gates * 2, 2), draw(2, gates * 4)]

    x, lengths, state = draw(3, 2, 3), np.array([2, 3], np.int32), draw(2, 2, 2)
    both: dict[str, Any] = {"direction": "bidirectional", "hidden_size": 2}
    case("LSTM", 14, x, *weights(4), lengths, state, draw(2, 2, 2), draw(2, 6), outputs=3, **both)
    case("LSTM", 14, x, *weights(4), None, state, 2 * state, outputs=3, clip=0.75, input_forget=1, **both)
    for late in [0, 1]:
        case("GRU", 14, x, *weights(3), lengths, state, outputs=2, linear_before_reset=late, **both)
    named = ["HardSigmoid", "Softsign", "Sigmoid", "LeakyRelu"]
    case(
        "GRU",
        14,
        x,
        *weights(3),
        outputs=2,
        activations=named,
        activation_alpha=[0.25, 0.5],
        activation_beta=[0.5],
        **both,
    )
    case("RNN", 14, x, *weights(1), lengths, state, outputs=2, activations=["Relu", "Tanh"], **both)
    case("RNN", 14, x, draw(1, 2, 3), draw(1, 2, 2), outputs=2, direction="reverse", hidden_size=2)


def quantization() -> None:
    case("QuantizeLinear", 21, draw(2, 5) * 100, positive(2, 3), octets("int8", 2, 3), block_size=2)
    case("QuantizeLinear", 21, floats(-1e6, -1.25, 0.25, 0.75, 1e6), floats(0.5), output_dtype=5, reference=True)
    case("DequantizeLinear", 21, octets("uint8", 5, 2), positive(3, 2), octets("uint8", 3, 2), axis=0, block_size=2)
    case("DynamicQuantizeLinear", 11, np.zeros(3, np.float32), outputs=3)
    case("MatMulInteger", 10, octets("uint8", 2, 2, 3), octets("uint8", 3, 2), octets("uint8"), octets("uint8", 2))
    # The sum is odd and above 2²⁴, so float32 cannot hold it.
    case("ConvInteger", 10, np.full((1, 261, 1), 255, np.uint8), np.full((1, 261, 1), 255, np.uint8))
    x = [octets("uint8", 1, 2, 3, 3), floats(0.5).reshape(()), octets("uint8")]
    y = [floats(96).reshape(()), np.array(128, np.uint8)]
    case(
        "QLinearConv",
        10,
        *x,
        octets("uint8", 2, 2, 2, 2),
        positive(2),
        np.array(128, np.uint8),
        *y,
        np.array([900, -70], np.int32),
        pads=[1, 0, 0, 1],
    )
    case("QLinearMatMul", 10, *x, octets("uint8", 3, 2), positive(2), octets("uint8", 2), *y)


for family in [activations, convolutions, pools, norms, losses, attention, resizing, regions, recurrent, quantization]:
    family()
write("layers.jsonl")
