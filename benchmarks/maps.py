"""The time and trustworthiness of a large map, beside scikit-learn's t-SNE with its defaults.

    python benchmarks/maps.py WORKSPACE [--points 20000]

The vectors are the live parser's, for a sample of the workspace's utterances.
"""

import argparse
import time

from common import heading, row, sample
from sklearn.manifold import TSNE, trustworthiness

from raf_core.analysis.projection import project
from raf_workspace.data.examples import list_examples
from raf_workspace.live.parser import live_parser
from raf_workspace.storage.store import Store


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace")
    parser.add_argument("--points", type=int, default=20_000)
    options = parser.parse_args()
    store = Store.open(options.workspace, create=False)
    texts = sample(sorted({example.text for example in list_examples(store)}), options.points)
    vectors = live_parser(store).sentence_vectors(texts)
    judged = sample(range(len(texts)), 2000)
    heading("Layout", "Points", "CPU seconds", "Trustworthiness (10 neighbours, 2,000 points)")
    for name, lay_out in {"ours": project, "scikit-learn": TSNE(random_state=0).fit_transform}.items():
        started = time.process_time()
        positions = lay_out(vectors)
        seconds = time.process_time() - started
        row(
            name,
            len(texts),
            f"{seconds:.1f}",
            f"{trustworthiness(vectors[judged], positions[judged], n_neighbors=10):.3f}",
        )


if __name__ == "__main__":
    main()
