"""A methods paragraph with a topic's real figures, in English and in Chinese."""

from collections.abc import Callable
from importlib.metadata import version

from weibo_pulse.core import times
from weibo_pulse.export.contents import Contents
from weibo_pulse.store.catalog import Accuracy

Quote = Callable[[object], str]
"""Marks a user's words, so that they stay words."""

_TEXTS = {
    "wide_eval": (
        "model-labelled comments on topics that it had not seen",
        "条未见过的话题下、由模型标注的评论",
    ),
    "ewect_virus_eval": ("posts labelled by people (SMP2020-EWECT)", "条人工标注的微博（SMP2020-EWECT）"),
    "held_back": ("held-back texts of the training files", "条留出的训练文本"),
    "held_back_model_labelled": (
        "held-back, model-labelled texts of the training files",
        "条留出的、由模型标注的训练文本",
    ),
}


def methods_in_english(contents: Contents, quote: Quote) -> str:
    if not contents.span or not contents.n:
        return "The export holds no comments."
    first, last = (times.show(start)[:10] for start in contents.span)
    threads = f" under {contents.n_threads:,} posts" if contents.n_threads else ""
    chosen = f", namely those {quote(contents.selection.in_words())}" if contents.selection else ""
    crawled = contents.n - contents.n_imported
    origin = "a replay server" if contents.record.origin == "replay" else "Weibo's desktop site"
    sources = [f"{crawled:,} were collected from {origin}"] if crawled else []
    sources += [f"{contents.n_imported:,} were imported from files"] if contents.n_imported else []
    sentences = [
        f"We analysed {contents.n:,} Weibo comments{threads} on the topic {quote(contents.topic)}{chosen}, "
        f"in periods that start from {first} to {last} (Beijing time).",
        f"Of these, {' and '.join(sources)}.",
    ]
    if contents.seen_share is not None:
        sentences.append(
            f"The crawl holds about {contents.seen_share:.0%} of the comments that Weibo announced."
        )
    if contents.n_curated:
        share = contents.n_curated / contents.n
        sentences.append(f"{share:.1%} lie in threads whose author, or Weibo, chose which comments show.")
    sentences += [
        f"Of the {sum(contents.bins.values()):,} bins, {_gaps(contents, 'missing'):.1%} are missing and "
        f"{_gaps(contents, 'partial'):.1%} are partly covered; neither is counted as quiet.",
        f"{contents.n_scored:,} comments ({contents.n_scored / contents.n:.1%}) were scored by the FastText and "
        f"RNN-LSTM classifier of weibo-pulse {version('weibo-pulse')} (scorer {', '.join(contents.scorers)}), "
        "as P(positive) − P(negative); the others are empty, bare reposts, spam, foreign or excluded.",
    ]
    if measured := _measured(contents):
        figures = (f"{row.macro_f1:.2f} on {row.rows:,} {_TEXTS[row.texts][0]}" for row in measured)
        sentences.append(f"Its macro-F1 over three classes is {', and '.join(figures)}.")
    sentences.append(
        "Standard errors allow for the likeness of a thread's comments, but not for the classifier's errors."
    )
    return " ".join(sentences)


def methods_in_chinese(contents: Contents, quote: Quote) -> str:
    if not contents.span or not contents.n:
        return "导出的内容中没有评论。"
    first, last = (times.show(start)[:10] for start in contents.span)
    threads = f"{contents.n_threads:,} 条微博下的 " if contents.n_threads else ""
    chosen = f"（筛选条件：{quote(contents.selection.in_words())}）" if contents.selection else ""
    crawled = contents.n - contents.n_imported
    origin = "回放服务器" if contents.record.origin == "replay" else "微博网页版"
    sources = [f"{crawled:,} 条采集自{origin}"] if crawled else []
    sources += [f"{contents.n_imported:,} 条由文件导入"] if contents.n_imported else []
    sentences = [
        f"本研究分析了话题 {quote(contents.topic)} 中 {threads}{contents.n:,} 条评论{chosen}，"
        f"各时段起始于 {first} 至 {last}（北京时间）。其中 {'，'.join(sources)}。"
    ]
    if contents.seen_share is not None:
        sentences.append(f"采集到的评论约占微博所示评论数的 {contents.seen_share:.0%}。")
    if contents.n_curated:
        sentences.append(f"{contents.n_curated / contents.n:.1%} 的评论来自经博主或平台精选的评论区。")
    sentences += [
        f"在 {sum(contents.bins.values()):,} 个时段中，{_gaps(contents, 'missing'):.1%} 缺失，"
        f"{_gaps(contents, 'partial'):.1%} 覆盖不全，二者均不按零计。",
        f"{contents.n_scored:,} 条评论（{contents.n_scored / contents.n:.1%}）由 weibo-pulse {version('weibo-pulse')} "
        f"的 FastText + RNN-LSTM 分类器（评分版本 {', '.join(contents.scorers)}）评分，得分为正面概率减负面概率；"
        "其余为空评论、纯转发、广告、外文或被排除的评论。",
    ]
    if measured := _measured(contents):
        figures = (f"在 {row.rows:,} {_TEXTS[row.texts][1]}上为 {row.macro_f1:.2f}" for row in measured)
        sentences.append(f"三分类宏平均 F1 {'，'.join(figures)}。")
    sentences.append("标准误考虑了同一微博下评论的相似性，但不含分类器自身的误差。")
    return "".join(sentences)


def _gaps(contents: Contents, status: str) -> float:
    return contents.bins.get(status, 0) / sum(contents.bins.values())


def _measured(contents: Contents) -> list[Accuracy]:
    """The figures of the topic's scorer, if it gave all of these scores."""
    built = contents.record.built
    if contents.scorers != [built.scorer_version]:
        return []
    return [row for row in built.accuracy if row.texts in _TEXTS]
