"""Benchmark of clustering 100,000 frame instances: python benchmarks/prototypes.py DATA

The input is ALOOF's 23,244 instances, plus copies whose fillers are resampled per role.
"""

import gzip
import json
import os
import random
import resource
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import django

INSTANCE_COUNT = 100_000


def main(dataset_directory: Path) -> None:
    from pipeline.evaluation.frame_relatedness import parse_patterns
    from pipeline.inference.prototypes.clustering import cluster_patterns
    from pipeline.inference.prototypes.similarity import PatternSimilarity, SimilarityWeights
    from pipeline.pretrained.sense_embeddings import SenseEmbeddings

    with gzip.open(
        dataset_directory / "commonsense/frame_instances_sample.jsonl.gz", "rt"
    ) as lines:
        patterns = parse_patterns([json.loads(line) for line in lines])
    fillers_by_role, rng, counts = defaultdict(list), random.Random(0), Counter(patterns)
    for pattern in patterns:
        for role, filler in pattern.elements:
            fillers_by_role[role].append(filler)
    for pattern in rng.choices(patterns, k=INSTANCE_COUNT - len(patterns)):
        sampled_elements = tuple(
            (role, rng.choice(fillers_by_role[role])) for role, _ in pattern.elements
        )
        counts[pattern._replace(elements=sampled_elements)] += 1
    clusters = cluster_patterns(
        counts, PatternSimilarity(SenseEmbeddings(), SimilarityWeights()), 0.8
    )
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{INSTANCE_COUNT:,} instances, {len(counts):,} distinct, in {len(clusters):,} clusters")
    print(f"{time.process_time():.0f} CPU seconds, {peak_megabytes} MB")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
    django.setup()
    main(Path(sys.argv[1]))
