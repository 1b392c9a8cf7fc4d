"""The default coder beside human coders, on real surveys. Each floor is just under today's figure."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
from theme_quality import ours, translated_f1


def test_mentions_agree_with_peoples_codes(real_data):
    rows = pd.read_csv(real_data / "multicoded" / "anes2008_candidates.csv", keep_default_na=False)[::4]
    _, mentions = ours(rows, 25, embeddings=True)
    assert translated_f1(mentions, rows["codes"].str.get_dummies("|").to_numpy(bool)) > 0.595


def test_main_topics_agree_with_peoples_codes(real_data):
    rows = pd.read_csv(real_data / "coded" / "anes2008_problem1.csv", keep_default_na=False)
    main, _ = ours(rows, 15, embeddings=True)
    assert adjusted_mutual_info_score(rows["code"], main) > 0.67
