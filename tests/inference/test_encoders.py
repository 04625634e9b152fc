import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from pipeline.pretrained.downloads import SENTENCE_MODEL
from pipeline.pretrained.sentence_encoder import SentenceEncoder
from pipeline.utils.errors import ClaimgraphError

Image = pytest.importorskip("PIL.Image")
image_encoder = pytest.importorskip("pipeline.pretrained.image_encoder")
image_download = pytest.importorskip("pipeline.inference.attributes.image_download")


def test_sentence_encoder_embeds_paraphrases_closely_in_any_batch(pretrained_models):
    encoder = SentenceEncoder()
    dog, puppy, shares, *edge_cases = encoder(
        ["A dog barks", "The puppy is barking", "Shares fell", "", "\ud800 x" * 5000]
    )
    assert dog @ puppy > 0.7 > 0.2 > dog @ shares
    assert np.allclose(np.linalg.norm(edge_cases, axis=1), 1)
    assert np.array_equal(encoder(["A dog barks"])[0], dog)


def test_sentence_encoder_loads_from_models_environment_variable(
    pretrained_models, tmp_path, monkeypatch
):
    downloaded_paths = SENTENCE_MODEL.fetch_files()
    monkeypatch.setenv("CLAIMGRAPH_MODELS", str(tmp_path))
    with pytest.raises(ClaimgraphError, match=r"model_quantized.* is missing"):
        SentenceEncoder()
    (tmp_path / SENTENCE_MODEL.repository / "onnx").mkdir(parents=True)
    for name, path in zip(SENTENCE_MODEL.files, downloaded_paths, strict=True):
        (tmp_path / SENTENCE_MODEL.repository / name).symlink_to(path)
    assert SentenceEncoder()(["hello"]).shape == (1, 384)


def test_image_encoder_similar_patterns_have_higher_similarity(pretrained_models):
    def embed_stripes(width, is_vertical):
        rows = np.tile(np.arange(128) // width % 2 * 255, (128, 1)).astype(np.uint8)
        return encoder(np.dstack([rows if is_vertical else rows.T] * 3))

    encoder = image_encoder.ImageEncoder()
    assert (
        embed_stripes(8, True) @ embed_stripes(9, True)
        > embed_stripes(8, True) @ embed_stripes(8, False) + 0.05
    )


def test_read_image_transparent_pixels_become_white(tmp_path):
    Image.new("RGBA", (3, 900)).save(tmp_path / "a.png")
    assert (image_encoder.read_image(tmp_path / "a.png") == 255).all()


def test_read_image_corrupt_or_oversized_file_raises_error(tmp_path):
    Image.effect_noise((99, 99), 50).save(tmp_path / "valid.jpg")
    (tmp_path / "truncated.jpg").write_bytes((tmp_path / "valid.jpg").read_bytes()[:900])
    (tmp_path / "text.png").write_text("not a picture")
    Image.new("1", (7000, 7000)).save(tmp_path / "wide.png")
    with (tmp_path / "oversized.png").open("wb") as file:
        file.truncate(image_encoder.MAX_IMAGE_BYTES + 1)
    expected_messages = {
        "truncated.jpg": "corrupt",
        "text.png": "corrupt",
        "wide.png": "million pixels",
        "oversized.png": "20 MB",
        "absent.png": "no such file",
    }
    for name, expected_message in expected_messages.items():
        with pytest.raises(image_encoder.InvalidImageError, match=expected_message):
            image_encoder.read_image(tmp_path / name)


def test_download_image_accepts_only_allowed_hosts(tmp_path):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/moved":
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", f"http://localhost:{self.server.server_port}/a.png")
            return self.end_headers()

    Image.new("RGB", (9, 9), "red").save(tmp_path / "a.png")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base_url, allowed_hosts = f"http://127.0.0.1:{server.server_port}", {"127.0.0.1"}
        assert image_download.is_url_allowed(base_url, allowed_hosts)
        assert not image_download.is_url_allowed(base_url, set())
        assert list(image_download.download_image(f"{base_url}/a.png", allowed_hosts)[0, 0]) == [
            255,
            0,
            0,
        ]
        for path, expected_message in (("moved", "redirects"), ("absent.png", "404")):
            with pytest.raises(image_encoder.InvalidImageError, match=expected_message):
                image_download.download_image(f"{base_url}/{path}", allowed_hosts)
        server.shutdown()
