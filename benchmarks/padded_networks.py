"""The five networks in stock PyTorch layers, on a fixed, unmasked grid as first published."""

import torch
from torch import nn

from study.scorers.neural.batching import TAGS
from study.scorers.neural.layers import ATTENTION_HEADS, ATTENTION_WIDTH, EMBEDDING_WIDTH


class Pool(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.energy = nn.Sequential(
            nn.Linear(width, width, bias=False), nn.Tanh(), nn.Linear(width, 1, bias=False)
        )

    def forward(self, vectors):
        return (self.energy(vectors).softmax(1) * vectors).sum(1)


class Windows(nn.Module):
    def __init__(self, settings):
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.convolution = nn.Conv1d(EMBEDDING_WIDTH, settings.filters, settings.kernel_size)

    def forward(self, embedded):
        return self.convolution(self.dropout(embedded).mT).mT


class Segments(nn.Module):
    def __init__(self, settings):
        super().__init__()
        self.encode = nn.Sequential(Windows(settings), Pool(settings.filters))

    def forward(self, embedded):
        return self.encode(embedded.flatten(0, 1)).unflatten(0, embedded.shape[:2])


class Reader(nn.Module):
    def __init__(self, inputs, units):
        super().__init__()
        self.lstm, self.pool = nn.LSTM(inputs, units, batch_first=True), Pool(units)

    def forward(self, vectors):
        return self.pool(self.lstm(vectors)[0])


class AttentiveReader(nn.Module):
    def __init__(self, inputs, units):
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(inputs, ATTENTION_WIDTH) for _ in range(3))
        self.output = nn.Linear(ATTENTION_WIDTH, ATTENTION_WIDTH)
        self.reader = Reader(ATTENTION_WIDTH, units)

    def forward(self, queries, keys):
        heads = [
            project(each).unflatten(2, (ATTENTION_HEADS, -1)).transpose(1, 2)
            for project, each in zip(self.projections, (queries, keys, keys), strict=True)
        ]
        mixed = nn.functional.scaled_dot_product_attention(*heads)
        return self.reader(self.output(mixed.transpose(1, 2).flatten(2)))


class TraitScores(nn.Module):
    def __init__(self, outputs, width):
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(2 * width, 1) for _ in range(outputs))

    def forward(self, vectors, features):
        own = torch.stack([torch.cat([each, features], 1) for each in vectors], 1)
        itself = torch.eye(len(vectors), dtype=torch.bool)
        both = torch.cat([own, (own @ own.mT).masked_fill(itself, -torch.inf).softmax(2) @ own], 2)
        return torch.cat([linear(both[:, at]) for at, linear in enumerate(self.linears)], 1)


def table(rows):
    return nn.Embedding(rows, EMBEDDING_WIDTH, padding_idx=0)


class HiAtt(nn.Module):
    def __init__(self, settings, words, features, outputs):
        super().__init__()
        reader = Reader(settings.filters, settings.lstm_units)
        self.read = nn.Sequential(table(words), Segments(settings), reader)
        self.output = nn.Linear(settings.lstm_units + features, 1)

    def forward(self, grid):
        return self.output(self.read(grid["words"]))


class Paes(HiAtt):
    def __init__(self, settings, words, features, outputs):
        super().__init__(settings, TAGS, features, outputs)

    def forward(self, grid):
        return self.output(torch.cat([self.read(grid["tags"]), grid["features"]], 1))


class AesAug(nn.Module):
    def __init__(self, settings, words, features, outputs):
        super().__init__()
        lstm = nn.LSTM(settings.filters, settings.lstm_units, batch_first=True)
        self.read = nn.Sequential(table(words), Windows(settings), lstm)
        self.output = nn.Linear(settings.lstm_units, outputs)

    def forward(self, grid):
        return self.output(self.read(grid["flat_words"])[0].mean(1))


class Cts(nn.Module):
    reader = Reader

    def __init__(self, settings, words, features, outputs):
        super().__init__()
        self.encode = nn.Sequential(table(TAGS), Segments(settings))
        widths = settings.filters, settings.lstm_units
        self.readers = nn.ModuleList(self.reader(*widths) for _ in range(outputs))
        self.output = TraitScores(outputs, settings.lstm_units + features)

    def forward(self, grid):
        segments = self.encode(grid["tags"])
        return self.output([read(segments) for read in self.readers], grid["features"])


class Protact(Cts):
    reader = AttentiveReader

    def __init__(self, settings, words, features, outputs):
        super().__init__(settings, words, features, outputs)
        units = settings.lstm_units
        self.words, self.tags, self.prompt = table(words), table(TAGS), Segments(settings)
        self.read_prompt = AttentiveReader(settings.filters, units)
        self.prompted = nn.ModuleList(AttentiveReader(units, units) for _ in range(outputs))

    def forward(self, grid):
        segments = self.encode(grid["tags"])
        prompt = self.prompt(self.words(grid["prompt_words"]) + self.tags(grid["prompt_tags"]))
        query = self.read_prompt(prompt, prompt)[:, None]
        vectors = [
            attend(query, read(segments, segments)[:, None])
            for read, attend in zip(self.readers, self.prompted, strict=True)
        ]
        return self.output(vectors, grid["features"])


PADDED = {"hi_att": HiAtt, "aes_aug": AesAug, "paes": Paes, "cts": Cts, "protact": Protact}
