"""The check that a figure's text can be read."""

import itertools

from matplotlib import pyplot
from matplotlib.text import Text


def assert_legible(drawn):
    """No text is cut off by the figure's edge or lies over other text. Closes the figure."""
    figure = drawn.get_figure(root=True)
    shown, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            shown[text] = text.get_window_extent(renderer).padded(-1)

    figure.get_layout_engine().execute(figure)
    Text.draw = note
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    pyplot.close(figure)
    cut = [text for text, box in shown.items() if figure.bbox.count_contains(box.corners()) < 4]
    overlapping = [(a, b) for a, b in itertools.combinations(shown, 2) if shown[a].overlaps(shown[b])]
    assert shown and not cut and not overlapping, (cut, overlapping)
