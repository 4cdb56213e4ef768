"""A pool as tensors, built once, and what a sequence network learns about it before training."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from study.data.pool import Pool, Rows, Sample
from study.features import word_vectors
from study.features.essay import EssayFeatures, FittedFeatures
from study.features.hardware import Hardware
from study.features.scaling import Scaler, Scaling
from study.features.tokens import Tokens, segmented_tokens
from study.features.topics import SavedCounts, TopicCoherence, content_word_counts
from study.hashing import hashed
from study.metrics.scale import Singles
from study.scorers.neural.batching import RESERVED_TAGS, Essays, Texts
from study.scorers.neural.network import Start
from study.scorers.neural.settings import (
    ProtactSettings,
    SequenceSettings,
    TagSettings,
    WordSettings,
)


def as_texts(tokens: Tokens, kept: NDArray[np.bool_], device: str) -> Texts:
    """The kept tokens, their codes raised by 1. A text with none gets one token of padding, 0."""
    count = len(tokens.segments_per_text)
    segment_of = np.arange(len(tokens.segment_lengths)).repeat(tokens.segment_lengths)[kept]
    text_of = np.arange(count).repeat(tokens.segments_per_text)[segment_of]
    empty = np.flatnonzero(np.bincount(text_of, minlength=count) == 0)
    gaps = np.searchsorted(text_of, empty)
    text_of, segment_of = np.insert(text_of, gaps, empty), np.insert(segment_of, gaps, -2 - empty)
    starts = np.flatnonzero(np.diff(segment_of, prepend=-1))
    words, tags = (
        torch.tensor(np.insert(codes[kept], gaps, 0), dtype=torch.int32, device=device)
        for codes in (tokens.word_of + 1, tokens.tag_of + RESERVED_TAGS)
    )
    return Texts(words, tags, np.diff(starts, append=len(words)), np.bincount(text_of[starts]))


@dataclass(frozen=True, eq=False)
class Encoding:
    """What was learnt from a training sample. It serves any pool that extends the sample's."""

    training: Rows | SavedCounts | None  # Once saved, only what topic coherence needs of it.
    vocabulary: NDArray[np.uint64]
    vectors: Singles
    features: FittedFeatures | None
    coherence: Scaler | None

    def start(self, essays: Essays, gold: torch.Tensor) -> Start:
        return Start.of(essays.features, gold, self.vectors)


class EncodedPool:
    def __init__(self, pool: Pool, settings: SequenceSettings, hardware: Hardware) -> None:
        self.hardware, self.device = hardware, hardware.device
        self.prompt_of = pool.prompt_of
        self.prompt_names = np.array([prompt.name for prompt in pool.prompts])[pool.prompt_of]
        self.tokens = segmented_tokens(pool.texts, settings.parser, hardware.threads)
        self.texts = as_texts(self.tokens, np.ones(len(self.tokens.word_of), bool), self.device)
        wordings = [prompt.text or prompt.title for prompt in pool.prompts]
        self.prompt_tokens = segmented_tokens(wordings, settings.parser)
        content = ~self.prompt_tokens.is_stop_word[self.prompt_tokens.word_of]
        self.prompts = as_texts(self.prompt_tokens, content, self.device)
        self.features = None
        if isinstance(settings, TagSettings):
            self.features = EssayFeatures(pool, settings, hardware)
        # Every trial of a search repeats these, so the last of each is kept.
        self._encoding: dict[bytes, Encoding] = {}
        self._topics: dict[bytes, TopicCoherence] = {}

    def encoding(self, sample: Sample, settings: SequenceSettings) -> Encoding:
        key = sample.rows.tobytes()
        if key not in self._encoding:
            self._encoding = {key: self._learn(sample, settings)}
        return self._encoding[key]

    def essays(self, encoding: Encoding, rows: Rows) -> Essays:
        texts = _in_vocabulary(self.texts.take(rows), self.tokens, encoding.vocabulary)
        prompts = _in_vocabulary(self.prompts, self.prompt_tokens, encoding.vocabulary)
        blocks = [np.empty((len(rows), 0), np.float32)]
        if self.features and encoding.features:
            blocks.append(self.features.transform(encoding.features, rows))
        if encoding.coherence and encoding.training is not None:
            column = self._coherence(encoding.training, rows, encoding.coherence.scaling)
            blocks.append(encoding.coherence.transform(column, self.prompt_names[rows]))
        features = torch.from_numpy(np.hstack(blocks)).to(self.device)
        return Essays(texts, features, prompts, self.prompt_of[rows])

    def to_saved(self, encoding: Encoding) -> Encoding:
        training = None
        if encoding.coherence and isinstance(encoding.training, np.ndarray):
            training = self._saved_counts(encoding.training)
        features = encoding.features.to_saved() if encoding.features else None
        return replace(encoding, training=training, features=features)

    def _learn(self, sample: Sample, settings: SequenceSettings) -> Encoding:
        rows = sample.rows
        vocabulary: list[str] = []
        vectors, coherence = np.empty((0, word_vectors.WIDTH), np.float32), None
        if isinstance(settings, WordSettings) and settings.reads_words:
            codes = self.texts.take(rows).words.cpu().numpy()
            counts = np.bincount(codes, minlength=len(self.tokens.words) + 1)[1:]
            vocabulary = word_vectors.commonest_words(self.tokens, counts)
            source = settings.word_vectors, settings.encoder
            vectors = word_vectors.starting_vectors(vocabulary, *source, self.hardware)
        if isinstance(settings, ProtactSettings):
            column = self._coherence(rows, rows, settings.scaling)
            coherence = Scaler.fit(column, self.prompt_names[rows], settings.scaling)
        features = self.features.fit(sample) if self.features else None
        return Encoding(rows, hashed(vocabulary), vectors, features, coherence)

    def _coherence(self, training: Rows | SavedCounts, rows: Rows, scaling: Scaling) -> Singles:
        if isinstance(training, SavedCounts):
            topics = training.before(self._saved_counts(rows))
            rows = len(training.prompts) + np.arange(len(rows))
        else:
            if (key := training.tobytes()) not in self._topics:
                self._topics = {key: TopicCoherence(self._word_counts, self.prompt_names, training)}
            topics = self._topics[key]
        return topics.of(rows, read_targets=scaling == "per_prompt").astype(np.float32)[:, None]

    def _saved_counts(self, rows: Rows) -> SavedCounts:
        return SavedCounts.of(self._word_counts[rows], self.tokens.words, self.prompt_names[rows])

    @cached_property
    def _word_counts(self) -> csr_array:
        return content_word_counts(self.tokens)


def _in_vocabulary(texts: Texts, tokens: Tokens, vocabulary: NDArray[np.uint64]) -> Texts:
    entries = word_vectors.entries(tokens, vocabulary)
    return texts.recoded(np.insert(entries, 0, word_vectors.PADDING))
