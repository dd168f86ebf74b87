"""Rectangle geometry for layout assertions."""

from typing import NamedTuple


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def center_x(self):
        return (self.left + self.right) / 2

    def is_inside(self, width, height):
        """Return whether this rectangle is inside a canvas of `width` and `height`, to within one pixel."""
        return min(self) > -1 and self.right < width + 1 and self.bottom < height + 1

    def has_overlap(self, other, tolerance=0):
        """Return whether this rectangle overlaps `other` by more than `tolerance` on both axes."""
        overlaps_horizontally = self.left < other.right - tolerance and other.left < self.right - tolerance
        overlaps_vertically = self.top < other.bottom - tolerance and other.top < self.bottom - tolerance
        return overlaps_horizontally and overlaps_vertically
