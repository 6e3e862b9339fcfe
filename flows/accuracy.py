"""The classifier's accuracy, which a build copies from its card into the store for the report."""

from sentiment.classifier.card import Card
from weibo_pulse.store.catalog import Accuracy


def accuracy_of(card: Card) -> list[Accuracy]:
    """The shipped model's card has figures for each reference file, and a user's for its held-back rows."""
    figures = card.get("figures", {})
    if held_back := figures.get("after"):
        accuracy, macro_f1 = (held_back[name]["value"] for name in ("accuracy", "macro_f1"))
        is_by_model = card["training_data"][-1].get("labelled_by") == "model"
        texts = "held_back_model_labelled" if is_by_model else "held_back"
        return [Accuracy(texts=texts, rows=figures["rows"]["test"], accuracy=accuracy, macro_f1=macro_f1)]
    return [
        Accuracy(texts=name, rows=row["rows"], accuracy=row["accuracy"], macro_f1=row["macro_f1"]["value"])
        for name, row in figures.items()
        if name.endswith("_eval")
    ]
