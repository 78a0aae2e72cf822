"""The peers with an expert's settings. Each trial runs in a fresh process, in their environment.

sentence-transformers' ONNX and OpenVINO back ends export through TorchScript, which torch no
longer has. So the same network is exported here, and given to the same engine in their place.
"""

import os

from benchmarks import data

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
MPNET, SIGLIP = "sentence-transformers/all-mpnet-base-v2", "google/siglip-base-patch16-224"
NER = "dslim/bert-base-NER"
FOLDER = data.CACHE / "peer-graphs"


def _onnx_file(model):
    import torch

    class Hidden(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model[0].auto_model

        def forward(self, input_ids, attention_mask):
            return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]

    if not (file := FOLDER / "mpnet.onnx").exists():
        FOLDER.mkdir(exist_ok=True)
        sample, axes = torch.full((2, 9), 5), dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
        inputs = sample, torch.ones_like(sample)
        torch.onnx.export(Hidden().eval(), inputs, dynamic_shapes=[axes, axes]).save(file)
    return file


def _in_onnx_runtime(model, is_int8, _):
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    file = _onnx_file(model)
    if is_int8 and not (file := FOLDER / "mpnet-int8.onnx").exists():
        graph = onnx.load(_onnx_file(model))
        del graph.graph.value_info[:]  # The quantiser infers them anew, and refuses the old.
        quantize_dynamic(graph, file, ["MatMul"], per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.process_cpu_count()
    session = onnxruntime.InferenceSession(file, options)
    return lambda inputs: session.run(None, inputs)[0]


def _in_openvino(model, is_int8, texts):
    import sys

    sys.modules["openvino_telemetry"] = None
    import openvino

    file = _onnx_file(model)
    if is_int8 and not (file := FOLDER / "mpnet-int8.xml").exists():
        import nncf

        samples = [model.tokenizer([text], return_tensors="np") for text in texts[:100]]
        samples = nncf.Dataset(
            [{n: s[n] for n in ("input_ids", "attention_mask")} for s in samples]
        )
        graph = openvino.Core().read_model(_onnx_file(model))
        graph = nncf.quantize(
            graph, samples, model_type=nncf.ModelType.TRANSFORMER, subset_size=100
        )
        openvino.save_model(graph, file, compress_to_fp16=False)
    compiled = openvino.compile_model(file, "CPU", {"ENABLE_CPU_PINNING": False})
    return lambda inputs: compiled(inputs)[0]


def sentence_encoder(engine, precision, batch, texts):
    """Return `encode(texts)` for mpnet. `texts` calibrate OpenVINO's int8."""
    import torch
    from sentence_transformers import SentenceTransformer

    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = SentenceTransformer(MPNET, model_kwargs={"dtype": dtype})
    if engine != "torch":
        from transformers.modeling_outputs import BaseModelOutput

        opened = _in_onnx_runtime if engine == "onnx" else _in_openvino
        run = opened(model, precision == "int8", texts)

        def forward(input_ids, attention_mask, **_):
            hidden = run({"input_ids": input_ids.numpy(), "attention_mask": attention_mask.numpy()})
            return BaseModelOutput(torch.from_numpy(hidden))

        model[0].auto_model.forward = forward
        torch.set_num_threads(1)  # Or torch's idle threads would spin against the engine's.
    return lambda some: model.encode(list(some), batch_size=batch)


def picture_encoder(precision, batch):
    import torch
    from PIL import Image
    from transformers import AutoModel, AutoProcessor

    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model, processor = (
        AutoModel.from_pretrained(SIGLIP, dtype=dtype),
        AutoProcessor.from_pretrained(SIGLIP),
    )

    @torch.inference_mode()
    def encode(paths):
        vectors = []
        for start in range(0, len(paths), batch):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + batch]]
            pixels = processor(images=images, return_tensors="pt")["pixel_values"].to(dtype)
            vectors.append(model.vision_model(pixel_values=pixels).pooler_output.float())
        return torch.cat(vectors).numpy()

    return encode


def entity_pipeline(precision, batch):
    """Return `tag(texts)`, which sorts them by length so that little of a batch is padding."""
    from transformers import pipeline

    dtype = "bfloat16" if precision == "bf16" else "float32"
    tag = pipeline("ner", NER, aggregation_strategy="simple", batch_size=batch, dtype=dtype)

    def in_order(texts):
        ordered = sorted(texts, key=lambda text: len(tag.tokenizer.tokenize(text)))
        return list(map(dict(zip(ordered, tag(ordered), strict=True)).get, texts))

    return in_order
