"""On what grounds two pairs are called the same."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    proved: bool
    reason: str = ""  # why no proof applies, if the pairs were only sampled

    @property
    def kind(self) -> str:
        return "proved" if self.proved else "sampled"

    def __str__(self) -> str:
        return f"{self.kind}: {self.reason}" if self.reason else self.kind
