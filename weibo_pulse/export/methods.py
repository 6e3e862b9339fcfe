"""A methods paragraph with a topic's real figures, in English and in Chinese."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

from weibo_pulse.core import times
from weibo_pulse.export.contents import Contents
from weibo_pulse.selection import Selection

Quote = Callable[[object], str]
"""Marks a user's words, so that they stay words."""


class Said(NamedTuple):
    """The same thing in both languages."""

    english: str
    chinese: str


_NOTHING = Said("", "")
_TEST_TEXTS = {
    "wide_eval": Said(
        "model-labelled comments on topics that it had not seen", "条未见过的话题下、由模型标注的评论"
    ),
    "ewect_virus_eval": Said("posts labelled by people (SMP2020-EWECT)", "条人工标注的微博（SMP2020-EWECT）"),
    "held_back": Said("held-back texts of the training files", "条留出的训练文本"),
    "held_back_model_labelled": Said(
        "held-back, model-labelled texts of the training files", "条留出的、由模型标注的训练文本"
    ),
}


def methods(contents: Contents, quote: Quote) -> Said:
    if not contents.n:
        return Said("The export holds no comments.", "导出的内容中没有评论。")
    sentences = [_subject(contents, quote), _sources(contents), *_coverage(contents), *_scoring(contents)]
    return _joined(sentences, Said(" ", ""))


def _subject(contents: Contents, quote: Quote) -> Said:
    assert contents.span
    first, last = (times.show(start)[:10] for start in contents.span)
    n, topic, selection = f"{contents.n:,}", quote(contents.topic), contents.selection
    threads = chosen = _NOTHING
    if contents.n_threads:
        threads = Said(f" under {contents.n_threads:,} posts", f"{contents.n_threads:,} 条微博下的 ")
    if selection:
        chosen = Said(
            f", namely those {quote(selection.in_words())}", f"（筛选条件：{quote(_in_chinese(selection))}）"
        )
    return Said(
        f"We analysed {n} Weibo comments{threads.english} on the topic {topic}{chosen.english}, "
        f"in periods that start from {first} to {last} (Beijing time).",
        f"本研究分析了话题 {topic} 中 {threads.chinese}{n} 条评论{chosen.chinese}，"
        f"各时段起始于 {first} 至 {last}（北京时间）。",
    )


def _in_chinese(selection: Selection) -> str:
    clauses = [
        selection.region and f"来自{selection.region}",
        selection.mentions and f"提及{'或'.join(selection.mentions)}",
        selection.where and f"满足 {selection.where}",
        selection.once_per_campaign and "每组刷屏文本在每个时段只计一次",
    ]
    return "，".join(str(clause) for clause in clauses if clause)


def _sources(contents: Contents) -> Said:
    origin = Said("Weibo's desktop site", "微博网页版")
    if contents.record.origin == "replay":
        origin = Said("a replay server", "回放服务器")
    sources = []
    if n := contents.n - contents.n_imported:
        sources.append(Said(f"{n:,} were collected from {origin.english}", f"{n:,} 条采集自{origin.chinese}"))
    if n := contents.n_imported:
        sources.append(Said(f"{n:,} were imported from files", f"{n:,} 条由文件导入"))
    listed = _joined(sources, Said(" and ", "，"))
    return Said(f"Of these, {listed.english}.", f"其中 {listed.chinese}。")


def _coverage(contents: Contents) -> Iterator[Said]:
    if contents.seen_share is not None:
        seen = f"{contents.seen_share:.0%}"
        yield Said(
            f"The crawl holds about {seen} of the comments that Weibo announced.",
            f"采集到的评论约占微博所示评论数的 {seen}。",
        )
    if contents.n_curated:
        curated = f"{contents.n_curated / contents.n:.1%}"
        yield Said(
            f"{curated} lie in threads whose author, or Weibo, chose which comments show.",
            f"{curated} 的评论来自经博主或平台精选的评论区。",
        )
    bins = sum(contents.bins.values())
    missing, partial = (f"{contents.bins.get(status, 0) / bins:.1%}" for status in ("missing", "partial"))
    yield Said(
        f"Of the {bins:,} bins, {missing} are missing and {partial} are partly covered; neither is counted as quiet.",
        f"在 {bins:,} 个时段中，{missing} 缺失，{partial} 覆盖不全，二者均不按零计。",
    )


def _scoring(contents: Contents) -> Iterator[Said]:
    scored, share = f"{contents.n_scored:,}", f"{contents.n_scored / contents.n:.1%}"
    program, scorers = f"weibo-pulse {version('weibo-pulse')}", ", ".join(contents.scorers)
    yield Said(
        f"{scored} comments ({share}) were scored by the FastText and RNN-LSTM classifier of {program} "
        f"(scorer {scorers}), as P(positive) − P(negative); the others are empty, bare reposts, spam, foreign "
        "or excluded.",
        f"{scored} 条评论（{share}）由 {program} 的 FastText + RNN-LSTM 分类器（评分版本 {scorers}）评分，"
        "得分为正面概率减负面概率；其余为空评论、纯转发、广告、外文或被排除的评论。",
    )
    if figures := list(_accuracy(contents)):
        listed = _joined(figures, Said(", and ", "，"))
        yield Said(
            f"Its macro-F1 over three classes is {listed.english}.", f"三分类宏平均 F1 {listed.chinese}。"
        )
    alike = Said("a thread's comments", "同一微博下评论")
    if not contents.n_threads:
        alike = Said("comments written close in time", "相近时间内评论")
    yield Said(
        f"Standard errors allow for the likeness of {alike.english}, but not for the classifier's errors.",
        f"标准误考虑了{alike.chinese}的相似性，但不含分类器自身的误差。",
    )


def _accuracy(contents: Contents) -> Iterator[Said]:
    """The figures of the topic's scorer, if it gave all of these scores."""
    built = contents.record.built
    if contents.scorers != [built.scorer_version]:
        return
    for row in built.accuracy:
        if texts := _TEST_TEXTS.get(row.texts):
            f1, rows = f"{row.macro_f1:.2f}", f"{row.rows:,}"
            yield Said(f"{f1} on {rows} {texts.english}", f"在 {rows} {texts.chinese}上为 {f1}")


def _joined(parts: Sequence[Said], separator: Said) -> Said:
    english, chinese = zip(*parts, strict=True)
    return Said(separator.english.join(english), separator.chinese.join(chinese))
