"""Step 6: what the shipped model says of itself."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.classifier import accuracy
from sentiment.classifier.card import read_card, write_card
from sentiment.scorer import load_scorer
from sentiment.training.weights import Weights
from weibo_pulse.core.classes import EMOTIONS, POLARITIES

LABELS = {
    label: "; ".join(f"{emotion.name}: {emotion.covers}" for emotion in EMOTIONS if emotion.label == label)
    for label in POLARITIES.values()
}
TERMS = (
    "Trained in part on CHECKED, whose authors ask that it be used only for academic research, "
    "and on data sets that state no licence. For other uses, train afresh on your own data."
)
UNSTATED = "no licence stated"
TOPIC_REPOSITORIES = [
    "zhuyiYZU/CHNCI",
    "xyb314/weibo_comment_crawler_experiment",
    "whu-yzding/ZS-CSD",
    "yangyi626/C-MTCSD",
    "kailkako/Awesome-Public-Opinion-Analysis-System",
    "zhouwei713/data_analysis",
    "aggiejiang/SWSR",
    "inspireMeNow/weibo-analyze",
    "LZY2576676/Some_scrape_projects",
    "CarmenLiu04/The-effectiveness-of-celebrity-rumor-debunking-on-Weibo",
    "zhaojunchen/Dynamic-Weibo-comment-crawling",
    "xiyuera/weibo_sentiment_analyze",
    "PLUTO-729/Weibo-public-opinion-analysis",
    "Sylvia-chan-xw/bishe",
    "Albert-20200303/Visual_Analysis-_System_for_Online_Public_Opinion",
    "CliffCedar0/Natural-Language-Processing-Based-Public-Opinion-Analysis-System",
    "hellolt03/SentimentSystem",
    "Salah-scut/weibo_comment_analysis_system",
    "lu-zc/weibo-comment-crawler",
]
DATA = [
    (
        f"Comments on 130 topics ({', '.join(TOPIC_REPOSITORIES)})",
        "model",
        "MIT, Apache-2.0, or no licence stated",
    ),
    (
        "CHECKED, by Chen Yang, Xinyi Zhou and Reza Zafarani (cyang03/CHECKED)",
        "model",
        "academic research only",
    ),
    ("Chinese_Rumor_Dataset (thunlp/Chinese_Rumor_Dataset)", "model", UNSTATED),
    ("Comments under rumour-debunking posts (June-Chung/Govment_derumourWEIBO_Covid19)", "model", UNSTATED),
    ("Posts on trending topics of May 2023 (riacd/weibo_analysis)", "model", UNSTATED),
    ("Samples of five public crawler exports", "model", "MIT, or no licence stated"),
    ("SMP2020-EWECT, the shared task run by HIT-SCIR", "people", UNSTATED),
    ("weibo2018 (dengxiuqi/weibo2018)", "people", UNSTATED),
    ("Examples made from this project's model-written lexicon", "model", "MIT"),
    ("The teacher, fine-tuned from google-bert/bert-base-chinese", "model", "Apache-2.0"),
]


def publish(weights: Weights, work: Path, output: Path) -> None:
    """Write the model, measure it on the eval files, and put the figures in its card."""
    data = [dict(zip(("name", "labelled_by", "terms"), row, strict=True)) for row in DATA]
    rows = {"labelled_by_teacher": len(pd.read_parquet(work / "answers"))}
    weights.save(output, {"labels": LABELS, "terms": TERMS, "training_data": data, "rows": rows})
    figures = json.loads(
        json.dumps(accuracy(load_scorer(output))), parse_float=lambda text: round(float(text), 3)
    )
    write_card(output, read_card(output) | {"figures": figures})
