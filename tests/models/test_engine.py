import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from handful import Classifier, DataError, ModelError
from handful.core.arrays import unit
from handful.models import engine, hub, networks, parity
from handful.models.cache import compiled
from handful.models.gpu import TorchSession
from handful.models.graphs import graph
from handful.models.tokens import BATCH_TOKENS, batches

from made_up import PET_QUERIES, PETS, same_answers, save_tiny_network, swatch


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_the_compiled_graph_gives_what_transformers_gives(tiny_text):
    texts = ["cat", "the dog barks loudly and the puppy howls", "a fish"]
    model, tokenizer = (
        a.from_pretrained(tiny_text) for a in (transformers.AutoModel, transformers.AutoTokenizer)
    )
    plain = [
        model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in texts
    ]
    found = graph(hub.find(tiny_text), "text", "cpu").read(texts)[0]
    assert found == pytest.approx(unit(torch.stack(plain).detach().numpy()), abs=0.01)


def test_the_pair_network_gives_what_transformers_gives(tmp_path):
    folder = save_tiny_network(tmp_path, "deberta")
    ids = torch.randint(5, 30, (3, 32), generator=torch.Generator().manual_seed(0))
    mask = (torch.arange(32) < torch.tensor([[32], [20], [4]])).long()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    yes, no = model(input_ids=ids, attention_mask=mask).logits.detach().T
    assert yes.std() > 0.05
    assert networks.build(folder, "pair")(ids, mask)[0] == pytest.approx(yes - no, abs=1e-4)


def test_a_long_text_is_read_to_its_end(tiny_text):
    padding = "the " * 400
    read = graph(hub.find(tiny_text), "text", "cpu").read
    cat, dog, first, second = read(["cat", "dog", padding + "cat " * 60, padding + "dog " * 60])[0]
    assert (first - second) @ unit(cat - dog) > 0.05


def test_a_picture_is_seen_to_its_edges(tiny_picture):
    plain = swatch("green", size=(200, 20))
    marked = plain.copy()
    marked.paste("red", (0, 0, 40, 20))
    first, second = graph(hub.find(tiny_picture), "picture", "cpu").look([plain, marked])[1]
    assert first @ second < 0.999


def test_batches_hold_every_window_once_within_the_budget():
    lengths = np.random.default_rng(0).integers(3, 250, 500).tolist()
    found = list(batches(lengths))
    assert sorted(index for batch in found for index in batch) == list(range(500))
    assert max(len(batch) * max(lengths[i] for i in batch) for batch in found) <= BATCH_TOKENS
    assert list(batches([10, 90, 11, 88, 10])) == [[0, 4, 2], [3, 1]]


def test_a_precision_that_changes_answers_is_refused(tiny_text, monkeypatch):
    network = compiled(hub.find(tiny_text), "text")
    references = [unit(np.random.default_rng(0).normal(size=(8, 32)))]
    assert parity.drift(references, references) == 0
    assert parity.drift([references[0][::-1]], references) > parity.TOLERANCE
    assert parity.drift([references[0] * np.nan], references) > parity.TOLERANCE
    monkeypatch.setattr(parity, "TOLERANCE", -1)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "ALL")  # As another machine, to be tried afresh.
    assert engine.precision_for(network) == "f32"


@pytest.mark.parametrize("family", ["text", "picture"])
def test_eight_bits_stay_close_to_float32_in_any_batch(tiny_text, tiny_picture, family):
    network = compiled(hub.find(tiny_text if family == "text" else tiny_picture), family)
    assert 'element_type="u8"' in (network.folder / "graph-int8.xml").read_text()
    session, probes = engine.CpuSession(network, "int8"), network.arrays("probes")
    together, exact = unit(session(*probes)[0]), unit(network.arrays("references")[0])
    assert 0 < np.abs(together - exact).max() < 0.005
    alone = unit(session(*(probe[:1] for probe in probes))[0])
    assert alone == pytest.approx(together[:1], abs=0.002)


def test_the_torch_session_agrees_with_the_compiled_graph(tiny_text):
    network = compiled(hub.find(tiny_text), "text")
    session = TorchSession(network, "cuda" if torch.cuda.is_available() else "cpu")
    probes = network.arrays("probes")
    assert unit(session(*probes)[0]) == pytest.approx(
        unit(engine.CpuSession(network, "f32")(*probes)[0]), abs=0.01
    )


def test_threads_and_child_processes_give_the_serial_answers(tiny_text):
    model = Classifier(PETS, encoder=tiny_text, device="cpu")
    serial = model.predict(PET_QUERIES)
    with ThreadPoolExecutor(16) as pool:
        for found in pool.map(model.predict, [PET_QUERIES] * 64):
            same_answers(found, serial)
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            same_answers(pool.apply_async(model.predict, [PET_QUERIES]).get(120), serial)


def test_first_runs_at_once_compile_once_and_later_runs_need_no_torch_or_network(
    tiny_text, tmp_path
):
    code = (
        "import sys\n"
        "def watch(event, _):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo'): print('CONNECTED')\n"
        "sys.addaudithook(watch)\n"
        "from handful import Classifier\n"
        "model = Classifier(labels='cat,dog', encoder=sys.argv[1], device='cpu')\n"
        "unwanted = {'torch', 'transformers', 'openvino_telemetry'}\n"
        "print(model.predict('dog dog').best, unwanted & set(sys.modules))"
    )
    runs = [python(code, tiny_text, HANDFUL_CACHE=str(tmp_path), CI="") for _ in range(8)]
    outputs = "".join(run.communicate()[0] for run in runs)
    assert outputs.count("dog set()") == 8, outputs
    assert outputs.count("Compiling") == 1
    assert "CONNECTED" not in outputs


def test_with_no_network_and_no_cache_the_error_says_what_to_download(tmp_path):
    code = "from handful.cli import main; main(['classify', '--text', 'hi', '--labels', 'cat,dog'])"
    folders = dict.fromkeys(["HANDFUL_CACHE", "HF_HOME", "HF_HUB_CACHE"], str(tmp_path))
    run = python(code, HF_HUB_OFFLINE="1", **folders)
    output = run.communicate()[0]
    assert run.returncode == 2
    assert "hf download sentence-transformers/all-mpnet-base-v2 --revision e8c3" in output
    assert "Traceback" not in output


def test_a_stopped_download_or_compile_is_finished_by_the_next_run(
    tiny_text, tmp_path, monkeypatch
):
    import huggingface_hub

    source = tmp_path / "snapshot"

    def snapshot_download(*_, local_files_only, **__):
        assert huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31 / 1000
        if not local_files_only:
            shutil.copytree(tiny_text, source, dirs_exist_ok=True)
        return source

    shutil.copytree(tiny_text, source, ignore=shutil.ignore_patterns("*.safetensors"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path))
    network = hub.find("somebody/tiny", "abc")
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="was stopped"):  # noqa: PT012
        patch.setattr(
            subprocess, "run", lambda *_, **__: subprocess.CompletedProcess("", -9, "", "")
        )
        compiled(network, "text")
    assert compiled(network, "text").facts["takes"] == "text"
    assert [path.suffix for path in (tmp_path / "graphs").iterdir()] == [""]


def test_a_wrong_encoder_is_named(tiny_picture):
    with pytest.raises(ModelError, match="no such encoder"):
        Classifier(PETS, encoder="mpnot")
    with pytest.raises(DataError, match="is a picture encoder, but the inputs are texts"):
        Classifier(PETS, encoder=tiny_picture)
