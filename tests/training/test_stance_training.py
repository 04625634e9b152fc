from importlib.util import find_spec

from pipeline.analysis.stance_classifier import StanceClassifier
from pipeline.schema.stance import POST_CLASSES
from pipeline.training.stance import dataset


def test_fit_classifier_saved_model_labels_held_out_examples(tmp_path, skip_or_fail):
    if not find_spec("sklearn"):
        skip_or_fail("run `pip install -e '.[train]'` to test training")
    from pipeline.training.stance.train import fit_classifier

    examples = list(dataset.read_invented_examples())
    encoded = dataset.encode_texts([example.text for example in examples])
    fitted = fit_classifier(examples[::2], [item for item, _ in encoded[::2]])
    fitted.save(tmp_path / "stance.npz")
    classifier = StanceClassifier.load(tmp_path / "stance.npz", fitted.encoder)
    correct = []
    for example, (item, document) in zip(examples[1::2], encoded[1::2], strict=True):
        scores = classifier.classify_input(item, document).post_scores
        correct.append(POST_CLASSES[scores.index(max(scores))] == example.label)
    # The most common label alone gives about 55%.
    assert sum(correct) / len(correct) > 0.65
