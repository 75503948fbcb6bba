"""Matchers: from a reading to a template, and from two templates to a raw score."""

from collections.abc import Callable
from typing import Protocol

from ridgeline.extraction.reader import Reading
from ridgeline.matching.comparison import Comparison
from ridgeline.matching.minutiae import MinutiaeMatcher
from ridgeline.matching.whole_print import WholePrintMatcher
from ridgeline.template import Template


class Matcher(Protocol):
    """Built from the Minkowski order and its files."""

    levels: int  # that a code's value can take

    def template(self, reading: Reading) -> Template: ...

    def quality(self, template: Template) -> int:
        """From 0 to 100."""

    def compare(self, first: Template, second: Template) -> Comparison: ...


KINDS: dict[str, Callable[..., Matcher]] = {"minutiae": MinutiaeMatcher, "whole-print": WholePrintMatcher}
